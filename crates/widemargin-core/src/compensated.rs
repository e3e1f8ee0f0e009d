//! Sums and dot products as accurate as if `f64` had twice its digits (Ogita, Rump and Oishi 2005).

/// A running sum in `high`, with the rounding errors of its operations accumulated in `low`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Compensated {
    high: f64,
    low: f64,
}

impl Compensated {
    /// A sum that starts at `value`.
    pub fn new(value: f64) -> Self {
        Self { high: value, low: 0.0 }
    }

    /// `self + term`
    #[inline(always)]
    #[must_use]
    pub fn plus(self, term: f64) -> Self {
        let high = self.high + term;
        let added = high - self.high;
        Self { high, low: self.low + ((self.high - (high - added)) + (term - added)) }
    }

    /// `self + a·b`
    #[inline(always)]
    #[must_use]
    pub fn plus_product(self, a: f64, b: f64) -> Self {
        let product = a * b;
        let Self { high, low } = self.plus(product);
        Self { high, low: low + a.mul_add(b, -product) }
    }

    /// The nearest `f64`.
    #[inline(always)]
    pub fn value(self) -> f64 {
        self.high + self.low
    }

    /// The sum minus its rounded [value](Self::value).
    #[inline(always)]
    pub fn remainder(self) -> f64 {
        self.plus(-self.value()).value()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_lost_to_cancellation() {
        // (2³⁰ + 1)(2³⁰ − 1) = 2⁶⁰ − 1, which `f64` rounds to 2⁶⁰.
        let big = f64::from(1 << 30);
        let sum = Compensated::new(0.25).plus_product(big + 1.0, big - 1.0);
        assert_eq!((sum.value(), sum.remainder()), (big * big, -0.75));
        assert_eq!(sum.plus(-big * big).value(), -0.75);
    }
}
