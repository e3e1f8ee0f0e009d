//! Decides when more work would not help. It counts steps and never looks at a clock, so that it
//! decides the same on every machine.

use widemargin_core::Stop;

use crate::block::BlockProgress;
use crate::linalg::max_norm;
use crate::problem::{Audit, Iterate};
use crate::tuning::{self, MIN_F32_GAIN, PROGRESS_FACTOR};

#[derive(Default)]
pub(super) struct StallDetector<'a> {
    diagonal: &'a [f64],
    is_rough: bool,
    /// The size of the gradient at the start.
    gradient_scale: f64,
    /// The largest `|xᵢ Qᵢᵢ|` so far.
    largest_term: f64,
    /// The steps since the last progress, and the objective's decrease over them.
    idle_steps: u64,
    idle_decrease: f64,
    best_violation: f64,
    /// The failed checks that showed no progress, and the violation at the last that did.
    idle_checks: u32,
    best_checked_violation: f64,
}

impl<'a> StallDetector<'a> {
    pub(super) fn new(iterate: &Iterate<'_>, diagonal: &'a [f64], is_rough: bool) -> Self {
        let terms = iterate.x().iter().zip(diagonal).map(|(x, q)| (x * q).abs());
        Self {
            diagonal,
            is_rough,
            gradient_scale: max_norm(&iterate.problem.linear).max(max_norm(&iterate.product)),
            largest_term: terms.fold(0.0, f64::max),
            best_violation: f64::INFINITY,
            best_checked_violation: f64::INFINITY,
            ..Self::default()
        }
    }

    /// The least violation that `f64` can resolve, given the last bits of a gradient and of a variable.
    pub(super) fn resolution(&self) -> f64 {
        2.0 * f64::EPSILON * (self.gradient_scale + self.largest_term)
    }

    /// Fails if a variable is so large that its `f32` errors rival the gradient.
    pub(super) fn check_step(
        &mut self,
        x: &[f64],
        moved: &[usize],
        errors: &[f64],
    ) -> Result<(), Stop> {
        let terms = moved.iter().map(|&i| (x[i] * self.diagonal[i]).abs());
        self.largest_term = terms.fold(self.largest_term, f64::max);
        let max_error = tuning::MAX_F32_ERROR_SHARE * self.gradient_scale;
        let needs_f64 = self.is_rough && moved.iter().any(|&i| x[i].abs() * errors[i] > max_error);
        if needs_f64 { Err(Stop::Stalled) } else { Ok(()) }
    }

    /// Fails if, over many steps, neither the violation nor the gap has fallen enough.
    pub(super) fn check_progress(
        &mut self,
        iterate: &Iterate<'_>,
        violation: f64,
        round: BlockProgress,
    ) -> Result<(), Stop> {
        self.idle_steps += round.steps.max(tuning::MIN_STEPS_PER_ROUND);
        self.idle_decrease += round.decrease;
        if violation < self.best_violation / PROGRESS_FACTOR {
            self.best_violation = violation;
        } else if self.idle_steps < tuning::max_idle_steps(self.diagonal.len(), self.is_rough) {
            return Ok(());
        } else {
            let audit = Audit::new(iterate).map_err(|_| Stop::Stalled)?;
            let gap = audit.gap().unwrap_or(tuning::ASSUMED_RELATIVE_GAP * audit.objective().abs());
            if self.idle_decrease <= tuning::MIN_GAP_PROGRESS * gap {
                return Err(Stop::Stalled);
            }
        }
        (self.idle_steps, self.idle_decrease) = (0, 0.0);
        Ok(())
    }

    /// Must be called when the gradient has been corrected, since earlier violations are then not comparable.
    pub(super) fn forget_progress(&mut self) {
        self.best_violation = f64::INFINITY;
    }

    /// Fails if `f32` has gained too little since the last check to reach the `target` soon. It is for runs
    /// with thousands of free variables, where each further try costs about as much as `f64` would.
    pub(super) fn check_gain(&self, violation: f64, target: f64) -> Result<(), Stop> {
        let before = self.best_checked_violation.min(self.gradient_scale);
        let is_slow = violation > (before / MIN_F32_GAIN).max(MIN_F32_GAIN * target);
        if self.is_rough && is_slow { Err(Stop::Stalled) } else { Ok(()) }
    }

    /// Fails if too many checks in `f64` have found a violation that is hardly below the earlier ones.
    pub(super) fn record_failed_check(&mut self, violation: f64) -> Result<(), Stop> {
        if violation < self.best_checked_violation / PROGRESS_FACTOR {
            self.best_checked_violation = violation;
        } else {
            self.idle_checks += 1;
        }
        self.forget_progress();
        let is_stalled = self.idle_checks > tuning::max_idle_checks(self.is_rough);
        if is_stalled { Err(Stop::Stalled) } else { Ok(()) }
    }
}
