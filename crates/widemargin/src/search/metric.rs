//! Scores for held-out rows. A row of weight `k` counts as `k` copies.

/// How a search judges predictions.
///
/// Where one fold's test rows leave it undefined, that fold is left out of every cell's mean. Where they
/// lack a class, balanced accuracy and macro F1 are taken over all folds' rows together, in place of a mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Metric {
    /// The share of rows that get their own class.
    Accuracy,
    /// The mean of that share within each class that occurs.
    BalancedAccuracy,
    /// The mean F1 of the classes that occur or are predicted.
    MacroF1,
    /// The chance that a row of a class has a higher [score](crate::Classifier::scores) for it than a row of any
    /// other, in the mean over the classes that occur. It needs two of them.
    RocAuc,
    /// A regression's root mean squared error. Only here is less better.
    Rmse,
    /// The share of the targets' variance that a regression explains. It needs them to vary.
    R2,
}

impl Metric {
    /// A stable name for scripts: `accuracy`, `balanced_accuracy`, `macro_f1`, `roc_auc`, `rmse` or `r2`.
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

    pub(super) fn is_for_regression(self) -> bool {
        matches!(self, Self::Rmse | Self::R2)
    }

    /// How many figures it takes of each row: a score for each class, or else the one prediction.
    pub(super) fn figures_per_row(self, classes: usize) -> usize {
        if self == Self::RocAuc { classes } else { 1 }
    }

    /// Empty unless the metric is a mean over the classes' tallies.
    pub(super) fn tallies(
        self,
        rows: &[(f64, f64)],
        figures: &[f64],
        classes: usize,
    ) -> Vec<Tally> {
        if !matches!(self, Self::BalancedAccuracy | Self::MacroF1) {
            return Vec::new();
        }
        let mut tallies = vec![Tally::default(); classes];
        for (&(y, weight), &f) in rows.iter().zip(figures) {
            tallies[y as usize].actual += weight;
            tallies[f as usize].predicted += weight;
            tallies[y as usize].right += if y == f { weight } else { 0.0 };
        }
        tallies
    }

    fn of_tallies(self, tallies: &[Tally]) -> Option<f64> {
        macro_mean(tallies.iter().map(|class| match self {
            Self::MacroF1 => share(2.0 * class.right, class.actual + class.predicted),
            _ => share(class.right, class.actual),
        }))
    }

    /// The score of all folds' rows together, if some fold lacks a class and so would be spared its errors.
    pub(super) fn pooled<'a>(
        self,
        folds: impl Iterator<Item = &'a [Tally]> + Clone,
    ) -> Option<f64> {
        folds.clone().flatten().find(|class| class.actual == 0.0)?;
        let mut sums = vec![Tally::default(); folds.clone().map(<[_]>::len).max()?];
        for (k, class) in folds.flat_map(|fold| fold.iter().enumerate()) {
            sums[k].actual += class.actual;
            sums[k].predicted += class.predicted;
            sums[k].right += class.right;
        }
        self.of_tallies(&sums)
    }

    /// `rows` has each one's target or class number, and its weight.
    pub(super) fn score(self, rows: &[(f64, f64)], figures: &[f64], classes: usize) -> Option<f64> {
        let pairs = || rows.iter().zip(figures).map(|(&(y, weight), &f)| (y, f, weight));
        let squared_error = || mean(pairs().map(|(y, f, weight)| ((y - f).powi(2), weight)));
        match self {
            Self::Accuracy => mean(pairs().map(|(y, f, weight)| (f64::from(y == f), weight))),
            Self::BalancedAccuracy | Self::MacroF1 => {
                self.of_tallies(&self.tallies(rows, figures, classes))
            }
            Self::RocAuc => macro_mean((0..classes).map(|class| {
                let scores = figures.iter().skip(class).step_by(classes);
                area_under_curve(
                    rows.iter()
                        .zip(scores)
                        .map(|(&(y, weight), &score)| (score, y == class as f64, weight))
                        .collect(),
                )
            })),
            Self::Rmse => squared_error().map(f64::sqrt),
            Self::R2 => {
                // Measuring from one of them makes the variance of equal targets exactly zero.
                let origin = rows.iter().find(|(_, weight)| *weight > 0.0)?.0;
                let centre = mean(rows.iter().map(|&(y, weight)| (y - origin, weight)))?;
                let variance =
                    mean(rows.iter().map(|&(y, weight)| ((y - origin - centre).powi(2), weight)))?;
                Some(1.0 - share(squared_error()?, variance)?)
            }
        }
    }
}

fn share(part: f64, whole: f64) -> Option<f64> {
    (whole > 0.0).then(|| part / whole)
}

/// Of `(value, weight)`.
pub(super) fn mean(terms: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    let counted = terms.filter(|&(_, weight)| weight > 0.0);
    let (sum, total) = counted
        .fold((0.0, 0.0), |(sum, total), (value, weight)| (sum + weight * value, total + weight));
    share(sum, total)
}

fn macro_mean(by_class: impl Iterator<Item = Option<f64>>) -> Option<f64> {
    mean(by_class.flatten().map(|value| (value, 1.0)))
}

/// The weight of the rows that have a class, that get it, and that do both.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    actual: f64,
    predicted: f64,
    right: f64,
}

/// From `(score, is positive, weight)`. A tie counts as half.
fn area_under_curve(mut rows: Vec<(f64, bool, f64)>) -> Option<f64> {
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let [mut area, mut negatives, mut positives] = [0.0; 3];
    for tied in rows.chunk_by(|a, b| a.0 == b.0) {
        let [negative, positive] = [false, true]
            .map(|side| tied.iter().filter(|row| row.1 == side).map(|row| row.2).sum::<f64>());
        area += positive * (negatives + negative / 2.0);
        (negatives, positives) = (negatives + negative, positives + positive);
    }
    share(area, negatives * positives)
}
