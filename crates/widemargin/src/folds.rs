//! Which rows each round of a cross-validation trains on, and which it tests.

use rayon::prelude::*;
use widemargin_core::Stop;

use crate::Error;
use crate::deal::{deal, deal_groups, strata};
use crate::members::Members;

/// How many folds calibration draws for itself.
const CALIBRATION_FOLDS: usize = 5;

/// A classifier's folds are solved to this many times its tolerance. They serve only to fit a sigmoid,
/// which the choice of folds moves far more.
pub(crate) const FOLD_SLACK: f64 = 10.0;

/// The folds of a cross-validation: for each, the rows to train on and the rows to test.
///
/// ```
/// use widemargin::Folds;
///
/// let folds = Folds::stratified(&['a', 'a', 'b', 'b'], 2, 0)?;
/// for (training, test) in folds.iter() {
///     assert!(training[0] < 2 && training[1] >= 2 && test.len() == 2);
/// }
/// // Each fold tests what follows its training rows in time.
/// let forward = Folds::new([(vec![0, 1], vec![2]), (vec![0, 1, 2], vec![3])])?;
/// assert_eq!(forward.iter().len(), 2);
/// # Ok::<(), widemargin::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folds(Layout);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Layout {
    /// Each row's fold, which tests it while all the others train on it. A machine with fewer rows on a
    /// side than `in_sample_below` tests the rows that it trains on instead.
    Dealt { fold_of: Vec<usize>, count: usize, in_sample_below: usize },
    /// Each fold's training and test rows, sorted.
    Listed(Vec<[Vec<usize>; 2]>),
}

impl Folds {
    /// Your own folds, each a list of training rows and a list of test rows, counted from 0. Neither
    /// may be empty, and no fold may name a row twice.
    pub fn new(folds: impl IntoIterator<Item = (Vec<usize>, Vec<usize>)>) -> Result<Self, Error> {
        let mut folds: Vec<[Vec<usize>; 2]> = folds.into_iter().map(Into::into).collect();
        folds.iter_mut().flatten().for_each(|rows| rows.sort_unstable());
        let is_disjoint = |[training, test]: &[Vec<usize>; 2]| {
            test.iter().all(|row| training.binary_search(row).is_err())
        };
        if folds.is_empty() || folds.iter().flatten().any(Vec::is_empty) {
            Err(Error::Folds("there must be a fold, and each needs training rows and test rows"))
        } else if folds.iter().flatten().all(|rows| rows.is_sorted_by(|a, b| a < b))
            && folds.iter().all(is_disjoint)
        {
            Ok(Self(Layout::Listed(folds)))
        } else {
            Err(Error::Folds("a fold names a row twice, or tests a row that it trains on"))
        }
    }

    /// Splits the rows at random into `count` folds, from 2 to one for each row, so that each fold has
    /// its share of each class. Every row is tested once.
    pub fn stratified<L: Ord>(y: &[L], count: usize, seed: u64) -> Result<Self, Error> {
        Self::dealt(&strata(y), y.len(), count, seed)
    }

    /// Like [`stratified`](Self::stratified), for rows without classes.
    pub fn shuffled(rows: usize, count: usize, seed: u64) -> Result<Self, Error> {
        Self::stratified(&vec![(); rows], count, seed)
    }

    /// Splits the rows into `count` folds, from 2 to one for each group, so that each group lies in one fold:
    /// for rows of one patient, say. As far as the groups allow, each fold has its share of each class. For
    /// rows without classes, give one label to all.
    pub fn grouped<G: Ord, L: Ord>(
        groups: &[G],
        y: &[L],
        count: usize,
        seed: u64,
    ) -> Result<Self, Error> {
        Error::require_length("labels", y, groups.len())?;
        let groups = strata(groups);
        if !(2..=groups.len()).contains(&count) {
            return Err(Error::Folds("there must be at least two folds, and a group for each"));
        }
        Ok(Self(Layout::Dealt {
            fold_of: deal_groups(groups, &strata(y), count, seed),
            count,
            in_sample_below: 0,
        }))
    }

    /// Each fold's training rows and test rows, in increasing order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Vec<usize>, Vec<usize>)> {
        (0..self.count()).map(|fold| self.get(fold))
    }

    pub(crate) fn get(&self, fold: usize) -> (Vec<usize>, Vec<usize>) {
        match &self.0 {
            Layout::Dealt { fold_of, .. } => {
                (0..fold_of.len()).partition(|&row| fold_of[row] != fold)
            }
            Layout::Listed(folds) => folds[fold].clone().into(),
        }
    }

    /// Gives each fold its share of each stratum.
    pub(crate) fn dealt(
        strata: &[Vec<usize>],
        rows: usize,
        count: usize,
        seed: u64,
    ) -> Result<Self, Error> {
        if !(2..=strata.iter().map(Vec::len).sum()).contains(&count) {
            return Err(Error::Folds("there must be at least two folds, and a row for each"));
        }
        Ok(Self(Layout::Dealt {
            fold_of: deal(strata, rows, count, seed),
            count,
            in_sample_below: 0,
        }))
    }

    /// The folds that calibration draws if it is given none, over the rows of `groups`.
    pub(crate) fn for_calibration<'a>(
        groups: impl IntoIterator<Item = &'a Vec<usize>>,
        rows: usize,
        seed: u64,
    ) -> Self {
        let fold_of = deal(groups, rows, CALIBRATION_FOLDS, seed);
        Self(Layout::Dealt {
            fold_of,
            count: CALIBRATION_FOLDS,
            in_sample_below: CALIBRATION_FOLDS,
        })
    }

    /// One fold, which tests the very rows that it trains on.
    pub(crate) fn in_sample(rows: usize) -> Self {
        Self(Layout::Dealt { fold_of: vec![0; rows], count: 1, in_sample_below: usize::MAX })
    }

    fn count(&self) -> usize {
        match &self.0 {
            Layout::Dealt { count, .. } => *count,
            Layout::Listed(folds) => folds.len(),
        }
    }

    pub(crate) fn check(&self, rows: usize) -> Result<(), Error> {
        let fits = match &self.0 {
            Layout::Dealt { fold_of, .. } => fold_of.len() == rows,
            Layout::Listed(folds) => folds.iter().flatten().flatten().all(|&row| row < rows),
        };
        if fits { Ok(()) } else { Err(Error::Folds("they are for another number of rows")) }
    }

    /// The folds as one machine sees them, without those that test none of its rows.
    pub(crate) fn splits(&self, members: &Members, has_sides: bool) -> Result<Vec<Split>, Error> {
        let everyone: Vec<usize> = (0..members.rows.len()).collect();
        let fewest_on_a_side = |positions: &[usize]| {
            let positive = positions.iter().filter(|&&k| members.y[k] > 0.0).count();
            if has_sides { positive.min(positions.len() - positive) } else { positions.len() }
        };
        if let Layout::Dealt { in_sample_below, .. } = self.0
            && fewest_on_a_side(&everyone) < in_sample_below
        {
            return Ok(vec![Split { training: everyone.clone(), test: everyone }]);
        }

        let split = |fold: usize| match &self.0 {
            Layout::Dealt { fold_of, .. } => {
                let (test, training) =
                    everyone.iter().partition(|&&k| fold_of[members.rows[k]] == fold);
                Split { training, test }
            }
            Layout::Listed(folds) => {
                let [training, test] = folds[fold].each_ref().map(|rows| {
                    let is_listed = |k: &usize| rows.binary_search(&members.rows[*k]).is_ok();
                    everyone.iter().copied().filter(is_listed).collect()
                });
                Split { training, test }
            }
        };
        let splits: Vec<Split> =
            (0..self.count()).map(split).filter(|split| !split.test.is_empty()).collect();
        let tested: Vec<usize> = splits.iter().flat_map(|split| split.test.clone()).collect();
        if splits.iter().any(|split| fewest_on_a_side(&split.training) == 0) {
            Err(Error::Folds("each must train on rows that have weight, and on every class"))
        } else if fewest_on_a_side(&tested) == 0 {
            Err(Error::Folds("together they must test rows that have weight, and every class"))
        } else {
            Ok(splits)
        }
    }
}

/// One fold of one machine, by position among its members.
pub(crate) struct Split {
    pub(crate) training: Vec<usize>,
    pub(crate) test: Vec<usize>,
}

impl Split {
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
