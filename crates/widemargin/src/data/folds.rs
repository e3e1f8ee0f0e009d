//! Which rows each round of a cross-validation trains on, and which it tests.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::holdout::{self, class_of_each_row};
use crate::Error;

/// How many folds calibration uses if the caller gives none.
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
pub struct Folds(FoldRows);

#[derive(Clone, Debug, PartialEq, Eq)]
enum FoldRows {
    /// Each row is tested by one fold, and trains all the others. A machine whose smaller class has
    /// fewer rows than `in_sample_below` is tested on its own training rows instead.
    Partition { fold_of: Vec<usize>, count: usize, in_sample_below: usize },
    /// Each fold's training and test rows, sorted.
    Listed(Vec<[Vec<usize>; 2]>),
}

impl Folds {
    /// Your own folds, each a list of training rows and a list of test rows, counted from 0.
    /// Neither may be empty, and no fold may name a row twice.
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
            Ok(Self(FoldRows::Listed(folds)))
        } else {
            Err(Error::Folds("a fold names a row twice, or tests a row that it trains on"))
        }
    }

    /// Splits the rows at random into `count` folds, from 2 to one for each row, so that each fold
    /// has its share of each class. Every row is tested once.
    pub fn stratified<L: Ord>(y: &[L], count: usize, seed: u64) -> Result<Self, Error> {
        Self::from_strata(&rows_by_key(y), y.len(), count, seed)
    }

    /// Like [`stratified`](Self::stratified), for rows without classes.
    pub fn shuffled(rows: usize, count: usize, seed: u64) -> Result<Self, Error> {
        Self::stratified(&vec![(); rows], count, seed)
    }

    /// Splits the rows into `count` folds, from 2 to one for each group, so that no group (the rows
    /// of one patient, say) is divided. As far as the groups allow, each fold has its share of each
    /// class. For rows without classes, give all of them the same label.
    pub fn grouped<G: Ord, L: Ord>(
        groups: &[G],
        y: &[L],
        count: usize,
        seed: u64,
    ) -> Result<Self, Error> {
        Error::require_length("labels", y, groups.len())?;
        let groups = rows_by_key(groups);
        if !(2..=groups.len()).contains(&count) {
            return Err(Error::Folds("there must be at least two folds, and a group for each"));
        }
        Ok(Self::partition(assign_groups(groups, &rows_by_key(y), count, seed), count, 0))
    }

    /// One fold, which holds this share of the rows out at random, as a test set. Each class gives
    /// its share, but keeps a row for training. For rows without classes, give all the same label.
    ///
    /// ```
    /// let y: Vec<bool> = (0..50).map(|row| row < 10).collect();
    /// let (training, test) = widemargin::Folds::holdout(&y, 0.2, 0)?.iter().next().unwrap();
    /// assert_eq!((training.len(), test.iter().filter(|&&row| y[row]).count()), (40, 2));
    /// # Ok::<(), widemargin::Error>(())
    /// ```
    pub fn holdout<L: Ord>(y: &[L], share: f64, seed: u64) -> Result<Self, Error> {
        Self::holding_out(y.len(), share, || holdout::of_classes(rows_by_key(y), share, seed))
    }

    /// Like [`holdout`](Self::holdout), but no group is divided, and so the shares are only as near
    /// as the groups allow.
    pub fn grouped_holdout<G: Ord, L: Ord>(
        groups: &[G],
        y: &[L],
        share: f64,
        seed: u64,
    ) -> Result<Self, Error> {
        Error::require_length("labels", y, groups.len())?;
        let test = || holdout::of_groups(rows_by_key(groups), &rows_by_key(y), share, seed);
        Self::holding_out(y.len(), share, test)
    }

    fn holding_out(
        rows: usize,
        share: f64,
        test: impl FnOnce() -> Vec<usize>,
    ) -> Result<Self, Error> {
        Error::require(
            0.0 < share && share < 1.0,
            "the share to hold out",
            share,
            "between 0 and 1",
        )?;
        let mut test = test();
        let too_few = "nothing can be held out: the share is below one row, or each row or group is the last of some class";
        Error::refuse([(test.is_empty(), too_few)])?;
        test.sort_unstable();
        Self::new([((0..rows).filter(|row| test.binary_search(row).is_err()).collect(), test)])
    }

    /// Each fold's training rows and test rows, in increasing order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Vec<usize>, Vec<usize>)> {
        (0..self.count()).map(|fold| self.get(fold))
    }

    pub(crate) fn get(&self, fold: usize) -> (Vec<usize>, Vec<usize>) {
        match &self.0 {
            FoldRows::Partition { fold_of, .. } => {
                (0..fold_of.len()).partition(|&row| fold_of[row] != fold)
            }
            FoldRows::Listed(folds) => folds[fold].clone().into(),
        }
    }

    /// Gives each fold its share of each stratum.
    pub(crate) fn from_strata(
        strata: &[Vec<usize>],
        rows: usize,
        count: usize,
        seed: u64,
    ) -> Result<Self, Error> {
        if !(2..=strata.iter().map(Vec::len).sum()).contains(&count) {
            return Err(Error::Folds("there must be at least two folds, and a row for each"));
        }
        Ok(Self::partition(stratify(strata, rows, count, seed), count, 0))
    }

    /// The stratified folds that calibration uses if the caller gives none.
    pub(crate) fn for_calibration(strata: &[Vec<usize>], rows: usize, seed: u64) -> Self {
        let fold_of = stratify(strata, rows, CALIBRATION_FOLDS, seed);
        Self::partition(fold_of, CALIBRATION_FOLDS, CALIBRATION_FOLDS)
    }

    /// One fold, which tests the same rows that it trains on.
    pub(crate) fn in_sample(rows: usize) -> Self {
        Self::partition(vec![0; rows], 1, usize::MAX)
    }

    fn partition(fold_of: Vec<usize>, count: usize, in_sample_below: usize) -> Self {
        Self(FoldRows::Partition { fold_of, count, in_sample_below })
    }

    pub(crate) fn in_sample_below(&self) -> usize {
        if let FoldRows::Partition { in_sample_below, .. } = self.0 { in_sample_below } else { 0 }
    }

    pub(crate) fn trains_on(&self, fold: usize, row: usize) -> bool {
        match &self.0 {
            FoldRows::Partition { fold_of, .. } => fold_of[row] != fold,
            FoldRows::Listed(folds) => folds[fold][0].binary_search(&row).is_ok(),
        }
    }

    pub(crate) fn tests(&self, fold: usize, row: usize) -> bool {
        match &self.0 {
            FoldRows::Partition { fold_of, .. } => fold_of[row] == fold,
            FoldRows::Listed(folds) => folds[fold][1].binary_search(&row).is_ok(),
        }
    }

    pub(crate) fn count(&self) -> usize {
        match &self.0 {
            FoldRows::Partition { count, .. } => *count,
            FoldRows::Listed(folds) => folds.len(),
        }
    }

    pub(crate) fn check(&self, rows: usize) -> Result<(), Error> {
        let fits = match &self.0 {
            FoldRows::Partition { fold_of, .. } => fold_of.len() == rows,
            FoldRows::Listed(folds) => folds.iter().flatten().flatten().all(|&row| row < rows),
        };
        if fits { Ok(()) } else { Err(Error::Folds("they are for another number of rows")) }
    }
}

/// The rows of each distinct key, in the keys' order.
fn rows_by_key<K: Ord>(keys: &[K]) -> Vec<Vec<usize>> {
    let mut rows: BTreeMap<&K, Vec<usize>> = BTreeMap::new();
    keys.iter().enumerate().for_each(|(row, key)| rows.entry(key).or_default().push(row));
    rows.into_values().collect()
}

/// Each row's fold. Every stratum is shuffled, and the rows then go to the folds in rotation.
fn stratify(strata: &[Vec<usize>], rows: usize, count: usize, seed: u64) -> Vec<usize> {
    let (mut fold_of, mut random) = (vec![0; rows], fastrand::Rng::with_seed(seed));
    let shuffled = strata.iter().cloned().flat_map(|mut stratum| {
        random.shuffle(&mut stratum);
        stratum
    });
    shuffled.enumerate().for_each(|(turn, row)| fold_of[row] = turn % count);
    fold_of
}

/// Each row's fold, with no group divided. From the largest group down, each goes to the fold that
/// has the least of its classes so far. A tie goes to the fold with the fewest rows.
fn assign_groups(
    mut groups: Vec<Vec<usize>>,
    classes: &[Vec<usize>],
    count: usize,
    seed: u64,
) -> Vec<usize> {
    let class_of = class_of_each_row(classes);
    fastrand::Rng::with_seed(seed).shuffle(&mut groups);
    groups.sort_by_key(|rows| Reverse(rows.len()));

    let (mut fold_of, mut sizes) = (vec![0; class_of.len()], vec![0; count]);
    let mut counts: HashMap<(usize, usize), f64> = HashMap::new();
    for rows in groups {
        // What the group would add to the sum of squares of the classes' shares in a fold.
        let overlap = |fold: usize| {
            let term = |class: usize| {
                counts.get(&(fold, class)).unwrap_or(&0.0) / (classes[class].len() as f64).powi(2)
            };
            rows.iter().map(|&row| term(class_of[row])).sum::<f64>()
        };
        let loads = (0..count).map(|fold| (overlap(fold), sizes[fold], fold));
        let lightest = loads.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let fold = lightest.map_or(0, |(_, _, fold)| fold);
        sizes[fold] += rows.len();
        for row in rows {
            *counts.entry((fold, class_of[row])).or_default() += 1.0;
            fold_of[row] = fold;
        }
    }
    fold_of
}
