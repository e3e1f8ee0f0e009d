//! The metrics that score predictions. A row of weight `k` counts as `k` copies.

/// A row's target or class number, and its weight.
type Truth = (f64, f64);

/// How a search judges predictions.
///
/// If the metric is undefined on one fold's test rows, that fold is left out of every cell's mean.
/// If a fold's test rows lack a class, balanced accuracy and macro F1 are computed once over the
/// rows of all folds, in place of a mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Metric {
    /// The share of rows whose class is predicted correctly.
    Accuracy,
    /// The accuracy within each class, averaged over the classes that occur.
    BalancedAccuracy,
    /// The mean F1 of the classes that occur or are predicted.
    MacroF1,
    /// The chance that a row of a class has a higher [score](crate::Classifier::scores) for it than
    /// a row of another class, averaged over the classes that occur. At least two must occur.
    RocAuc,
    /// A regression's root mean squared error. This is the only metric for which lower is better.
    Rmse,
    /// The share of the targets' variance that a regression explains. They must not all be equal.
    R2,
}

impl Metric {
    /// A stable name: `accuracy`, `balanced_accuracy`, `macro_f1`, `roc_auc`, `rmse` or `r2`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Accuracy => "accuracy",
            Self::BalancedAccuracy => "balanced_accuracy",
            Self::MacroF1 => "macro_f1",
            Self::RocAuc => "roc_auc",
            Self::Rmse => "rmse",
            Self::R2 => "r2",
        }
    }

    /// Whether a higher score is a better one.
    pub fn is_maximised(self) -> bool {
        self != Self::Rmse
    }

    /// Each class's counts, if the metric is computed from them, and otherwise nothing.
    pub(super) fn class_counts(
        self,
        rows: &[Truth],
        predictions: &[f64],
        classes: usize,
    ) -> Vec<ClassCounts> {
        if !matches!(self, Self::BalancedAccuracy | Self::MacroF1) {
            return Vec::new();
        }
        let mut counts = vec![ClassCounts::default(); classes];
        for (&(y, weight), &f) in rows.iter().zip(predictions) {
            counts[y as usize].actual += weight;
            counts[f as usize].predicted += weight;
            counts[y as usize].correct += if y == f { weight } else { 0.0 };
        }
        counts
    }

    fn of_counts(self, counts: &[ClassCounts]) -> Option<f64> {
        plain_mean(counts.iter().map(|class| match self {
            Self::MacroF1 => ratio(2.0 * class.correct, class.actual + class.predicted),
            _ => ratio(class.correct, class.actual),
        }))
    }

    /// The score of all folds' rows together, if some fold lacks a class. That fold's own score
    /// would not count the errors that involve the class.
    pub(super) fn pooled(self, folds: &[&[ClassCounts]]) -> Option<f64> {
        folds.iter().copied().flatten().find(|class| class.actual == 0.0)?;
        let mut sums = vec![ClassCounts::default(); folds.iter().map(|fold| fold.len()).max()?];
        for (k, class) in folds.iter().flat_map(|fold| fold.iter().enumerate()) {
            sums[k].actual += class.actual;
            sums[k].predicted += class.predicted;
            sums[k].correct += class.correct;
        }
        self.of_counts(&sums)
    }

    /// `None` if the metric is undefined on these rows.
    pub(super) fn score(self, rows: &[Truth], predictions: &[f64], classes: usize) -> Option<f64> {
        let pairs = || rows.iter().zip(predictions).map(|(&(y, weight), &f)| (y, f, weight));
        let squared_error = || mean(pairs().map(|(y, f, weight)| ((y - f).powi(2), weight)));
        match self {
            Self::Accuracy => mean(pairs().map(|(y, f, weight)| (f64::from(y == f), weight))),
            Self::BalancedAccuracy | Self::MacroF1 => {
                self.of_counts(&self.class_counts(rows, predictions, classes))
            }
            Self::RocAuc => plain_mean((0..classes).map(|class| {
                let scores = predictions.iter().skip(class).step_by(classes);
                let row = |(&(y, weight), &score)| (score, y == class as f64, weight);
                area_under_curve(rows.iter().zip(scores).map(row).collect())
            })),
            Self::Rmse => squared_error().map(f64::sqrt),
            Self::R2 => {
                // Subtracting one of the targets makes the variance of equal targets exactly zero.
                let origin = rows.iter().find(|(_, weight)| *weight > 0.0)?.0;
                let centre = mean(rows.iter().map(|&(y, weight)| (y - origin, weight)))?;
                let variance =
                    mean(rows.iter().map(|&(y, weight)| ((y - origin - centre).powi(2), weight)))?;
                Some(1.0 - ratio(squared_error()?, variance)?)
            }
        }
    }
}

fn ratio(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

/// The weighted mean of `(value, weight)`, unless there is no weight.
fn mean(terms: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    let counted = terms.filter(|&(_, weight)| weight > 0.0);
    let (sum, total) = counted
        .fold((0.0, 0.0), |(sum, total), (value, weight)| (sum + weight * value, total + weight));
    ratio(sum, total)
}

/// The unweighted mean of the values that are present.
pub(super) fn plain_mean(values: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    mean(values.flatten().map(|value| (value, 1.0)))
}

/// The total weight of the rows that are in a class, that are predicted to be, and that are both.
#[derive(Clone, Copy, Default)]
pub(super) struct ClassCounts {
    actual: f64,
    predicted: f64,
    correct: f64,
}

/// The area under the ROC curve, from `(score, is positive, weight)`. A tie counts as half.
fn area_under_curve(mut rows: Vec<(f64, bool, f64)>) -> Option<f64> {
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let [mut area, mut negatives, mut positives] = [0.0; 3];
    for tied in rows.chunk_by(|a, b| a.0 == b.0) {
        let [negative, positive] = [false, true]
            .map(|side| tied.iter().filter(|row| row.1 == side).map(|row| row.2).sum::<f64>());
        area += positive * (negatives + negative / 2.0);
        (negatives, positives) = (negatives + negative, positives + positive);
    }
    ratio(area, negatives * positives)
}
