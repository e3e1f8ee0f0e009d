//! Both losses are one family. With the shortfall `e = 1 − y·f(x)`,
//!
//! ```text
//! loss(e) = the greatest  βe − ½ softness·β²  over  0 ≤ β ≤ cap
//! ```
//!
//! where `β = α/C`. So each solver is written once, in terms of the softness and the cap.

use widemargin_core::Loss;

/// A [`Loss`] in terms of the multipliers `β`.
pub(crate) trait DualForm {
    fn slope(self, shortfall: f64) -> f64;
    fn softness(self) -> f64;
    fn cap(self) -> f64;
    fn gap(self, shortfall: f64, beta: f64) -> f64;
    fn violation(self, shortfall: f64, beta: f64) -> f64;
    fn is_free(self, beta: f64) -> bool;
    fn clip(self, beta: f64) -> f64;
}

impl DualForm for Loss {
    /// A derivative of the loss by the shortfall.
    fn slope(self, shortfall: f64) -> f64 {
        match self {
            Self::Hinge => f64::from(shortfall > 0.0),
            Self::SquaredHinge => 2.0 * shortfall.max(0.0),
        }
    }

    #[inline(always)]
    fn softness(self) -> f64 {
        match self {
            Self::Hinge => 0.0,
            Self::SquaredHinge => 0.5,
        }
    }

    #[inline(always)]
    fn cap(self) -> f64 {
        match self {
            Self::Hinge => 1.0,
            Self::SquaredHinge => f64::INFINITY,
        }
    }

    /// How far `β` is from attaining the loss: a row's share of the gap, over its `C`. It is
    /// factored so that nothing cancels.
    #[inline(always)]
    fn gap(self, shortfall: f64, beta: f64) -> f64 {
        let (slack, excess) = (shortfall.max(0.0), (-shortfall).max(0.0));
        beta * excess
            + match self {
                Self::Hinge => (1.0 - beta) * slack,
                Self::SquaredHinge => (slack - beta / 2.0).powi(2),
            }
    }

    /// The slope of the dual in a direction that `β` is free to take, or zero.
    #[inline(always)]
    fn violation(self, shortfall: f64, beta: f64) -> f64 {
        let slope = shortfall - self.softness() * beta;
        let rising = if beta < self.cap() { slope } else { 0.0 };
        let falling = if beta > 0.0 { -slope } else { 0.0 };
        rising.max(falling)
    }

    #[inline(always)]
    fn is_free(self, beta: f64) -> bool {
        (0.0 < beta) & (beta < self.cap())
    }

    /// The nearest `β` in range.
    #[inline(always)]
    fn clip(self, beta: f64) -> f64 {
        let positive = if beta > 0.0 { beta } else { 0.0 };
        if positive < self.cap() { positive } else { self.cap() }
    }
}
