//! A kernel's arithmetic on SIMD lanes.

use std::f64::consts::{LN_2, LOG2_E};

use widemargin_core::lanes::{Lanes, Real, Simd};

use super::cutoff::Cutoff;
use super::number::Number;

impl<T: Real, S: Simd, const N: usize> Number for Lanes<T, S, N> {
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        self.constant(value)
    }

    #[inline(always)]
    fn tiny(self) -> Self {
        self.constant(if T::IS_SINGLE { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE })
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn if_less(self, other: Self, yes: Self, no: Self) -> Self {
        self.if_less(other, yes, no)
    }

    /// By squaring.
    #[inline(always)]
    fn power(self, degree: u32) -> Self {
        let mut result = self;
        for bit in (0..degree.ilog2()).rev() {
            result = result * result;
            if degree >> bit & 1 == 1 {
                result = result * self;
            }
        }
        result
    }

    /// `tanh x = −m / (2 + m)` with `m = exp(−2x) − 1`, which stays accurate near zero.
    #[inline(always)]
    fn tanh(self) -> Self {
        let zero = self.constant(0.0);
        let t = self.abs() * self.constant(-2.0 * LOG2_E);
        let (power, fraction) = split_exponent(t, bias::<T>());
        let m = (series(fraction, 1.0) * fraction).mul_add(power, power - self.constant(1.0));
        let negative = m / (self.constant(2.0) + m);
        self.if_less(zero, negative, zero - negative)
    }

    #[inline(always)]
    fn decay(self, rate: f64, cutoff: Cutoff) -> Self {
        exp2(self * self.constant(-rate * LOG2_E), cutoff)
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        self.mul_add(factor, term)
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.max(other)
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.min(other)
    }
}

/// `2^t` for `t ≤ 0`. The power of two comes out too small by a constant, so that it reaches zero at
/// the cutoff, and the series makes up for that. So cutting costs no operation.
#[inline(always)]
pub(crate) fn exp2<T: Real, S: Simd, const N: usize>(
    t: Lanes<T, S, N>,
    cutoff: Cutoff,
) -> Lanes<T, S, N> {
    let depth = cutoff.depth::<T>();
    let factor = f64::from_bits(u64::from(bias::<f64>() + bias::<T>() - depth) << 52);
    let (power, fraction) = split_exponent(t, depth);
    series(fraction, factor).mul_add(fraction, t.constant(factor)) * power
}

/// What a float's format adds to its exponent.
const fn bias<T: Real>() -> u32 {
    if T::IS_SINGLE { 127 } else { 1023 }
}

/// Splits `t ≤ 0` into the nearest integer `n`, of at least `−depth`, and the rest. Returns the float
/// whose exponent field is `n + depth`, and that rest. The float is `2ⁿ` if `depth` is the
/// [`bias`], and exactly zero at `n = −depth`.
#[inline(always)]
fn split_exponent<T: Real, S: Simd, const N: usize>(
    t: Lanes<T, S, N>,
    depth: u32,
) -> (Lanes<T, S, N>, Lanes<T, S, N>) {
    // Adding this rounds `t` to an integer, and leaves `n + depth` in the lowest bits.
    let rounder = t.constant(0.75 / T::ROUNDOFF + f64::from(depth));
    let t = t.max(t.constant(-f64::from(depth)));
    let shifted = t + rounder;
    (shifted.shift_into_exponent(), t - (shifted - rounder))
}

/// `factor · (2^f − 1) / f` for `|f| ≤ ½`.
#[inline(always)]
fn series<T: Real, S: Simd, const N: usize>(f: Lanes<T, S, N>, factor: f64) -> Lanes<T, S, N> {
    let coefficients = if T::IS_SINGLE { &F32_COEFFICIENTS[..] } else { &F64_COEFFICIENTS[..] };
    let mut sum = f.constant(factor * coefficients[coefficients.len() - 1]);
    for k in (0..coefficients.len() - 1).rev() {
        sum = sum.mul_add(f, f.constant(factor * coefficients[k]));
    }
    sum
}

// Polynomials that interpolate `(2^f − 1) / f` at Chebyshev nodes on `|f| ≤ ½`, lowest power first.
const F32_COEFFICIENTS: [f64; 6] = [
    0.6931471880262288,
    0.24022650760568126,
    0.05550357114219078,
    0.009618082557277852,
    0.0013390863364671234,
    0.0001545316294512069,
];
const F64_COEFFICIENTS: [f64; 11] = [
    LN_2,
    0.24022650695910097,
    0.0555041086648216,
    0.009618129107606888,
    0.0013333558146416936,
    0.0001540353044173605,
    1.525273382983612e-05,
    1.321544258792169e-06,
    1.0178062445845774e-07,
    7.072585949269223e-09,
    4.4549605981865186e-10,
];
