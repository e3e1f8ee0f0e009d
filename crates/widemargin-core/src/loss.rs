//! The loss functions of a classifier, which the solvers and the models share.

/// The penalty for a row whose margin `y·f(x)` is less than 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Loss {
    /// `max(0, 1 − y·f(x))`
    #[default]
    Hinge,
    /// `max(0, 1 − y·f(x))²`
    SquaredHinge,
}

impl Loss {
    /// A stable name for scripts and files: `hinge` or `squared_hinge`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hinge => "hinge",
            Self::SquaredHinge => "squared_hinge",
        }
    }

    /// The loss of a row with this `y·f(x)`.
    pub fn value(self, margin: f64) -> f64 {
        self.of_shortfall(1.0 - margin)
    }

    /// The loss of a row with this `1 − y·f(x)`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn of_shortfall(self, shortfall: f64) -> f64 {
        let slack = if shortfall < 0.0 { 0.0 } else { shortfall };
        match self {
            Self::Hinge => slack,
            Self::SquaredHinge => slack * slack,
        }
    }

    /// The constant `f` that minimises the loss, given the weighted mean of the ±1 labels.
    #[doc(hidden)]
    pub fn best_constant(self, mean_label: f64) -> f64 {
        match self {
            Self::Hinge => f64::from(mean_label > 0.0) - f64::from(mean_label < 0.0),
            Self::SquaredHinge => mean_label,
        }
    }
}
