//! The dual form that every loss shares. A row's *shortfall* is `e = 1 − y·f(x)` in a classifier, and its
//! target minus `f(x)` in a regression. Then
//!
//! ```text
//! loss(e) = the maximum of  βe − ε|β| − ½ softness·β²  over  floor ≤ β ≤ cap
//! ```
//!
//! where `β = α/C`. A classifier has `floor = 0` and `ε = 0`, and a regression has `floor = −cap`. So each
//! method is written once, in terms of these four numbers.

use widemargin_core::Loss;

/// A [`Loss`] in terms of the scaled multiplier `β`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct DualForm {
    pub(crate) kind: Loss,
    /// The weight of the dual's quadratic term in `β`.
    pub(crate) softness: f64,
    pub(crate) floor: f64,
    pub(crate) cap: f64,
    pub(crate) epsilon: f64,
}

impl DualForm {
    /// Only a regression has an ε.
    pub(crate) fn new(kind: Loss, epsilon: Option<f64>) -> Self {
        let (softness, cap) = if kind == Loss::Hinge { (0.0, 1.0) } else { (0.5, f64::INFINITY) };
        let floor = if epsilon.is_some() { -cap } else { 0.0 };
        Self { kind, softness, floor, cap, epsilon: epsilon.unwrap_or(0.0) }
    }

    #[inline(always)]
    pub(crate) fn is_regression(self) -> bool {
        self.floor < 0.0
    }

    /// `term(shortfall, β)` of a classifier's row, or its sum over the two edges of a regression's tube.
    #[inline(always)]
    fn over_edges(self, shortfall: f64, beta: f64, term: impl Fn(f64, f64) -> f64) -> f64 {
        if !self.is_regression() {
            return term(shortfall, beta);
        }
        term(shortfall - self.epsilon, greater(beta, 0.0))
            + term(-shortfall - self.epsilon, greater(-beta, 0.0))
    }

    #[inline(always)]
    pub(crate) fn value(self, shortfall: f64) -> f64 {
        self.over_edges(shortfall, 0.0, |shortfall, _| self.kind.of_shortfall(shortfall))
    }

    /// The derivative of the loss with respect to the shortfall, taken as 0 at a corner.
    pub(crate) fn derivative(self, shortfall: f64) -> f64 {
        let at_edge = |shortfall: f64| self.kind.slope(shortfall - self.epsilon);
        at_edge(shortfall) - if self.is_regression() { at_edge(-shortfall) } else { 0.0 }
    }

    /// A row's term of the duality gap, divided by its `C`. It is factored so that nothing cancels.
    #[inline(always)]
    pub(crate) fn gap(self, shortfall: f64, beta: f64) -> f64 {
        self.over_edges(shortfall, beta, |shortfall, beta| {
            let (slack, excess) = (greater(shortfall, 0.0), greater(-shortfall, 0.0));
            let is_hinge = self.kind == Loss::Hinge;
            beta * excess
                + if is_hinge { (1.0 - beta) * slack } else { (slack - beta / 2.0).powi(2) }
        })
    }

    /// The linear part of a row's dual objective, divided by its `C`. A classifier's target is 1.
    #[inline(always)]
    pub(crate) fn gain(self, target: f64, beta: f64) -> f64 {
        beta * target - self.epsilon * beta.abs()
    }

    /// The dual objective's derivative with respect to a row's `α`, as that rises and as it falls. Each is infinite
    /// where a bound forbids the move. At the optimum the first is at most 0, and the second at least 0.
    #[inline(always)]
    pub(crate) fn dual_gradients(self, shortfall: f64, beta: f64) -> (f64, f64) {
        let (smooth, epsilon) = (shortfall - self.softness * beta, self.epsilon);
        let rising = smooth - if beta >= 0.0 { epsilon } else { -epsilon };
        let falling = smooth - if beta > 0.0 { epsilon } else { -epsilon };
        (
            if beta < self.cap { rising } else { f64::NEG_INFINITY },
            if beta > self.floor { falling } else { f64::INFINITY },
        )
    }

    /// A row's KKT violation: how fast the dual objective could rise.
    #[inline(always)]
    pub(crate) fn violation(self, shortfall: f64, beta: f64) -> f64 {
        let (rising, falling) = self.dual_gradients(shortfall, beta);
        greater(greater(rising, -falling), 0.0)
    }

    /// Whether `β` is neither 0 nor on a bound.
    #[inline(always)]
    pub(crate) fn is_free(self, beta: f64) -> bool {
        (beta != 0.0) & (beta.abs() < self.cap)
    }

    /// The nearest `β` within the bounds.
    #[inline(always)]
    pub(crate) fn clip(self, beta: f64) -> f64 {
        self.step(beta, |_| 0.0)
    }

    /// The `β` that a step from `start` ends at. `length(shift)` is the length that it would have for a smooth
    /// loss without bounds, if the shortfall were `shift` greater.
    #[inline(always)]
    pub(crate) fn step(self, start: f64, length: impl Fn(f64) -> f64) -> f64 {
        let (positive, negative) = (start + length(-self.epsilon), start + length(self.epsilon));
        // Written so that NaN gives 0.
        let negative = if negative < 0.0 { negative } else { 0.0 };
        let beta = if positive > 0.0 { positive } else { negative };
        let beta = if beta > self.floor { beta } else { self.floor };
        if beta < self.cap { beta } else { self.cap }
    }
}

/// Takes one instruction, where `f64::max` takes several to allow for NaN. It gives `b` if `a` is NaN.
#[inline(always)]
pub(crate) fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}
