//! The solver's settings. Its `solve` methods are in `outer/driver.rs`.

use std::fmt;

use widemargin_core::{Control, SimdLevel, defaults};

use crate::solution::ResumeState;
use crate::{Audit, Error, Solution};

/// A tolerance that depends on the answer.
#[derive(Clone, Copy)]
pub(crate) struct AdaptiveTolerance<'a>(pub(crate) &'a (dyn Fn(&Audit) -> f64 + Sync));

impl fmt::Debug for AdaptiveTolerance<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Adaptive")
    }
}

/// The optimiser's settings. Setters cannot fail: [`solve`](Self::solve) checks them.
///
/// Work runs in the caller's rayon pool, and the number of threads never changes the result.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Solver<'a> {
    pub(crate) tolerance: f64,
    pub(crate) adaptive: Option<AdaptiveTolerance<'a>>,
    pub(crate) gap: Option<f64>,
    pub(crate) needs_audit: bool,
    pub(crate) working_set: Option<usize>,
    pub(crate) shrinking: bool,
    pub(crate) memory: usize,
    pub(crate) level: SimdLevel,
    pub(crate) start: Option<&'a [f64]>,
    pub(crate) earlier: Option<&'a Solution>,
    pub(crate) control: Control<'a>,
}

impl Default for Solver<'_> {
    fn default() -> Self {
        Self {
            tolerance: defaults::TOLERANCE,
            adaptive: None,
            gap: Some(1e-2),
            needs_audit: true,
            working_set: None,
            shrinking: true,
            memory: defaults::MEMORY,
            level: SimdLevel::default(),
            start: None,
            earlier: None,
            control: Control::new(),
        }
    }
}

impl<'a> Solver<'a> {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The largest [KKT violation](Audit::kkt_violation) to accept: positive, 1e-3 by default.
    ///
    /// Where the values of `Qx` span less than 1, the solver tightens it in proportion, so that a
    /// problem in small units is solved as well as any other.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, adaptive: None, ..self }
    }

    /// Replaces the fixed tolerance by a function of the point's audit, for a problem whose units
    /// are known only from its answer. A tolerance of infinity accepts the point whatever its gap.
    #[doc(hidden)]
    pub fn adaptive_tolerance(self, tolerance: &'a (impl Fn(&Audit) -> f64 + Sync)) -> Self {
        Self { adaptive: Some(AdaptiveTolerance(tolerance)), ..self }
    }

    /// The largest [relative gap](Audit::relative_gap) to accept: positive, 1e-2 by default. It
    /// applies wherever the gap is finite. Give `None` if `Q` may be indefinite, or the optimum 0.
    pub fn gap(self, gap: impl Into<Option<f64>>) -> Self {
        Self { gap: gap.into(), ..self }
    }

    /// Whether a converged run must have an [audit](Solution::audit). By default it must. Otherwise it
    /// skips the check in `f64` whenever a cautious estimate puts the error of `Qx` within the tolerance.
    /// The estimate assumes that the rounding errors of different variables are independent.
    pub fn always_audit(self, needs_audit: bool) -> Self {
        Self { needs_audit, ..self }
    }

    /// How many variables are optimised together at first: from 2 to 4096. The default suits the
    /// matrix. The set grows if it proves too small for the variables between their bounds.
    pub fn working_set(self, size: usize) -> Self {
        Self { working_set: Some(size), ..self }
    }

    /// Whether to set aside variables that have settled on a bound. On by default.
    pub fn shrinking(self, shrinking: bool) -> Self {
        Self { shrinking, ..self }
    }

    /// The bytes that may hold values of `Q`, allocated only as needed. The default is 1 GiB.
    /// Beyond them the solver keeps a few vectors, and a hard problem may take 1.5 MiB regardless.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: bytes, ..self }
    }

    /// The instruction set to run on. The default is the best.
    pub fn simd(self, level: SimdLevel) -> Self {
        Self { level, ..self }
    }

    /// Starts from this point, first made feasible, instead of from zero. After [`resume`](Self::resume),
    /// `Qx` is updated only from the variables in which the two points differ.
    pub fn warm_start(self, x: &'a [f64]) -> Self {
        Self { start: Some(x), ..self }
    }

    /// A [warm start](Self::warm_start) that also reuses `Qx`, and so needs only the columns of the
    /// variables that change. `earlier` must come from the same matrix: the proof rests on that.
    pub fn resume(self, earlier: &'a Solution) -> Self {
        Self { start: Some(&earlier.x), earlier: Some(earlier), ..self }
    }

    /// Limits, progress and cancellation. An iteration is one step, on a pair of variables or on
    /// the free ones, or one of ADMM.
    pub fn control(self, control: Control<'a>) -> Self {
        Self { control, ..self }
    }

    /// The converged run to resume from, if any.
    pub(crate) fn resumed(&self) -> Option<(&'a Solution, &'a ResumeState)> {
        self.earlier.and_then(|earlier| Some((earlier, earlier.resume_state.as_ref()?)))
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let is_positive = |value: f64| value > 0.0 && value.is_finite();
        if !is_positive(self.tolerance) || !self.gap.is_none_or(is_positive) {
            return Err(Error::Invalid("the tolerance and the gap must be positive and finite"));
        }
        if !self.working_set.is_none_or(|size| (2..=4096).contains(&size)) {
            return Err(Error::Invalid("the working set must have from 2 to 4096 variables"));
        }
        Ok(())
    }
}
