//! An RBF product on narrow, dense rows, a few registers of rows and sixteen queries at a time.
//!
//! With so few features, a pass over a whole block for each stage would take as long as the
//! arithmetic. The stages' operations are done in the same order here, so the values are the same.

use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::vectorized;

use super::apply_formula::Rbf;
use super::dense::sums;
use super::weighted_sum::FAN_IN;
use crate::function::statistic::Statistic;
use crate::tile::{PANEL, SLICE_WIDTH, Tile, panel_of};

// All features are summed at once here, which matches the stages only if they fit in one slice.
const _: () = assert!(crate::tuning::MAX_NARROW_WIDTH <= SLICE_WIDTH);

/// The terms that are summed in `T`.
const GROUP: usize = FAN_IN * FAN_IN;

/// Keeps each SIMD register of a buffer within one cache line.
#[repr(align(64))]
struct Aligned<T>(T);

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
    let (step, width) = (Lanes::<T, S, N>::LEN, tile.panels.len() / tile.lanes());
    let mut buffer = Aligned([T::ZERO; GROUP * PANEL]);
    let values = &mut buffer.0[..GROUP * step];
    for (first, out) in (0..).step_by(step).zip(out.chunks_mut(step)) {
        let features = panel_of(&tile.panels, width, first);
        let rows = (features, first % PANEL, Lanes::<T, S, N>::load(simd, &tile.offsets[first..]));
        for (start, weights) in (0..).step_by(GROUP).zip(terms.weights.chunks(GROUP)) {
            let (count, whole) = (weights.len(), weights.len() / FAN_IN * FAN_IN);
            for q in (0..whole).step_by(FAN_IN) {
                let out = &mut values[q * step..];
                write_exponents::<T, S, DISTANCE, N, FAN_IN>(simd, rows, terms, start + q, out);
            }
            for q in whole..count {
                let out = &mut values[q * step..];
                write_exponents::<T, S, DISTANCE, N, 1>(simd, rows, terms, start + q, out);
            }
            // An exponential is one long chain of operations. In a loop of their own, four run side by side.
            let len = Lanes::<T, S, 4>::LEN;
            for values in values[..(count * step).next_multiple_of(len)].chunks_exact_mut(len) {
                terms.rbf.exp2(Lanes::<T, S, 4>::load(simd, values)).store(values);
            }
            let mut total = Lanes::<T, S, N>::splat(simd, T::ZERO);
            for (values, weights) in values.chunks_exact(FAN_IN * step).zip(weights.chunks(FAN_IN))
            {
                let mut sum = Lanes::splat(simd, T::ZERO);
                for (values, &weight) in values.chunks_exact(step).zip(weights) {
                    sum = Lanes::load(simd, values).mul_add(Lanes::splat(simd, weight), sum);
                }
                total = total + sum;
            }
            for (out, sum) in out.iter_mut().zip(total.as_slice()) {
                *out += terms.scale * sum.to_f64();
            }
        }
    }
}

/// Writes the exponents of `Q` queries from `first` on, for the rows from `lane` on.
#[inline(always)]
fn write_exponents<T: Real, S: Simd, const DISTANCE: bool, const N: usize, const Q: usize>(
    simd: S,
    (features, lane, row_offsets): (&[[T; PANEL]], usize, Lanes<T, S, N>),
    terms: Terms<'_, T>,
    first: usize,
    out: &mut [T],
) {
    let (step, queries) = (Lanes::<T, S, N>::LEN, &terms.queries[first * features.len()..]);
    let statistic = if DISTANCE { Statistic::SquaredDistance } else { Statistic::Dot };
    let arguments =
        sums::<T, S, N, Q>(simd, statistic, (features, lane), (queries, features.len()));
    let (offsets, out) = (&terms.offsets[first..][..Q], &mut out[..Q * step]);
    for q in 0..Q {
        let exponents = if DISTANCE {
            terms.rbf.of_distance(arguments[q])
        } else {
            terms.rbf.of_dot(arguments[q], row_offsets + Lanes::splat(simd, offsets[q]))
        };
        exponents.store(&mut out[q * step..]);
    }
}
