//! The losses and the penalties, which the solvers and the models share.

/// The cost of a row whose margin `y·f(x)` is less than 1 or, in a regression, whose error exceeds ε.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Loss {
    /// `max(0, 1 − y·f(x))`, or the ε-insensitive loss `max(0, |y − f(x)| − ε)`.
    #[default]
    Hinge,
    /// The square of that.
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

    /// The derivative of [`of_shortfall`](Self::of_shortfall), taken as 0 at the corner.
    #[doc(hidden)]
    pub fn slope(self, shortfall: f64) -> f64 {
        match self {
            Self::Hinge => f64::from(shortfall > 0.0),
            Self::SquaredHinge => 2.0 * shortfall.max(0.0),
        }
    }

    /// The constant `f` that minimises a regression's loss, found by bisection.
    #[doc(hidden)]
    pub fn best_level(self, targets: &[f64], weights: &[f64], epsilon: f64) -> f64 {
        let pull = |error: f64| self.slope(error - epsilon) - self.slope(-error - epsilon);
        let ends =
            [f64::min, f64::max].map(|end| targets.iter().copied().reduce(end).unwrap_or(0.0));
        let halve = |[low, high]: [f64; 2], _| {
            let middle = low.midpoint(high);
            let total: f64 = targets.iter().zip(weights).map(|(y, c)| c * pull(y - middle)).sum();
            if total > 0.0 { [middle, high] } else { [low, middle] }
        };
        (0..64).fold(ends, halve)[1]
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

/// The term of a linear machine's objective that keeps `w` small.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Penalty {
    /// `½‖w‖²`
    #[default]
    L2,
    /// `‖w‖₁`, which makes many weights exactly zero. It is for a classifier with the squared hinge.
    L1,
}

impl Penalty {
    /// A stable name for scripts and files: `l2` or `l1`.
    pub fn name(self) -> &'static str {
        match self {
            Self::L2 => "l2",
            Self::L1 => "l1",
        }
    }
}
