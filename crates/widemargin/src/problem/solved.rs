//! What a solver returns.

use widemargin_model::training::Fit;

use super::HeldOut;
use crate::Error;

/// A machine, and the decision values of each of its calibration folds.
pub(crate) type SolveResult = Result<(Solved, Vec<HeldOut>), Error>;

/// One trained machine, before it is put into a model.
#[derive(Clone)]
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
