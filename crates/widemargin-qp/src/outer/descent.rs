//! The outer loop in one precision: decomposition into working sets, with shrinking and a final check.
//!
//! [`OuterLoop::descend`] is the method in outline, and its steps are defined below it in order. A
//! round costs `active × moved` values of `Q`, and a check `checked × non-zero`.

use std::ops::ControlFlow::{self, Break, Continue};

use widemargin_core::lanes::Real;
use widemargin_core::{Monitor, Stop};

use super::shrinking::ActiveSet;
use super::stall::StallDetector;
use super::stopping::StoppingRule;
use super::working_set::Selector;
use crate::block::{Block, BlockProgress};
use crate::columns::ColumnSource;
use crate::error::Halt;
use crate::linalg::SparseVector;
use crate::problem::{Extremes, Iterate};
use crate::solution::ResumeState;
use crate::verify::{ErrorBound, LastCheck};
use crate::{Audit, Solver, Work, tuning};

/// The state of one run that outlasts a change from `f32` to `f64`.
pub(super) struct Run<'a> {
    pub(super) settings: &'a Solver<'a>,
    pub(super) iterate: Iterate<'a>,
    pub(super) diagonal: &'a [f64],
    pub(super) rule: StoppingRule<'a>,
    pub(super) last_check: LastCheck,
    pub(super) monitor: Monitor<'a>,
    pub(super) work: Work,
}

pub(super) struct OuterLoop<'r, 'a, 'm, T> {
    run: &'r mut Run<'a>,
    source: &'r mut ColumnSource<'m, T>,
    active: ActiveSet,
    selector: Selector,
    block: Block<'m, T>,
    error_bound: ErrorBound,
    stall: StallDetector<'a>,
}

impl<'r, 'a, 'm, T: Real> OuterLoop<'r, 'a, 'm, T> {
    /// Computes the starting `Qx`, from that of an earlier run if it was in the same precision.
    pub(super) fn new(
        run: &'r mut Run<'a>,
        source: &'r mut ColumnSource<'m, T>,
        new_bound: impl FnOnce() -> ErrorBound,
    ) -> Result<Self, Halt> {
        let (mut error_bound, step) = match run.settings.resumed() {
            Some((earlier, state)) if state.is_rough == T::IS_SINGLE => {
                run.iterate.product.clone_from(&earlier.product);
                run.last_check.clone_from(&state.last_check);
                let step = run.iterate.step_from(earlier.x.iter().copied().enumerate());
                (state.error_bound.clone(), step)
            }
            _ => {
                run.iterate.product.fill(0.0);
                (new_bound(), run.iterate.non_zeros())
            }
        };
        let size = run.iterate.problem.size();
        let active = ActiveSet::all(size);
        let changes = source.product(&active.members, &step, &run.monitor)?;
        run.iterate.add_to_product(&active.members, changes);
        error_bound.record(&step);
        let (selector, block) = (Selector::new(size), Block::new(run.settings.level));
        let stall = StallDetector::new(&run.iterate, run.diagonal, T::IS_SINGLE);
        Ok(Self { run, source, active, selector, block, error_bound, stall })
    }

    /// Converges in the precision of `T`, or stalls where that is not enough.
    pub(super) fn descend(mut self) -> Result<(Option<Audit>, ResumeState), Halt> {
        loop {
            let (extremes, violation) = self.find_violation()?;
            if violation > self.reachable_target() {
                let max_steps = self.poll_limits()?;
                self.shrink(&extremes);
                self.select_working_set(&extremes)?;
                let progress = self.solve_block(violation, max_steps)?;
                let moved = self.update_gradient()?;
                self.stall.check_step(self.run.iterate.x(), &moved, &self.error_bound.errors)?;
                self.stall.check_progress(&self.run.iterate, violation, progress)?;
            } else if self.active.is_shrunk() {
                self.unshrink()?;
            } else if let Some(step) = self.run.iterate.snap_to_bounds() {
                self.update_active_rows(&step)?;
            } else if let Break(audit) = self.check_optimality(violation)? {
                return Ok((audit, self.into_resume_state()));
            }
        }
    }

    /// Each group's maximal violating pair among the active variables, and the largest violation.
    fn find_violation(&mut self) -> Result<(Vec<Extremes>, f64), Halt> {
        let extremes = self.run.iterate.extremes(self.active.members.iter().copied())?;
        let violation = Extremes::max_violation(&extremes);
        self.run.monitor.progress.violation = Some(violation);
        Ok((extremes, violation))
    }

    /// The stopping rule's target, unless the gradient is too inexact to descend that far.
    fn reachable_target(&self) -> f64 {
        self.run.rule.target.max(self.stall.resolution()).max(self.error_bound.low_estimate())
    }

    /// Returns how many steps the caller's limits still allow.
    fn poll_limits(&self) -> Result<u64, Stop> {
        self.run.monitor.poll()?;
        let left = self.run.settings.control.iterations_left(self.run.work.iterations);
        if left > 0 { Ok(left) } else { Err(Stop::IterationLimit) }
    }

    /// A warm start's gradient is a poor guide to shrinking. If one block holds all variables, a
    /// loose first round corrects that cheaply.
    fn is_first_warm_round(&self) -> bool {
        let is_one_block = self.run.iterate.x().len() <= self.source.plan.working_set;
        self.run.settings.start.is_some() && self.run.work.rounds == 0 && is_one_block
    }

    fn shrink(&mut self, extremes: &[Extremes]) {
        let may_shrink = self.run.settings.shrinking && !self.is_first_warm_round();
        if may_shrink && self.active.shrink(&self.run.iterate, extremes, self.error_bound.path) {
            self.source.forget_active_rows();
            self.run.work.shrinks += 1;
        }
    }

    /// Chooses the working set, and loads it into the block.
    fn select_working_set(&mut self, extremes: &[Extremes]) -> Result<(), Halt> {
        let Run { iterate, diagonal, monitor, .. } = self.run;
        self.selector.select(iterate, &self.active.members, extremes, self.source);
        let rows = self.block.load(iterate, diagonal, &self.selector.working_set)?;
        self.block.columns.open(rows, self.source, monitor)
    }

    fn solve_block(&mut self, violation: f64, max_steps: u64) -> Result<BlockProgress, Halt> {
        let reduction = match self.selector.working_set.len() == self.active.members.len() {
            true if self.is_first_warm_round() => tuning::WARM_BLOCK_REDUCTION,
            true => tuning::WHOLE_BLOCK_REDUCTION,
            false => tuning::BLOCK_REDUCTION,
        };
        let floor = tuning::BLOCK_TARGET_SHARE * self.reachable_target();
        let progress = self.block.solve((reduction * violation).max(floor), max_steps)?;
        self.block.columns.close(self.source);

        let work = &mut self.run.work;
        work.iterations += progress.steps;
        work.newton_steps += progress.newton_steps;
        work.rounds += 1;
        work.rough_rounds += u64::from(T::IS_SINGLE);
        self.run.monitor.progress.iterations = work.iterations;
        Ok(progress)
    }

    /// Applies the block's step to the point and to the active gradients, and returns the moved variables.
    fn update_gradient(&mut self) -> Result<Vec<usize>, Halt> {
        // A block of all active variables already has every value that the update needs.
        let is_whole = self.block.members().count() == self.active.members.len();
        if is_whole {
            self.block.update_product(&mut self.run.iterate);
        }
        let step = self.block.store(&mut self.run.iterate);
        if is_whole {
            self.error_bound.record(&step);
        } else {
            self.update_active_rows(&step)?;
        }
        // Random selection would waste prefetched columns, which are costly.
        if !self.source.plan.prefetches {
            self.selector.decide_sampling(&self.run.iterate, &step.indices);
        }
        Ok(step.indices)
    }

    fn update_active_rows(&mut self, step: &SparseVector) -> Result<(), Halt> {
        let changes = self.source.active_product(&self.active.members, step, &self.run.monitor)?;
        self.run.iterate.add_to_product(&self.active.members, changes);
        self.error_bound.record(step);
        Ok(())
    }

    /// Makes all variables active again, with one product for each batch that was shrunk.
    fn unshrink(&mut self) -> Result<(), Halt> {
        let Run { iterate, monitor, work, .. } = self.run;
        self.source.forget_active_rows();
        for batch in self.active.unshrink(iterate.x().len()) {
            let step = iterate.step_from(batch.others.into_iter());
            let changes = self.source.product(&batch.variables, &step, monitor)?;
            iterate.add_to_product(&batch.variables, changes);
            self.error_bound.record_restore(&batch.variables, batch.path, &step);
        }
        work.restores += 1;
        Ok(())
    }

    /// Breaks if the stopping rule holds, with the audit if one was needed. Otherwise lowers the target.
    fn check_optimality(&mut self, violation: f64) -> Result<ControlFlow<Option<Audit>>, Halt> {
        let reachable = self.reachable_target();
        let Run { settings, iterate, rule, last_check, monitor, work, .. } = self.run;
        // While the estimated gradient can resolve the target, it must pass before a check is worthwhile.
        if rule.target >= reachable && violation > self.stall.resolution() {
            let estimate = Audit::new(iterate)?;
            if !rule.accept_or_lower_target(iterate, &estimate, violation) {
                return Ok(Continue(()));
            }
            let error = || self.error_bound.high_estimate(iterate.x());
            let goal = || rule.goal(iterate, &estimate);
            if !settings.needs_audit && (error()..f64::INFINITY).contains(&goal()) {
                return Ok(Break(None));
            }
        }
        work.checks += 1;
        let (bound, level) = (&mut self.error_bound, settings.level);
        work.checked_rows += last_check.recheck(iterate, bound, self.source, level, monitor)?;
        let audit = Audit::new(iterate)?;
        let violation = Extremes::max_violation(&iterate.extremes(0..iterate.x().len())?);
        if rule.accept_or_lower_target(iterate, &audit, violation) {
            return Ok(Break(Some(audit)));
        }
        self.stall.record_failed_check(violation)?;
        Ok(Continue(()))
    }

    fn into_resume_state(self) -> ResumeState {
        let last_check = std::mem::take(&mut self.run.last_check);
        ResumeState { is_rough: T::IS_SINGLE, error_bound: self.error_bound, last_check }
    }
}
