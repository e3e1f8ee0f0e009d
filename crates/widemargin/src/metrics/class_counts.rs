//! The metrics that follow from how often each class occurs, is predicted, and is predicted rightly.

use super::Metric;
use super::mean::{plain_mean, ratio};

/// The total weight of the rows that are in a class, that are predicted to be, and that are both.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClassCounts {
    pub actual: f64,
    pub predicted: f64,
    pub correct: f64,
}

impl ClassCounts {
    pub fn precision(&self) -> Option<f64> {
        ratio(self.correct, self.predicted)
    }

    pub fn recall(&self) -> Option<f64> {
        ratio(self.correct, self.actual)
    }

    pub fn f1(&self) -> Option<f64> {
        ratio(2.0 * self.correct, self.actual + self.predicted)
    }

    /// `None` if the metric is undefined, or does not come from counts.
    pub(super) fn score(counts: &[Self], metric: Metric, positive: Option<usize>) -> Option<f64> {
        match metric {
            Metric::BalancedAccuracy => plain_mean(counts.iter().map(Self::recall)),
            Metric::MacroF1 => plain_mean(counts.iter().map(Self::f1)),
            Metric::BinaryF1 => counts.get(positive?)?.f1(),
            Metric::Matthews => matthews(counts),
            _ => None,
        }
    }

    /// The score of all folds' rows together, if some fold lacks a class. That fold's own score
    /// would not count the errors that involve the class.
    pub(crate) fn pooled(
        folds: &[&[Self]],
        metric: Metric,
        positive: Option<usize>,
    ) -> Option<f64> {
        folds.iter().copied().flatten().find(|class| class.actual == 0.0)?;
        let mut sums = vec![Self::default(); folds.iter().map(|fold| fold.len()).max()?];
        for (k, class) in folds.iter().flat_map(|fold| fold.iter().enumerate()) {
            sums[k].actual += class.actual;
            sums[k].predicted += class.predicted;
            sums[k].correct += class.correct;
        }
        Self::score(&sums, metric, positive)
    }
}

/// Gorodkin's form for any number of classes: the correlation of the two one-hot encodings.
fn matthews(counts: &[ClassCounts]) -> Option<f64> {
    let total = Some(counts.iter().map(|it| it.actual).sum::<f64>()).filter(|&sum| sum > 0.0)?;
    // Each side is divided by its own total, so that a single class has a variance of exactly zero.
    let all_predicted: f64 = counts.iter().map(|it| it.predicted).sum();
    let [mut covariance, mut actual_variance, mut predicted_variance] = [0.0; 3];
    for class in counts {
        let (actual, predicted) = (class.actual / total, class.predicted / all_predicted);
        covariance += class.correct / total - actual * predicted;
        actual_variance += actual * (1.0 - actual);
        predicted_variance += predicted * (1.0 - predicted);
    }
    Some(ratio(covariance, (actual_variance * predicted_variance).sqrt()).unwrap_or(0.0))
}
