//! The names of the metrics, and what each needs.

/// A way to judge predictions, in a [search](crate::Grid::metric) or an
/// [`Evaluation`](crate::Evaluation).
///
/// If the metric is undefined on one fold's test rows, that fold is left out of every cell's mean.
/// If a fold's test rows lack a class, balanced accuracy, F1 and Matthews' correlation are computed
/// once over the rows of all folds, in place of a mean.
///
/// Of two classes the greater is the *positive* one, unless you
/// [name the other](crate::Grid::positive_class).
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
    /// A regression's root mean squared error. Lower is better.
    Rmse,
    /// The share of the targets' variance that a regression explains. They must not all be equal.
    R2,
    /// The F1 of the positive class, for two classes only.
    BinaryF1,
    /// Matthews' correlation between the true and the predicted classes, from −1 to 1. It is 0 if
    /// either has only one class.
    Matthews,
    /// The precision at each row of the positive class, in order of their scores, averaged over
    /// those rows. With more than two classes, the mean of that over the classes that occur.
    AveragePrecision,
    /// The mean of −ln p, where p is the probability of a row's true class. Lower is better. It
    /// needs a calibrated model, so a search cannot use it.
    LogLoss,
    /// A regression's mean absolute error. Lower is better.
    Mae,
}

impl Metric {
    /// A stable name: `accuracy`, `balanced_accuracy`, `macro_f1`, `roc_auc`, `rmse`, `r2`,
    /// `binary_f1`, `matthews`, `average_precision`, `log_loss` or `mae`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Accuracy => "accuracy",
            Self::BalancedAccuracy => "balanced_accuracy",
            Self::MacroF1 => "macro_f1",
            Self::RocAuc => "roc_auc",
            Self::Rmse => "rmse",
            Self::R2 => "r2",
            Self::BinaryF1 => "binary_f1",
            Self::Matthews => "matthews",
            Self::AveragePrecision => "average_precision",
            Self::LogLoss => "log_loss",
            Self::Mae => "mae",
        }
    }

    /// Whether a higher score is a better one.
    pub fn is_maximised(self) -> bool {
        !matches!(self, Self::Rmse | Self::LogLoss | Self::Mae)
    }

    /// The score, negated if lower is better.
    #[doc(hidden)]
    pub fn merit(self, score: f64) -> f64 {
        if self.is_maximised() { score } else { -score }
    }

    #[doc(hidden)]
    pub fn is_for_regression(self) -> bool {
        matches!(self, Self::Rmse | Self::R2 | Self::Mae)
    }

    /// Whether it needs more of a classifier than its predicted classes.
    #[doc(hidden)]
    pub fn needs_scores(self) -> bool {
        matches!(self, Self::RocAuc | Self::AveragePrecision | Self::LogLoss)
    }

    /// Whether it depends on which of two classes is the positive one.
    #[doc(hidden)]
    pub fn has_positive(self) -> bool {
        matches!(self, Self::BinaryF1 | Self::AveragePrecision)
    }

    /// Whether it is computed from each class's counts.
    pub(crate) fn uses_counts(self) -> bool {
        matches!(self, Self::BalancedAccuracy | Self::MacroF1 | Self::BinaryF1 | Self::Matthews)
    }
}
