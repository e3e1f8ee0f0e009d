//! Predictions beside the truth. A row of weight `k` counts as `k` copies.

use std::collections::BTreeSet;

use widemargin_core::{AsFeatures, memory};

use super::mean::{mean, plain_mean, ratio};
use super::ranking::Ranking;
use super::{ClassCounts, Metric};
use crate::{Classifier, Detector, Error, Regressor};

/// A model's predictions for some rows beside their true labels, from which any [`Metric`] follows.
///
/// Classes are numbered in sorted order, among the model's and any others that the labels have. Those
/// others have no scores, so ROC AUC and average precision are about the model's classes alone.
///
/// ```
/// use widemargin::{Classifier, Evaluation, Metric};
///
/// let model = Classifier::from_hyperplane(&[1.0], 0.0, ["no", "yes"])?;
/// let x = [[-2.0], [1.0], [2.0], [3.0]];
/// let test = Evaluation::of_classifier(&model, &x, &["no", "no", "yes", "yes"])?;
/// assert_eq!((test.score(Metric::Accuracy), test.score(Metric::RocAuc)), (Some(0.75), Some(1.0)));
/// assert_eq!(test.confusion(), [[1, 1], [0, 2]]);
/// # Ok::<(), widemargin::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Evaluation {
    /// Each row's target or class number, and its weight.
    pub(crate) truth: Vec<(f64, f64)>,
    pub(crate) predicted: Vec<f64>,
    /// 0 in a regression.
    pub(crate) classes: usize,
    /// The classes that the model knows, in its own order.
    pub(crate) known: Vec<usize>,
    /// Row after row, a score for each known class. It is empty if they were not computed.
    pub(crate) scores: Vec<f64>,
    /// The probability of each row's true class, if the model gives one for every row.
    pub(crate) likelihoods: Vec<f64>,
    pub(crate) positive: Option<usize>,
    /// Whether means over the classes include those that the model does not know. In a search they
    /// do, since the final model will know them.
    pub(crate) ranks_unknown: bool,
}

impl Evaluation {
    /// Predicts the rows of `x`, whose true classes are `y`.
    pub fn of_classifier<L: Ord + Clone>(
        model: &Classifier<L>,
        x: &(impl AsFeatures + ?Sized),
        y: &[L],
    ) -> Result<Self, Error> {
        Error::require_length("labels", y, x.as_features()?.rows())?;
        let (scores, width) = (model.scores(x)?, model.classes().len());
        let predicted = scores.chunks(width).filter_map(|row| model.class_of(row));
        let mut evaluation = Self::of_labels(model.classes(), y, predicted)?;
        if model.has_probabilities() {
            let probabilities = model.probabilities(x)?;
            let own =
                |(row, y): (&[f64], _)| Some(row[model.classes().iter().position(|it| it == y)?]);
            let likelihoods = probabilities.chunks(width).zip(y).map(own);
            evaluation.likelihoods = Option::from_iter(likelihoods).unwrap_or_default();
        }
        Ok(Self { scores, ..evaluation })
    }

    /// Predicts the rows of `x`, whose true targets are `y`.
    pub fn of_regressor(
        model: &Regressor,
        x: &(impl AsFeatures + ?Sized),
        y: &[f64],
    ) -> Result<Self, Error> {
        Error::require_length("targets", y, x.as_features()?.rows())?;
        Self::of_targets(y, model.predict(x)?)
    }

    /// Judges a one-class model as a classifier of inliers, class 0, and outliers, the positive class 1.
    pub fn of_detector(
        model: &Detector,
        x: &(impl AsFeatures + ?Sized),
        is_outlier: &[bool],
    ) -> Result<Self, Error> {
        Error::require_length("labels", is_outlier, x.as_features()?.rows())?;
        Self::of_detector_as(model, x, [&false, &true], is_outlier)
    }

    /// The same, where inliers and outliers have these two labels.
    #[doc(hidden)]
    pub fn of_detector_as<L: Ord + Clone>(
        model: &Detector,
        x: &(impl AsFeatures + ?Sized),
        labels: [&L; 2],
        y: &[L],
    ) -> Result<Self, Error> {
        let values = model.decision_values(x)?;
        let predicted = values.iter().map(|&f| labels[usize::from(!model.is_inlier(f))]);
        let evaluation = Self::of_labels(&labels.map(L::clone), y, predicted)?;
        memory::probe(2 * size_of_val(&values[..]))?;
        Ok(Self { scores: values.iter().flat_map(|&f| [f, -f]).collect(), ..evaluation })
    }

    /// Without scores, which some metrics need. Each predicted label must be a `known` one.
    #[doc(hidden)]
    pub fn of_labels<'a, L: Ord>(
        known: &'a [L],
        y: &'a [L],
        predicted: impl Iterator<Item = &'a L>,
    ) -> Result<Self, Error> {
        let mut classes = BTreeSet::new();
        classes.extend(known.iter().chain(y));
        let classes = Vec::from_iter(classes);
        let number = |label: &L| classes.partition_point(|&class| class < label);
        let known: Vec<usize> = known.iter().map(number).collect();
        let mut numbers = memory::with_capacity(y.len())?;
        numbers.extend(predicted.map(|label| number(label) as f64));
        Ok(Self {
            truth: memory::collect(y.iter().map(|label| (number(label) as f64, 1.0)))?,
            predicted: numbers,
            classes: classes.len(),
            positive: known.iter().copied().max().filter(|_| known.len() == 2),
            known,
            ..Self::default()
        })
    }

    #[doc(hidden)]
    pub fn of_targets(y: &[f64], predicted: Vec<f64>) -> Result<Self, Error> {
        let truth = memory::collect(y.iter().map(|&y| (y, 1.0)))?;
        Ok(Self { truth, predicted, ..Self::default() })
    }

    /// Makes this class the positive one, for binary F1 and average precision.
    #[must_use]
    pub fn with_positive(self, class: usize) -> Self {
        Self { positive: Some(class), ..self }
    }

    /// The metric's value, unless it is undefined on these rows or does not apply to the model.
    pub fn score(&self, metric: Metric) -> Option<f64> {
        if metric.is_for_regression() != (self.classes == 0) {
            return None;
        }
        let each_class = |area: fn(&Ranking) -> Option<f64>| {
            plain_mean(self.ranked_classes().into_iter().map(|class| area(&self.ranking(class)?)))
        };
        match (metric, self.positive) {
            (Metric::Accuracy, _) => self.mean_of(|y, f| f64::from(y == f)),
            (
                Metric::BalancedAccuracy | Metric::MacroF1 | Metric::BinaryF1 | Metric::Matthews,
                _,
            ) => ClassCounts::score(&self.class_counts(), metric, self.positive),
            (Metric::RocAuc, _) => each_class(Ranking::roc_auc),
            (Metric::AveragePrecision, Some(class)) => self.ranking(class)?.average_precision(),
            (Metric::AveragePrecision, None) => each_class(Ranking::average_precision),
            (Metric::LogLoss, _) => {
                mean(self.likelihoods.iter().zip(&self.truth).map(|(p, truth)| (-p.ln(), truth.1)))
            }
            (Metric::Rmse, _) => self.mean_squared_error().map(f64::sqrt),
            (Metric::Mae, _) => self.mean_of(|y, f| (y - f).abs()),
            (Metric::R2, _) => {
                let [variance, ..] = self.second_moments()?;
                Some(1.0 - ratio(self.mean_squared_error()?, variance)?)
            }
        }
    }

    /// How many rows there are of each true class (the outer index) and each predicted class.
    pub fn confusion(&self) -> Vec<Vec<usize>> {
        let mut counts = vec![vec![0; self.classes]; self.classes];
        self.class_rows().for_each(|(y, f, _)| counts[y][f] += 1);
        counts
    }

    /// The false and the true positive rate of a class, from (0, 0) to (1, 1) as the threshold on
    /// its score falls. `None` unless some rows are in the class and some are not.
    pub fn roc_curve(&self, class: usize) -> Option<Vec<(f64, f64)>> {
        self.ranking(class)?.roc_curve()
    }

    /// The recall and the precision of a class, from (0, 1) on as the threshold on its score falls.
    /// `None` if no row is in the class.
    pub fn precision_recall_curve(&self, class: usize) -> Option<Vec<(f64, f64)>> {
        self.ranking(class)?.precision_recall_curve()
    }

    /// A class that the model does not know has the same score in every row.
    fn ranking(&self, class: usize) -> Option<Ranking> {
        let column = self.known.iter().position(|&known| known == class);
        let score = |scores: &[f64]| column.map_or(0.0, |column| scores[column]);
        let row = |(&(y, weight), scores)| (score(scores), y == class as f64, weight);
        let rows = || self.truth.iter().zip(self.scores.chunks(self.known.len())).map(row);
        (!self.scores.is_empty()).then(|| Ranking::new(rows().collect()))
    }

    /// Each row's true class, predicted class and weight. A regression has none.
    fn class_rows(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let rows = self.truth.iter().zip(&self.predicted).filter(|_| self.classes > 0);
        rows.map(|(&(y, weight), &f)| (y as usize, f as usize, weight))
    }

    /// The mean of a function of each row's truth and prediction.
    fn mean_of(&self, term: impl Fn(f64, f64) -> f64) -> Option<f64> {
        mean(self.truth.iter().zip(&self.predicted).map(|(&(y, weight), &f)| (term(y, f), weight)))
    }

    /// The variance of the targets, that of the predictions, and their covariance.
    fn second_moments(&self) -> Option<[f64; 3]> {
        // Measuring from one of the rows makes the variance of equal values exactly zero.
        let first = self.truth.iter().position(|&(_, weight)| weight > 0.0)?;
        let (y0, f0) = (self.truth[first].0, self.predicted[first]);
        let (y_mean, f_mean) = (self.mean_of(|y, _| y - y0)?, self.mean_of(|_, f| f - f0)?);
        let (dy, df) = (|y: f64| y - y0 - y_mean, |f: f64| f - f0 - f_mean);
        Some([
            self.mean_of(|y, _| dy(y).powi(2))?,
            self.mean_of(|_, f| df(f).powi(2))?,
            self.mean_of(|y, f| dy(y) * df(f))?,
        ])
    }
}

/// What the front ends need beyond the metrics.
#[doc(hidden)]
impl Evaluation {
    /// Each row's predicted target or class number.
    pub fn predicted(&self) -> &[f64] {
        &self.predicted
    }

    /// The classes that the model knows, and a score for each of them, row after row.
    pub fn class_scores(&self) -> (&[usize], &[f64]) {
        (&self.known, &self.scores)
    }

    pub fn positive(&self) -> Option<usize> {
        self.positive
    }

    /// The classes over which the area under a curve is averaged.
    pub fn ranked_classes(&self) -> Vec<usize> {
        match self.positive {
            _ if self.ranks_unknown => (0..self.classes).collect(),
            Some(class) if self.known.len() == 2 => vec![class],
            _ => self.known.clone(),
        }
    }

    pub fn class_counts(&self) -> Vec<ClassCounts> {
        let mut counts = vec![ClassCounts::default(); self.classes];
        for (y, f, weight) in self.class_rows() {
            counts[y].actual += weight;
            counts[f].predicted += weight;
            counts[y].correct += if y == f { weight } else { 0.0 };
        }
        counts
    }

    /// The ROC AUC and the average precision of one class against the rest.
    pub fn areas(&self, class: usize) -> [Option<f64>; 2] {
        self.ranking(class).map_or([None; 2], |it| [it.roc_auc(), it.average_precision()])
    }

    pub fn mean_squared_error(&self) -> Option<f64> {
        self.mean_of(|y, f| (y - f).powi(2))
    }

    /// It is NaN if the targets or the predictions are constant.
    pub fn squared_correlation(&self) -> Option<f64> {
        let [y_variance, f_variance, covariance] = self.second_moments()?;
        Some((covariance / y_variance) * (covariance / f_variance))
    }
}
