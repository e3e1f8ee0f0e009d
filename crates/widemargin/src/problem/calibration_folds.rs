//! The cross-validation of one machine, which yields the decision values to calibrate it on.

use rayon::prelude::*;
use widemargin_core::Stop;

use super::Subproblem;
use crate::data::folds::CALIBRATION_FOLDS;
use crate::{Error, Folds};

/// A classifier's folds are solved to this many times its tolerance. They serve only to fit a
/// sigmoid, which depends far more on the choice of folds than on their precision.
pub(crate) const FOLD_RELAXATION: f64 = 10.0;

/// One fold of one machine. Rows are given by their positions in its [`Subproblem`].
pub(crate) struct CalibrationFold {
    pub(crate) training: Vec<usize>,
    pub(crate) test: Vec<usize>,
}

impl CalibrationFold {
    /// Restricts `folds` to a machine's rows, and drops those that test none of them.
    pub(crate) fn all(
        folds: &Folds,
        Subproblem { rows, y, .. }: &Subproblem,
        is_classifier: bool,
    ) -> Result<Vec<Self>, Error> {
        let positions: Vec<usize> = (0..rows.len()).collect();
        let smaller_class = |positions: &[usize]| {
            let positive = positions.iter().filter(|&&k| y[k] > 0.0).count();
            if is_classifier { positive.min(positions.len() - positive) } else { positions.len() }
        };
        if smaller_class(&positions) < folds.in_sample_below() {
            return Ok(vec![Self { training: positions.clone(), test: positions }]);
        }
        let restrict = |fold: usize| {
            let [training, test] = [Folds::trains_on, Folds::tests].map(|has| {
                positions.iter().copied().filter(|&k| has(folds, fold, rows[k])).collect()
            });
            Self { training, test }
        };
        let folds: Vec<Self> =
            (0..folds.count()).map(restrict).filter(|fold| !fold.test.is_empty()).collect();
        let tested: Vec<usize> = folds.iter().flat_map(|fold| fold.test.clone()).collect();
        if folds.iter().any(|fold| smaller_class(&fold.training) == 0) {
            Err(Error::Folds("each must train on rows that have weight, and on every class"))
        } else if smaller_class(&tested) == 0 {
            Err(Error::Folds("together they must test rows that have weight, and every class"))
        } else {
            Ok(folds)
        }
    }

    /// The subproblem's penalties, with 0 for the rows that this fold does not train on.
    pub(crate) fn penalties(&self, subproblem: &Subproblem) -> Vec<f64> {
        let mut penalties = vec![0.0; subproblem.rows.len()];
        self.training.iter().for_each(|&k| penalties[k] = subproblem.penalties[k]);
        penalties
    }
}

/// The decision values of a fold's test rows, and why its solver stopped.
pub(crate) struct HeldOut {
    pub(crate) values: Vec<f64>,
    pub(crate) stop: Stop,
}

impl HeldOut {
    /// `products` has each row's `f(x) − b`, or the reason why their computation was cut short.
    pub(crate) fn new(products: Result<Vec<f64>, Stop>, bias: f64, stop: Stop) -> Self {
        match products {
            Ok(products) => Self { values: products.iter().map(|sum| sum + bias).collect(), stop },
            Err(stop) => Self { values: Vec::new(), stop },
        }
    }
}

/// A row's label or target `y`, its decision value `f` in a fold that tests it, and its weight.
pub(crate) struct HeldOutRow {
    pub(crate) y: f64,
    pub(crate) f: f64,
    pub(crate) weight: f64,
}

/// Solves a few folds at a time, each with an equal share of `memory`.
pub(crate) fn solve_folds_in_parallel(
    folds: &[CalibrationFold],
    memory: usize,
    solve: impl Fn(&CalibrationFold, usize) -> Result<HeldOut, Error> + Sync,
) -> Result<Vec<HeldOut>, Error> {
    let solve_batch = |batch: &[CalibrationFold]| -> Vec<_> {
        batch.par_iter().map(|fold| solve(fold, memory / batch.len())).collect()
    };
    folds.chunks(CALIBRATION_FOLDS).flat_map(solve_batch).collect()
}
