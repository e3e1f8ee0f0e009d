//! Turns a block of dot products or squared distances into kernel values, in place.

use std::f64::consts::{LN_2, LOG2_E};

use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::vectorized;

use crate::formula::Formula;
use crate::layout::prepared::PreparedSamples;

type Vector<T, S> = Lanes<T, S, 4>;

/// Replaces each vector of `$values` by `$result`. A closure would lose the target features.
macro_rules! map_in_place {
    ($simd:ident, $values:expr, |$x:ident| $result:expr) => {
        for chunk in $values.chunks_exact_mut(Vector::<T, S>::LEN) {
            let $x = Vector::<T, S>::load($simd, chunk);
            $result.store(chunk);
        }
    };
}

vectorized!(
    pub(crate) fn apply<T: Real, S: Simd>(
        simd: S,
        prepared: &PreparedSamples<'_>,
        row_offsets: &[T],
        query_offsets: &[T],
        block: &mut [T],
    ) {
        let zero = Vector::<T, S>::splat(simd, T::ZERO);
        match prepared.formula {
            Formula::Linear => {}
            Formula::Polynomial { gamma, coef0, degree } => {
                let (gamma, coef0) = (zero.constant(gamma), zero.constant(coef0));
                map_in_place!(simd, block, |dot| power(dot.mul_add(gamma, coef0), degree));
            }
            Formula::Sigmoid { gamma, coef0 } => {
                let (gamma, coef0) = (zero.constant(gamma), zero.constant(coef0));
                map_in_place!(simd, block, |dot| tanh(dot.mul_add(gamma, coef0)));
            }
            Formula::Rbf { gamma } if prepared.takes_differences() => {
                map_in_place!(simd, block, |distance| rbf_of_distance(distance, gamma));
            }
            Formula::Rbf { gamma } => {
                let step = Vector::<T, S>::LEN;
                for (dots, &query) in block.chunks_exact_mut(row_offsets.len()).zip(query_offsets) {
                    let offsets = row_offsets.chunks_exact(step);
                    for (chunk, rows) in dots.chunks_exact_mut(step).zip(offsets) {
                        let offset = Vector::load(simd, rows) + Vector::splat(simd, query);
                        rbf_of_dot(Vector::load(simd, chunk), gamma, offset).store(chunk);
                    }
                }
            }
        }
    }
);

vectorized!(
    /// Turns squared distances into RBF values. Their number must be a multiple of `PANEL`.
    pub(crate) fn apply_rbf<T: Real, S: Simd>(simd: S, gamma: f64, distances: &mut [T]) {
        map_in_place!(simd, distances, |distance| rbf_of_distance(distance, gamma));
    }
);

#[inline(always)]
pub(crate) fn rbf_of_distance<T: Real, S: Simd, const N: usize>(
    squared: Lanes<T, S, N>,
    gamma: f64,
) -> Lanes<T, S, N> {
    exp2(squared * squared.constant(-gamma * LOG2_E))
}

/// `offsets` is the sum of the two samples' [own terms](PreparedSamples::rbf_offset) in the exponent.
#[inline(always)]
pub(crate) fn rbf_of_dot<T: Real, S: Simd, const N: usize>(
    dot: Lanes<T, S, N>,
    gamma: f64,
    offsets: Lanes<T, S, N>,
) -> Lanes<T, S, N> {
    // Cancellation can leave a distance slightly negative.
    exp2(dot.mul_add(dot.constant(2.0 * gamma * LOG2_E), offsets).min(dot.constant(0.0)))
}

/// `base^degree` for `degree ≥ 1`, by squaring.
#[inline(always)]
fn power<T: Real, S: Simd>(base: Vector<T, S>, degree: u32) -> Vector<T, S> {
    let mut result = base;
    for bit in (0..degree.ilog2()).rev() {
        result = result * result;
        if degree >> bit & 1 == 1 {
            result = result * base;
        }
    }
    result
}

/// `2^t` for `t ≤ 0`.
#[inline(always)]
fn exp2<T: Real, S: Simd, const N: usize>(t: Lanes<T, S, N>) -> Lanes<T, S, N> {
    let (scale, rest) = split_exp2(t);
    rest.mul_add(scale, scale)
}

/// `tanh x = −m / (2 + m)` with `m = exp(−2x) − 1`, which stays accurate near zero.
#[inline(always)]
fn tanh<T: Real, S: Simd>(x: Vector<T, S>) -> Vector<T, S> {
    let zero = x.constant(0.0);
    let (scale, rest) = split_exp2(x.max(zero - x) * x.constant(-2.0 * LOG2_E));
    let m = rest.mul_add(scale, scale - x.constant(1.0));
    let negative = m / (x.constant(2.0) + m);
    x.if_less(zero, negative, zero - negative)
}

/// For `t ≤ 0`, returns `2^n` and `2^(t−n) − 1`, where `n` is the integer nearest to `t`.
/// If `2^n` is below the range of normal floats, it is returned as exactly zero.
#[inline(always)]
fn split_exp2<T: Real, S: Simd, const N: usize>(
    t: Lanes<T, S, N>,
) -> (Lanes<T, S, N>, Lanes<T, S, N>) {
    let (bias, coefficients) =
        if T::IS_SINGLE { (127.0, &F32_COEFFICIENTS[..]) } else { (1023.0, &F64_COEFFICIENTS[..]) };
    // Adding this rounds `t` to an integer, and leaves `n + bias` in the lowest bits.
    let rounder = t.constant(0.5 / T::ROUNDOFF + bias + 0.25 / T::ROUNDOFF);
    let t = t.max(t.constant(-bias));
    let shifted = t + rounder;
    let fraction = t - (shifted - rounder);

    let mut series = t.constant(coefficients[coefficients.len() - 1]);
    for k in (0..coefficients.len() - 1).rev() {
        series = series.mul_add(fraction, t.constant(coefficients[k]));
    }
    (shifted.shift_into_exponent(), series * fraction)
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
