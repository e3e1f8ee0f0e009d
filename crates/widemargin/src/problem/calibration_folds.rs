//! The folds of a calibration, as one machine sees them.

use rayon::prelude::*;
use widemargin_core::Stop;

use crate::data::folds::CALIBRATION_FOLDS;
use crate::problem::subproblem::Members;
use crate::{Error, Folds};

/// A classifier's folds are solved to this many times its tolerance. They serve only to fit a sigmoid,
/// which the choice of folds moves far more.
pub(crate) const FOLD_SLACK: f64 = 10.0;

/// One fold of one machine, by position among its members.
pub(crate) struct Split {
    pub(crate) training: Vec<usize>,
    pub(crate) test: Vec<usize>,
}

impl Split {
    /// The folds as one machine sees them, without those that test none of its rows.
    pub(crate) fn all(
        folds: &Folds,
        members: &Members,
        has_sides: bool,
    ) -> Result<Vec<Self>, Error> {
        let everyone: Vec<usize> = (0..members.rows.len()).collect();
        let fewest_on_a_side = |positions: &[usize]| {
            let positive = positions.iter().filter(|&&k| members.y[k] > 0.0).count();
            if has_sides { positive.min(positions.len() - positive) } else { positions.len() }
        };
        if fewest_on_a_side(&everyone) < folds.in_sample_below() {
            return Ok(vec![Self { training: everyone.clone(), test: everyone }]);
        }
        let split = |fold: usize| {
            let [training, test] = [Folds::trains_on, Folds::tests].map(|has| {
                everyone.iter().copied().filter(|&k| has(folds, fold, members.rows[k])).collect()
            });
            Self { training, test }
        };
        let splits: Vec<Self> =
            (0..folds.count()).map(split).filter(|split| !split.test.is_empty()).collect();
        let tested: Vec<usize> = splits.iter().flat_map(|split| split.test.clone()).collect();
        if splits.iter().any(|split| fewest_on_a_side(&split.training) == 0) {
            Err(Error::Folds("each must train on rows that have weight, and on every class"))
        } else if fewest_on_a_side(&tested) == 0 {
            Err(Error::Folds("together they must test rows that have weight, and every class"))
        } else {
            Ok(splits)
        }
    }

    /// The members' penalties, with 0 for those that do not train.
    pub(crate) fn penalties(&self, members: &Members) -> Vec<f64> {
        let mut penalties = vec![0.0; members.rows.len()];
        self.training.iter().for_each(|&k| penalties[k] = members.penalties[k]);
        penalties
    }
}

/// The decision values of a [`Split`]'s test rows, and why its solver stopped.
pub(crate) struct HeldOut {
    pub(crate) values: Vec<f64>,
    pub(crate) stop: Stop,
}

impl HeldOut {
    /// From each row's `f(x) − b`, or from why that was not computed.
    pub(crate) fn new(products: Result<Vec<f64>, Stop>, bias: f64, stop: Stop) -> Self {
        match products {
            Ok(products) => Self { values: products.iter().map(|sum| sum + bias).collect(), stop },
            Err(stop) => Self { values: Vec::new(), stop },
        }
    }
}

/// Solves a few folds at a time, each with its share of `memory`.
pub(crate) fn side_by_side(
    splits: &[Split],
    memory: usize,
    solve: impl Fn(&Split, usize) -> Result<HeldOut, Error> + Sync,
) -> Result<Vec<HeldOut>, Error> {
    let batch = |splits: &[Split]| -> Vec<_> {
        splits.par_iter().map(|split| solve(split, memory / splits.len())).collect()
    };
    splits.chunks(CALIBRATION_FOLDS).flat_map(batch).collect()
}
