//! What the outer loop keeps from round to round, and how it starts.

use widemargin_core::Monitor;
use widemargin_core::lanes::Real;

use super::neighbourhoods::Neighbourhoods;
use super::schedule::Schedule;
use super::shrinking::ActiveSet;
use super::stall::StallDetector;
use super::stopping::StoppingRule;
use super::working_set::Selector;
use crate::block::BlockPool;
use crate::columns::ColumnSource;
use crate::error::Halt;
use crate::linalg::SparseVector;
use crate::problem::Iterate;
use crate::verify::{ErrorBound, LastCheck};
use crate::{Solver, Work};

/// The state of one run that outlasts a change from `f32` to `f64`.
pub(super) struct Run<'a> {
    pub(super) settings: &'a Solver<'a>,
    pub(super) iterate: Iterate<'a>,
    pub(super) diagonal: &'a [f64],
    pub(super) rule: StoppingRule<'a>,
    pub(super) schedule: Schedule,
    pub(super) last_check: LastCheck,
    pub(super) monitor: Monitor<'a>,
    pub(super) work: Work,
}

pub(super) struct OuterLoop<'r, 'a, 'm, T> {
    pub(super) run: &'r mut Run<'a>,
    pub(super) source: &'r mut ColumnSource<'m, T>,
    pub(super) active: ActiveSet,
    pub(super) selector: Selector,
    pub(super) neighbourhoods: Neighbourhoods,
    pub(super) blocks: BlockPool<'m, T>,
    pub(super) error_bound: ErrorBound,
    pub(super) stall: StallDetector<'a>,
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
        let (selector, blocks) = (Selector::new(size), BlockPool::new(run.settings.level));
        let neighbourhoods = Neighbourhoods::new();
        let stall = StallDetector::new(&run.iterate, run.diagonal, T::IS_SINGLE);
        Ok(Self { run, source, active, selector, neighbourhoods, blocks, error_bound, stall })
    }

    /// The stopping rule's target, unless the gradient is too inexact to descend that far.
    pub(super) fn reachable_target(&self) -> f64 {
        self.run.rule.target.max(self.stall.resolution()).max(self.error_bound.low_estimate())
    }

    /// A warm start's gradient is a poor guide to shrinking. If one block holds all variables, a
    /// loose first round corrects that cheaply.
    pub(super) fn is_first_warm_round(&self) -> bool {
        let is_one_block = self.run.iterate.x().len() <= self.source.plan.working_set;
        self.run.settings.start.is_some() && self.run.work.rounds == 0 && is_one_block
    }

    pub(super) fn update_active_rows(&mut self, step: &SparseVector) -> Result<(), Halt> {
        let changes = self.source.active_product(&self.active.members, step, &self.run.monitor)?;
        self.run.iterate.add_to_product(&self.active.members, changes);
        self.error_bound.record(step);
        Ok(())
    }
}
