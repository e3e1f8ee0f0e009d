//! Solves the subproblem of one working set, the *block*, with all other variables fixed.
//!
//! SMO steps do most of the work. Where they zigzag, Newton steps on the free variables take over.

mod free_set;
mod newton;
mod pool;
mod simd;
mod smo;
mod state;

use widemargin_core::lanes::Real;

use crate::{Error, tuning};
pub(crate) use pool::{BlockGoal, BlockPool, BlockStep};
pub(crate) use state::{Block, BlockProgress};

impl<T: Real> Block<'_, T> {
    /// Steps until no pair violates the KKT conditions by more than `target`, within `max_steps`.
    /// No run of Newton steps takes longer than `max_newton_time`.
    pub(crate) fn solve(
        &mut self,
        target: f64,
        max_steps: u64,
        max_newton_time: f64,
    ) -> Result<BlockProgress, Error> {
        let target = target / self.unit;
        let max_steps = max_steps.min(tuning::MAX_STEPS_PER_VARIABLE * self.len() as u64);
        let (mut progress, mut smo_steps) = (BlockProgress::default(), 0);
        self.select_up_variables();
        while progress.steps < max_steps {
            let Some(pair) = self.select_pair(target) else { break };
            progress.steps += 1;
            if self.is_newton_due(smo_steps) {
                self.run_newton(target, (max_steps, max_newton_time), &mut progress);
                smo_steps = 0;
            } else {
                let Some(decrease) = self.smo_step(pair)? else { break };
                progress.decrease += decrease;
                self.newton_budget += tuning::smo_step_time(self.len());
                progress.time += tuning::smo_step_time(self.len());
                smo_steps += 1;
            }
        }
        progress.time += tuning::block_time(self.len(), self.columns.filled());
        Ok(progress)
    }
}
