//! An RBF product on narrow, dense rows, whose values never leave the registers.
//!
//! With so few features, storing and loading a block between its stages would take as long as their arithmetic.
//! The operations are those of the stages, in the same order, and so give the same values.

use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::vectorized;

use crate::compute::apply_formula::{rbf_of_distance, rbf_of_dot};
use crate::compute::dense::sums;
use crate::compute::engine::{PANEL, Tile};
use crate::compute::weighted_sum::FAN;

/// The terms `scale · weight · K(·, query)` of a product.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a, T> {
    pub(crate) gamma: f64,
    pub(crate) takes_differences: bool,
    /// Query after query.
    pub(crate) queries: &'a [T],
    pub(crate) offsets: &'a [T],
    pub(crate) weights: &'a [T],
    pub(crate) scale: f64,
}

vectorized!(
    pub(crate) fn add_product<T: Real, S: Simd>(
        simd: S,
        tile: &Tile<T>,
        terms: Terms<'_, T>,
        out: &mut [f64],
    ) {
        match (S::REGISTER_COUNT >= 32, terms.takes_differences) {
            (true, true) => add_strips::<T, S, true, 4>(simd, tile, terms, out),
            (true, false) => add_strips::<T, S, false, 4>(simd, tile, terms, out),
            (false, true) => add_strips::<T, S, true, 2>(simd, tile, terms, out),
            (false, false) => add_strips::<T, S, false, 2>(simd, tile, terms, out),
        }
    }
);

/// Takes `N` registers of rows at a time, and sums as [`reduce`](crate::compute::weighted_sum) does.
#[inline(always)]
fn add_strips<T: Real, S: Simd, const DISTANCE: bool, const N: usize>(
    simd: S,
    tile: &Tile<T>,
    terms: Terms<'_, T>,
    out: &mut [f64],
) {
    let (step, width, count) =
        (Lanes::<T, S, N>::LEN, tile.panels.len() / tile.lanes(), terms.weights.len());
    for (first, out) in (0..).step_by(step).zip(out.chunks_mut(step)) {
        let features = &tile.panels.as_chunks::<PANEL>().0[first / PANEL * width..][..width];
        let strip = (features, first % PANEL, Lanes::<T, S, N>::load(simd, &tile.offsets[first..]));
        let mut query = 0;
        while query < count {
            let mut total = Lanes::splat(simd, T::ZERO);
            for _ in 0..FAN {
                if query + FAN <= count {
                    total = total + weighted::<T, S, DISTANCE, N, FAN>(simd, strip, terms, query);
                    query += FAN;
                } else if query < count {
                    total = total + weighted::<T, S, DISTANCE, N, 1>(simd, strip, terms, query);
                    query += 1;
                }
            }
            for (out, sum) in out.iter_mut().zip(total.as_slice()) {
                *out += terms.scale * sum.to_f64();
            }
        }
    }
}

/// The weighted sum of `Q` queries' values, from the `first` on, against a panel's rows from a lane on.
#[inline(always)]
fn weighted<T: Real, S: Simd, const DISTANCE: bool, const N: usize, const Q: usize>(
    simd: S,
    (features, lane, row_offsets): (&[[T; PANEL]], usize, Lanes<T, S, N>),
    terms: Terms<'_, T>,
    first: usize,
) -> Lanes<T, S, N> {
    let width = features.len();
    let arguments = sums::<T, S, DISTANCE, N, Q>(
        simd,
        (features, lane),
        (&terms.queries[first * width..], width),
    );
    let (offsets, weights) = (&terms.offsets[first..][..Q], &terms.weights[first..][..Q]);
    let mut sum = Lanes::splat(simd, T::ZERO);
    for q in 0..Q {
        let values = if DISTANCE {
            rbf_of_distance(arguments[q], terms.gamma)
        } else {
            rbf_of_dot(arguments[q], terms.gamma, row_offsets + Lanes::splat(simd, offsets[q]))
        };
        sum = values.mul_add(Lanes::splat(simd, weights[q]), sum);
    }
    sum
}
