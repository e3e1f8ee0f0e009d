//! What a solver is asked to do (which problem, how precisely, in how much memory), and its answer.

use widemargin_core::{Control, Stop};
use widemargin_model::training::Fit;

use super::{CalibrationFold, HeldOut, Subproblem};
use crate::{Certificate, Error};

/// One machine to solve, with its calibration folds if it has any.
#[derive(Clone, Copy)]
pub(crate) struct Request<'a> {
    pub(crate) subproblem: &'a Subproblem,
    pub(crate) folds: &'a [CalibrationFold],
    /// The bytes that the solver may use for kernel values or Newton's matrices.
    pub(crate) memory: usize,
    pub(crate) control: Control<'a>,
}

/// The memory that a solver needs for one problem, in bytes.
#[derive(Clone, Copy)]
pub(crate) struct MemoryNeed {
    /// What it always takes, for its vectors and its copy of the rows.
    pub(crate) fixed: usize,
    /// The least beyond that which costs no speed, for kernel values or Newton's matrices.
    pub(crate) enough: usize,
}

/// The largest KKT violation and the largest relative duality gap to accept.
#[derive(Clone, Copy)]
pub(crate) struct Tolerances {
    pub(crate) kkt: f64,
    pub(crate) gap: f64,
}

impl Tolerances {
    /// Whether the certificate exceeds either tolerance. An absent figure exceeds nothing.
    pub(crate) fn are_exceeded_by(self, certificate: Certificate) -> bool {
        certificate.relative_gap().is_some_and(|gap| gap > self.gap)
            || certificate.kkt_violation().is_some_and(|violation| violation > self.kkt)
    }

    /// Linear fits work on shifted rows, and regressions on shifted targets. Undoing the shift can
    /// make `b` so large that its rounding alone exceeds the tolerance. In that case this returns
    /// the stop to report, since the fit cannot count as finished.
    pub(crate) fn stop_for_imprecise_bias(self, fit: &Fit) -> Option<Stop> {
        let is_precise = f64::EPSILON * fit.bias.abs() <= self.kkt;
        (!is_precise).then(|| if fit.stop.is_finished() { Stop::Stalled } else { fit.stop })
    }
}

/// A machine, and the decision values of each of its calibration folds.
pub(crate) type SolvedWithFolds = (Solved, Vec<HeldOut>);
pub(crate) type SolveResult = Result<SolvedWithFolds, Error>;

/// One trained machine, before it is put into a model.
#[derive(Clone, PartialEq)]
pub(crate) struct Solved {
    pub(crate) fit: Fit,
    /// `(training row, coefficient)` of each support vector.
    pub(crate) terms: Vec<(usize, f64)>,
    /// `(column, weight)` of each non-zero of `w`, if the kernel is linear.
    pub(crate) weights: Vec<(usize, f64)>,
}

impl Solved {
    /// A machine whose `w` has not been computed.
    pub(crate) fn new(fit: Fit, terms: Vec<(usize, f64)>) -> Self {
        Self { fit, terms, weights: Vec::new() }
    }
}
