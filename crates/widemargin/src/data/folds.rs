//! Which rows each round of a cross-validation trains on, and which it tests.

use crate::Error;
use crate::data::fold_assignment::{deal, deal_groups, strata};

/// How many folds calibration draws for itself.
pub(crate) const CALIBRATION_FOLDS: usize = 5;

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

    /// With fewer rows than this on a side, a machine is tested on its own training rows.
    pub(crate) fn in_sample_below(&self) -> usize {
        if let Layout::Dealt { in_sample_below, .. } = self.0 { in_sample_below } else { 0 }
    }

    pub(crate) fn trains_on(&self, fold: usize, row: usize) -> bool {
        match &self.0 {
            Layout::Dealt { fold_of, .. } => fold_of[row] != fold,
            Layout::Listed(folds) => folds[fold][0].binary_search(&row).is_ok(),
        }
    }

    pub(crate) fn tests(&self, fold: usize, row: usize) -> bool {
        match &self.0 {
            Layout::Dealt { fold_of, .. } => fold_of[row] == fold,
            Layout::Listed(folds) => folds[fold][1].binary_search(&row).is_ok(),
        }
    }

    pub(crate) fn count(&self) -> usize {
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
}
