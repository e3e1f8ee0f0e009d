//! Permutation importance (Breiman, 2001): how much a score suffers when one column is shuffled.

use std::ops::Range;

use widemargin_core::{AsFeatures, Csr, Features, memory};

use super::mean::{plain_mean, spread};
use crate::Error;

/// Each column takes several predictions of all rows, so far more than this would take days.
const MAX_VARYING_COLUMNS: usize = 10_000;

/// How much worse a model does without one column. See [`permutation_importance`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Importance {
    column: usize,
    mean: f64,
    spread: f64,
}

impl Importance {
    /// The column's position among the [schema's](crate::Schema::columns), or else among the features.
    pub fn column(&self) -> usize {
        self.column
    }

    /// How far the score falls when the column is shuffled, on average.
    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// The standard deviation of that fall over the shuffles.
    pub fn spread(&self) -> f64 {
        self.spread
    }
}

/// Ranks the columns of `x`, the most important first, by shuffling each of them `repeats` times.
///
/// `score` judges a model on the rows that it is given, and must be higher where the model does
/// better. The features of a table's text column are shuffled together. At most 10,000 columns may
/// vary between rows. The others have no importance, and are listed only if there are at most 10,000 in all.
///
/// ```
/// use widemargin::{Classifier, Evaluation, Metric, permutation_importance};
///
/// let model = Classifier::from_hyperplane(&[0.0, 1.0], -9.5, [false, true])?;
/// let x: Vec<[f64; 2]> = (0..20).map(|i| [f64::from(i % 3), f64::from(i)]).collect();
/// let y = model.predict(&x)?;
/// let ranking = permutation_importance(&x, 5, 0, |x| {
///     Ok(Evaluation::of_classifier(&model, &x, &y)?.score(Metric::Accuracy).unwrap_or(0.0))
/// })?;
/// assert!(ranking[0].column() == 1 && ranking[0].mean() > 0.2 && ranking[1].mean() == 0.0);
/// # Ok::<(), widemargin::Error>(())
/// ```
pub fn permutation_importance(
    x: &(impl AsFeatures + ?Sized),
    repeats: usize,
    seed: u64,
    mut score: impl FnMut(Features<'_>) -> Result<f64, Error>,
) -> Result<Vec<Importance>, Error> {
    let x = x.as_features()?;
    Error::require(repeats > 0, "the number of repeats", 0.0, "positive")?;
    let columns = Importance::varying_columns(x)?;
    memory::probe(3 * Csr::bytes(x.iter()))?;
    let (baseline, rows) = (score(x)?, Csr::copy((0..x.rows()).map(|i| x.row(i))));
    let (mut random, mut order) = (fastrand::Rng::with_seed(seed), Vec::from_iter(0..x.rows()));
    let width = x.schema().map_or(x.columns(), |schema| schema.columns().len());
    let listed = 0..if width <= MAX_VARYING_COLUMNS { width } else { 0 };
    let constant = listed.filter(|j| columns.binary_search_by_key(j, |it| it.0).is_err());
    let mut ranking =
        Vec::from_iter(constant.map(|column| Importance { column, mean: 0.0, spread: 0.0 }));
    for (column, features) in columns {
        let fall = |_| {
            random.shuffle(&mut order);
            let shuffled = with_features_from(&rows, &features, &order);
            let view = shuffled.view(x.columns());
            let view = x.index_base().map_or(view, |base| view.indexed_from(base));
            Ok(Some(baseline - score(x.schema().map_or(view, |it| view.described_by(it)))?))
        };
        let falls: Vec<_> = (0..repeats).map(fall).collect::<Result<_, Error>>()?;
        let mean = plain_mean(falls.iter().copied()).unwrap_or(0.0);
        let spread = spread(falls.into_iter(), mean).unwrap_or(0.0);
        ranking.push(Importance { column, mean, spread });
    }
    ranking.sort_by(|a, b| b.mean.total_cmp(&a.mean).then(a.column.cmp(&b.column)));
    Ok(ranking)
}

impl Importance {
    /// The position and the features of each column that differs between rows.
    #[doc(hidden)]
    pub fn varying_columns(x: Features<'_>) -> Result<Vec<(usize, Range<usize>)>, Error> {
        let scaling = crate::Scaling::new(crate::Scale::MinMax, &x, None)?;
        let varying: Vec<usize> =
            scaling.iter().flat_map(|it| it.columns()).map(|it| it.0).collect();
        let columns: Vec<_> = match x.schema() {
            None => varying.iter().map(|&j| (j, j..j + 1)).collect(),
            Some(schema) => {
                let varies = |j| varying.binary_search(&j).is_ok();
                schema.feature_ranges().enumerate().filter(|it| it.1.clone().any(varies)).collect()
            }
        };
        let too_many = "permutation importance is limited to 10,000 columns that vary";
        Error::refuse([(columns.len() > MAX_VARYING_COLUMNS, too_many)]).map(|()| columns)
    }
}

/// A copy in which row `i` has these features from row `order[i]`.
fn with_features_from(rows: &Csr, features: &Range<usize>, order: &[usize]) -> Csr {
    Csr::from_rows(order.iter().enumerate().map(|(i, &other)| {
        (rows.row(i).filter(|(j, _)| *j < features.start))
            .chain(rows.row(other).filter(|(j, _)| features.contains(j)))
            .chain(rows.row(i).filter(|(j, _)| *j >= features.end))
    }))
}
