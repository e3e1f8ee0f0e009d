//! The dual form that the hinge and its square share. With the shortfall `e = 1 − y·f(x)`,
//!
//! ```text
//! loss(e) = the maximum of  βe − ½ softness·β²  over  0 ≤ β ≤ cap
//! ```
//!
//! where `β = α/C`. So each method is written once, in terms of the softness and the cap.

use widemargin_core::Loss;

/// A [`Loss`] in terms of the scaled multiplier `β`.
pub(crate) trait DualForm: Copy + PartialEq<Loss> {
    /// The weight of the dual's quadratic term in `β`.
    #[inline(always)]
    fn softness(self) -> f64 {
        if self == Loss::Hinge { 0.0 } else { 0.5 }
    }

    /// The upper bound on `β`.
    #[inline(always)]
    fn cap(self) -> f64 {
        if self == Loss::Hinge { 1.0 } else { f64::INFINITY }
    }

    /// The derivative of the loss with respect to the shortfall, taken as 0 at the hinge's corner.
    fn derivative(self, shortfall: f64) -> f64 {
        if self == Loss::Hinge { f64::from(shortfall > 0.0) } else { 2.0 * shortfall.max(0.0) }
    }

    /// A row's term of the duality gap, divided by its `C`. It is factored so that nothing cancels.
    #[inline(always)]
    fn gap(self, shortfall: f64, beta: f64) -> f64 {
        let (slack, excess) = (shortfall.max(0.0), (-shortfall).max(0.0));
        let inside_margin =
            if self == Loss::Hinge { (1.0 - beta) * slack } else { (slack - beta / 2.0).powi(2) };
        beta * excess + inside_margin
    }

    /// The derivative of the dual objective with respect to a row's `α`.
    #[inline(always)]
    fn dual_gradient(self, shortfall: f64, beta: f64) -> f64 {
        shortfall - self.softness() * beta
    }

    /// A row's KKT violation: the size of its dual gradient, or 0 if a bound keeps `β` from following it.
    #[inline(always)]
    fn violation(self, shortfall: f64, beta: f64) -> f64 {
        let gradient = self.dual_gradient(shortfall, beta);
        let upward = if beta < self.cap() { gradient } else { 0.0 };
        let downward = if beta > 0.0 { -gradient } else { 0.0 };
        upward.max(downward)
    }

    /// Whether `β` is strictly between its bounds.
    #[inline(always)]
    fn is_free(self, beta: f64) -> bool {
        (0.0 < beta) & (beta < self.cap())
    }

    /// The nearest `β` within the bounds.
    #[inline(always)]
    fn clip(self, beta: f64) -> f64 {
        let positive = if beta > 0.0 { beta } else { 0.0 };
        if positive < self.cap() { positive } else { self.cap() }
    }
}

impl DualForm for Loss {}
