//! Turns a block of dot products or squared distances into kernel values, in place.

use std::f64::consts::{LN_2, LOG2_E};

use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::vectorized;

use crate::cutoff::Cutoff;
use crate::formula::Formula;
use crate::layout::prepared::PreparedSamples;
use crate::tile::Tile;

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
        tile: &Tile<T>,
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
                let rbf = Rbf::new(gamma, prepared.cutoff);
                // A tiny fit asks for one column at a time, which is mostly padding.
                let padding = tile.lanes() - tile.rows.len().next_multiple_of(Vector::<T, S>::LEN);
                let used = block.len() - padding;
                map_in_place!(simd, block[..used], |distance| rbf.exp2(rbf.of_distance(distance)));
            }
            Formula::Rbf { gamma } => {
                let (rbf, step) = (Rbf::new(gamma, prepared.cutoff), Vector::<T, S>::LEN);
                for (dots, &query) in block.chunks_exact_mut(tile.offsets.len()).zip(query_offsets)
                {
                    let offsets = tile.offsets.chunks_exact(step);
                    for (chunk, rows) in dots.chunks_exact_mut(step).zip(offsets) {
                        let offset = Vector::load(simd, rows) + Vector::splat(simd, query);
                        rbf.exp2(rbf.of_dot(Vector::load(simd, chunk), offset)).store(chunk);
                    }
                }
            }
        }
    }
);

vectorized!(
    /// Turns squared distances into RBF values. Their number must be a multiple of `PANEL`.
    pub(crate) fn apply_rbf<T: Real, S: Simd>(simd: S, gamma: f64, distances: &mut [T]) {
        let rbf = Rbf::new(gamma, Cutoff::DEEPEST);
        map_in_place!(simd, distances, |distance| rbf.exp2(rbf.of_distance(distance)));
    }
);

/// The RBF kernel's formula, with its cutoff.
#[derive(Clone, Copy)]
pub(crate) struct Rbf {
    gamma: f64,
    cutoff: Cutoff,
}

impl Rbf {
    #[inline(always)]
    pub(crate) fn new(gamma: f64, cutoff: Cutoff) -> Self {
        Self { gamma, cutoff }
    }

    /// The base-2 exponent for a squared distance.
    #[inline(always)]
    pub(crate) fn of_distance<T: Real, S: Simd, const N: usize>(
        self,
        squared: Lanes<T, S, N>,
    ) -> Lanes<T, S, N> {
        squared * squared.constant(-self.gamma * LOG2_E)
    }

    /// The same for a dot product. `offsets` is the sum of the samples' [own terms](PreparedSamples::rbf_offset).
    #[inline(always)]
    pub(crate) fn of_dot<T: Real, S: Simd, const N: usize>(
        self,
        dot: Lanes<T, S, N>,
        offsets: Lanes<T, S, N>,
    ) -> Lanes<T, S, N> {
        // Cancellation can leave a distance slightly negative.
        dot.mul_add(dot.constant(2.0 * self.gamma * LOG2_E), offsets).min(dot.constant(0.0))
    }

    /// `2^t` for `t ≤ 0`. The power of two comes out too small by a constant, so that it reaches zero at
    /// the cutoff, and the series makes up for that. So cutting costs no operation.
    #[inline(always)]
    pub(crate) fn exp2<T: Real, S: Simd, const N: usize>(
        self,
        t: Lanes<T, S, N>,
    ) -> Lanes<T, S, N> {
        let depth = self.cutoff.depth::<T>();
        let factor = f64::from_bits(u64::from(bias::<f64>() + bias::<T>() - depth) << 52);
        let (power, fraction) = split_exponent(t, depth);
        series(fraction, factor).mul_add(fraction, t.constant(factor)) * power
    }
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

/// `tanh x = −m / (2 + m)` with `m = exp(−2x) − 1`, which stays accurate near zero.
#[inline(always)]
fn tanh<T: Real, S: Simd>(x: Vector<T, S>) -> Vector<T, S> {
    let zero = x.constant(0.0);
    let t = x.max(zero - x) * x.constant(-2.0 * LOG2_E);
    let (power, fraction) = split_exponent(t, bias::<T>());
    let m = (series(fraction, 1.0) * fraction).mul_add(power, power - x.constant(1.0));
    let negative = m / (x.constant(2.0) + m);
    x.if_less(zero, negative, zero - negative)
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
