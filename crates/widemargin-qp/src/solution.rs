//! What a run returns: the point, its audit and the counts of work.

use widemargin_core::Stop;

use crate::block::BlockProgress;
use crate::verify::{ErrorBound, LastCheck};
use crate::{Audit, Problem};

/// What a converged run knows of the error in its `Qx`, for a run that resumes from it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ResumeState {
    /// Whether the updates were in `f32`.
    pub(crate) is_rough: bool,
    pub(crate) error_bound: ErrorBound,
    pub(crate) last_check: LastCheck,
}

/// A feasible point, why the solver stopped there, and how near the optimum it is.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    pub(crate) x: Vec<f64>,
    pub(crate) product: Vec<f64>,
    pub(crate) resume_state: Option<ResumeState>,
    pub(crate) multipliers: Vec<f64>,
    pub(crate) stop: Stop,
    pub(crate) audit: Option<Audit>,
    pub(crate) work: Work,
}

impl Solution {
    /// The point.
    pub fn x(&self) -> &[f64] {
        &self.x
    }

    /// `Qx`. With an [audit](Self::audit) it is exact in every row that the audit depends on, and
    /// other rows may carry the error of the [rough matrix](crate::RoughMatrix). Without an audit
    /// it is an estimate, and out of date unless the run converged.
    pub fn product(&self) -> &[f64] {
        &self.product
    }

    /// Each group's `λ`: those of the audit, or without one the solver's last estimate.
    pub fn multipliers(&self) -> &[f64] {
        &self.multipliers
    }

    /// Why the solver stopped.
    pub fn stop(&self) -> Stop {
        self.stop
    }

    /// The proof of how near the optimum the point is. It is absent after a cancellation, when it
    /// could not be computed within half a second of the time limit, after a stall in which
    /// rounding error dominates `Qx`, and where it was [not needed](crate::Solver::always_audit).
    pub fn audit(&self) -> Option<&Audit> {
        self.audit.as_ref()
    }

    /// What the solver did.
    pub fn work(&self) -> Work {
        self.work
    }

    /// Multiplies the point and its `Qx` by a positive factor. This gives a start to
    /// [resume](crate::Solver::resume) from when the bounds and sums have grown by that factor. A
    /// value within rounding error of one of `problem`'s bounds is set to that bound.
    #[must_use]
    pub fn scaled(mut self, factor: f64, problem: &Problem<'_>) -> Self {
        for (x, bounds) in self.x.iter_mut().zip(problem.lower.iter().zip(&problem.upper)) {
            let scaled = factor * *x;
            let is_near = |bound: &f64| (scaled - bound).abs() <= 4.0 * f64::EPSILON * scaled.abs();
            *x = [*bounds.0, *bounds.1].into_iter().find(is_near).unwrap_or(scaled);
        }
        self.product.iter_mut().for_each(|product| *product *= factor);
        if let Some(state) = &mut self.resume_state {
            state.error_bound.scale(factor);
            state.last_check.scale(factor);
        }
        Self { audit: None, ..self }
    }
}

/// Counts of what the solver did. They may change between versions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Work {
    /// Steps of any kind: SMO steps on a pair, Newton steps on the free variables, and iterations of ADMM.
    pub iterations: u64,
    /// Newton steps on the free variables.
    #[doc(hidden)]
    pub newton_steps: u64,
    /// Working sets that were solved.
    #[doc(hidden)]
    pub rounds: u64,
    /// Working sets that were solved on the `f32` copy.
    #[doc(hidden)]
    pub rough_rounds: u64,
    /// Sets of neighbours whose steps were taken. A round may have several.
    #[doc(hidden)]
    pub neighbourhoods: u64,
    /// Large factors that ADMM computed.
    #[doc(hidden)]
    pub factors: u64,
    /// Times that variables were set aside.
    #[doc(hidden)]
    pub shrinks: u64,
    /// Times that they were brought back.
    #[doc(hidden)]
    pub restores: u64,
    /// Checks in `f64`. After one that fails, the solver goes on from the corrected gradient.
    #[doc(hidden)]
    pub checks: u64,
    /// Gradients that those checks recomputed.
    #[doc(hidden)]
    pub checked_rows: u64,
}

impl Work {
    pub(crate) fn add_round(&mut self, progress: BlockProgress, is_rough: bool) {
        self.iterations += progress.steps;
        self.newton_steps += progress.newton_steps;
        self.rounds += 1;
        self.rough_rounds += u64::from(is_rough);
    }
}
