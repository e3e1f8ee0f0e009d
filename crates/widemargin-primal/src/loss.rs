//! Both losses are one family. With the shortfall `e = 1 − y·f(x)`,
//!
//! ```text
//! loss(e) = the greatest  βe − ½ softness·β²  over  0 ≤ β ≤ cap
//! ```
//!
//! where `β = α/C`. So each solver is written once, in terms of the softness and the cap.

/// What a row pays for falling short of its margin.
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

    #[inline(always)]
    pub(crate) fn of_shortfall(self, shortfall: f64) -> f64 {
        let slack = if shortfall < 0.0 { 0.0 } else { shortfall };
        match self {
            Self::Hinge => slack,
            Self::SquaredHinge => slack * slack,
        }
    }

    /// A derivative of the loss by the shortfall.
    pub(crate) fn slope(self, shortfall: f64) -> f64 {
        match self {
            Self::Hinge => f64::from(shortfall > 0.0),
            Self::SquaredHinge => 2.0 * shortfall.max(0.0),
        }
    }

    /// The constant `f` with the least loss, from the weighted mean of the labels.
    #[doc(hidden)]
    pub fn best_constant(self, mean_label: f64) -> f64 {
        match self {
            Self::Hinge => f64::from(mean_label > 0.0) - f64::from(mean_label < 0.0),
            Self::SquaredHinge => mean_label,
        }
    }

    #[inline(always)]
    pub(crate) fn softness(self) -> f64 {
        match self {
            Self::Hinge => 0.0,
            Self::SquaredHinge => 0.5,
        }
    }

    #[inline(always)]
    pub(crate) fn cap(self) -> f64 {
        match self {
            Self::Hinge => 1.0,
            Self::SquaredHinge => f64::INFINITY,
        }
    }

    /// How far `β` is from attaining the loss: a row's share of the gap, over its `C`. It is
    /// factored so that nothing cancels.
    #[inline(always)]
    pub(crate) fn gap(self, shortfall: f64, beta: f64) -> f64 {
        let (slack, excess) = (shortfall.max(0.0), (-shortfall).max(0.0));
        beta * excess
            + match self {
                Self::Hinge => (1.0 - beta) * slack,
                Self::SquaredHinge => (slack - beta / 2.0).powi(2),
            }
    }

    /// The slope of the dual in a direction that `β` is free to take, or zero.
    #[inline(always)]
    pub(crate) fn violation(self, shortfall: f64, beta: f64) -> f64 {
        let slope = shortfall - self.softness() * beta;
        let rising = if beta < self.cap() { slope } else { 0.0 };
        let falling = if beta > 0.0 { -slope } else { 0.0 };
        rising.max(falling)
    }

    #[inline(always)]
    pub(crate) fn is_free(self, beta: f64) -> bool {
        (0.0 < beta) & (beta < self.cap())
    }

    /// The nearest `β` in range.
    #[inline(always)]
    pub(crate) fn clip(self, beta: f64) -> f64 {
        let positive = if beta > 0.0 { beta } else { 0.0 };
        if positive < self.cap() { positive } else { self.cap() }
    }
}
