//! An RBF product on narrow, dense rows, whose values never leave the registers.
//!
//! With so few features, storing and loading a block between its stages would take as long as the
//! arithmetic. The stages' operations are done in the same order here, so the values are the same.

use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::vectorized;

use super::apply_formula::Rbf;
use super::dense::sums;
use super::weighted_sum::FAN_IN;
use crate::tile::{PANEL, SLICE_WIDTH, Tile, panel_of};

// All features are summed at once here, which matches the stages only if they fit in one slice.
const _: () = assert!(crate::tuning::MAX_NARROW_WIDTH <= SLICE_WIDTH);

/// The terms `scale · weight · K(·, query)` of a product.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a, T> {
    pub(crate) rbf: Rbf,
    /// Query after query.
    pub(crate) queries: &'a [T],
    pub(crate) offsets: &'a [T],
    pub(crate) weights: &'a [T],
    pub(crate) scale: f64,
}

vectorized!(
    pub(crate) fn add_product<T: Real, S: Simd>(
        simd: S,
        differences: bool,
        tile: &Tile<T>,
        terms: Terms<'_, T>,
        out: &mut [f64],
    ) {
        match (S::REGISTER_COUNT >= 32, differences) {
            (true, true) => add_rows::<T, S, true, 4>(simd, tile, terms, out),
            (true, false) => add_rows::<T, S, false, 4>(simd, tile, terms, out),
            (false, true) => add_rows::<T, S, true, 2>(simd, tile, terms, out),
            (false, false) => add_rows::<T, S, false, 2>(simd, tile, terms, out),
        }
    }
);

/// Takes `N` registers of rows at a time, and groups the terms as [`super::weighted_sum`] does.
#[inline(always)]
fn add_rows<T: Real, S: Simd, const DISTANCE: bool, const N: usize>(
    simd: S,
    tile: &Tile<T>,
    terms: Terms<'_, T>,
    out: &mut [f64],
) {
    let (step, count) = (Lanes::<T, S, N>::LEN, terms.weights.len());
    let width = tile.panels.len() / tile.lanes();
    for (first, out) in (0..).step_by(step).zip(out.chunks_mut(step)) {
        let features = panel_of(&tile.panels, width, first);
        let rows = (features, first % PANEL, Lanes::<T, S, N>::load(simd, &tile.offsets[first..]));
        let mut q = 0;
        while q < count {
            let mut total = Lanes::splat(simd, T::ZERO);
            for _ in 0..FAN_IN {
                if q + FAN_IN <= count {
                    total = total + sum_terms::<T, S, DISTANCE, N, FAN_IN>(simd, rows, terms, q);
                    q += FAN_IN;
                } else if q < count {
                    total = total + sum_terms::<T, S, DISTANCE, N, 1>(simd, rows, terms, q);
                    q += 1;
                }
            }
            for (out, sum) in out.iter_mut().zip(total.as_slice()) {
                *out += terms.scale * sum.to_f64();
            }
        }
    }
}

/// The weighted sum of the kernel values of `Q` queries from `first` on, for the rows from `lane` on.
#[inline(always)]
fn sum_terms<T: Real, S: Simd, const DISTANCE: bool, const N: usize, const Q: usize>(
    simd: S,
    (features, lane, row_offsets): (&[[T; PANEL]], usize, Lanes<T, S, N>),
    terms: Terms<'_, T>,
    first: usize,
) -> Lanes<T, S, N> {
    let queries = (&terms.queries[first * features.len()..], features.len());
    let arguments = sums::<T, S, DISTANCE, N, Q>(simd, (features, lane), queries);
    let (offsets, weights) = (&terms.offsets[first..][..Q], &terms.weights[first..][..Q]);
    let mut sum = Lanes::splat(simd, T::ZERO);
    for q in 0..Q {
        let values = if DISTANCE {
            terms.rbf.of_distance(arguments[q])
        } else {
            terms.rbf.of_dot(arguments[q], row_offsets + Lanes::splat(simd, offsets[q]))
        };
        sum = values.mul_add(Lanes::splat(simd, weights[q]), sum);
    }
    sum
}
