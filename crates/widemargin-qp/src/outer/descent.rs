//! The outer loop in one precision: decomposition into working sets, with shrinking and a final check.
//!
//! [`OuterLoop::descend`] is the method in outline, and its steps are defined below it and in
//! [`rounds`](super::rounds). A round costs `active × moved` values of `Q`, and a check `checked × non-zero`.

use std::ops::ControlFlow::{self, Break, Continue};

use widemargin_core::Stop;
use widemargin_core::lanes::Real;

use super::schedule::{Method, Situation};
use super::state::{OuterLoop, Run};
use crate::error::Halt;
use crate::linalg::LargeFactor;
use crate::problem::{Extremes, Survey};
use crate::solution::ResumeState;
use crate::{Audit, tuning};

impl<T: Real> OuterLoop<'_, '_, '_, T> {
    /// Converges in the precision of `T`, or stalls where that is not enough.
    pub(super) fn descend(mut self) -> Result<(Option<Audit>, Option<ResumeState>), Halt> {
        loop {
            let survey = Survey::new(&self.run.iterate, &self.active.members)?;
            let violation = survey.violation;
            self.run.monitor.report_violation(violation, self.run.rule.target);
            if violation > self.reachable_target() {
                let max_steps = self.poll_limits()?;
                self.shrink(&survey.extremes);
                self.take_round(&survey, max_steps)?;
            } else if self.active.is_shrunk() {
                self.unshrink()?;
            } else if let Some(step) = self.run.iterate.snap_to_bounds() {
                self.update_active_rows(&step)?;
            } else if let Break(audit) = self.check_optimality(violation)? {
                return Ok((audit, Some(self.into_resume_state())));
            }
        }
    }

    /// Returns how many steps the caller's limits still allow.
    fn poll_limits(&self) -> Result<u64, Stop> {
        self.run.monitor.poll()?;
        let left = self.run.settings.control.iterations_left(self.run.work.iterations);
        if left > 0 { Ok(left) } else { Err(Stop::IterationLimit) }
    }

    fn shrink(&mut self, extremes: &[Extremes]) {
        let may_shrink = self.run.settings.shrinking && !self.is_first_warm_round();
        if may_shrink && self.active.shrink(&self.run.iterate, extremes, self.error_bound.path) {
            self.source.forget_active_rows();
            self.run.work.shrinks += 1;
        }
    }

    /// Takes a step by the method that suits the moment, and fails if the run has stalled.
    fn take_round(&mut self, survey: &Survey, max_steps: u64) -> Result<(), Halt> {
        let round = match self.choose_method(survey, max_steps) {
            Method::Violators => None,
            Method::Neighbourhoods => self.round_of_neighbourhoods(survey, max_steps)?,
            Method::Admm => return self.round_of_admm(),
        };
        let took_neighbours = round.is_some();
        let (progress, moved) =
            round.map_or_else(|| self.round_of_violators(survey, max_steps), Ok)?;
        let updating_time =
            (moved.len() * self.active.members.len()) as f64 * self.source.value_time();
        self.run.schedule.add_time(progress.time + updating_time);
        if took_neighbours {
            self.neighbourhoods.balance(progress.time, updating_time);
        }
        // With the worst pair in the set, nothing moves only if the precision is used up.
        if moved.is_empty() && !took_neighbours {
            return Err(Stop::Stalled.into());
        }
        self.stall.check_step(self.run.iterate.x(), &moved, &self.error_bound.errors)?;
        Ok(self.stall.check_progress(&self.run.iterate, survey.violation, progress)?)
    }

    fn choose_method(&mut self, survey: &Survey, max_steps: u64) -> Method {
        let Run { settings, iterate, rule, schedule, .. } = &mut *self.run;
        let (&Survey { violation, free, .. }, active, plan) =
            (survey, &self.active.members, self.source.plan);
        if survey.extremes.len() > tuning::MAX_GROUPS_PER_ROUND {
            return Method::Violators;
        }
        let is_crowded = !self.source.has_cache()
            && (tuning::MIN_NEIGHBOURHOOD..active.len()).contains(&plan.working_set)
            && free > plan.working_set.min(tuning::DEFAULT_WORKING_SET);
        let time_of = |free_or_violating: usize, non_zeros: usize| {
            let size = tuning::admm_set_size(free, free_or_violating).min(iterate.x().len());
            tuning::admm_time(size, non_zeros, iterate.x().len(), plan.value_time)
        };
        let admm_time = || {
            let multipliers = survey.multipliers(iterate, active);
            let in_doubt =
                active.iter().filter(|&&i| iterate.violation(i, &multipliers) >= 0.0).count();
            let is_possible = LargeFactor::capacity(settings.memory)
                >= tuning::min_admm_set_size(free, in_doubt)
                && max_steps >= tuning::MAX_ADMM_STAGES * tuning::MAX_ADMM_ITERATIONS;
            is_possible
                .then(|| time_of(in_doubt, iterate.x().iter().filter(|&&x| x != 0.0).count()))
        };
        schedule.choose(
            &Situation { violation, target: rule.target, free, is_crowded },
            time_of(free, free),
            admm_time,
        )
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
        if work.neighbourhoods > 0 {
            self.stall.check_gain(violation, rule.target)?;
        }
        self.stall.record_failed_check(violation)?;
        Ok(Continue(()))
    }

    fn into_resume_state(self) -> ResumeState {
        let last_check = std::mem::take(&mut self.run.last_check);
        ResumeState { is_rough: T::IS_SINGLE, error_bound: self.error_bound, last_check }
    }
}
