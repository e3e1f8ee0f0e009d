//! The statistics of dense panels and dense queries.

use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::vectorized;

use crate::function::statistic::{Statistic, specialised};
use crate::tile::{PANEL, SLICE_WIDTH, panel_of};

vectorized!(
    /// Fills `block` with the statistic, term by term.
    /// The lanes past the first `rows` may be left as they were.
    pub(crate) fn first_stage<T: Real, S: Simd>(
        simd: S,
        statistic: Statistic,
        panels: &[T],
        rows: usize,
        queries: &[T],
        block: &mut [T],
    ) {
        // With only 16 registers and several queries, `N = 2` leaves room for more queries at once.
        let is_crowded = S::REGISTER_COUNT < 32 && block.len() >= 2 * rows.max(PANEL);
        if is_crowded && statistic == Statistic::Dot {
            fill_block::<T, S, 2>(simd, Statistic::Dot, panels, rows, queries, block);
        } else {
            specialised!(
                statistic,
                fill_block::<T, S, 4>(simd, statistic, panels, rows, queries, block)
            );
        }
    }
);

/// Takes `N` registers of samples at a time, against as many queries as the other registers hold.
#[inline(always)]
fn fill_block<T: Real, S: Simd, const N: usize>(
    simd: S,
    statistic: Statistic,
    panels: &[T],
    rows: usize,
    queries: &[T],
    block: &mut [T],
) {
    let (lanes, step) = (rows.next_multiple_of(PANEL), Lanes::<T, S, N>::LEN);
    let (width, count) = (panels.len() / lanes, block.len() / lanes);
    let max_queries = S::REGISTER_COUNT / N - 1 - usize::from(statistic.is_distance());
    for first in (0..rows).step_by(step) {
        let panel = panel_of(panels, width, first);
        for start in (0..width.max(1)).step_by(SLICE_WIDTH) {
            let features = &panel[start..width.min(start + SLICE_WIDTH)];
            let slice = PanelSlice {
                statistic,
                features,
                lane: first % PANEL,
                width,
                lanes,
                adds: start > 0,
            };
            let mut done = 0;
            while done < count {
                let (queries, out) =
                    (&queries[done * width + start..], &mut block[done * lanes + first..]);
                done += match max_queries.min(count - done) {
                    6.. => slice.compute::<S, N, 6>(simd, queries, out),
                    4.. => slice.compute::<S, N, 4>(simd, queries, out),
                    2.. => slice.compute::<S, N, 2>(simd, queries, out),
                    _ => slice.compute::<S, N, 1>(simd, queries, out),
                };
            }
        }
    }
}

/// Some features of a panel's samples from `lane` on.
#[derive(Clone, Copy)]
struct PanelSlice<'a, T> {
    statistic: Statistic,
    features: &'a [[T; PANEL]],
    lane: usize,
    /// The strides of the queries and of their results.
    width: usize,
    lanes: usize,
    /// Whether to add to the results, which then hold the sums of earlier slices.
    adds: bool,
}

impl<T: Real> PanelSlice<'_, T> {
    /// Computes the results of the first `Q` queries, and returns `Q`.
    #[inline(always)]
    fn compute<S: Simd, const N: usize, const Q: usize>(
        self,
        simd: S,
        queries: &[T],
        out: &mut [T],
    ) -> usize {
        let sums = sums::<T, S, N, Q>(
            simd,
            self.statistic,
            (self.features, self.lane),
            (queries, self.width),
        );
        for q in 0..Q {
            let out = &mut out[q * self.lanes..];
            if self.adds { sums[q] + Lanes::load(simd, out) } else { sums[q] }.store(out);
        }
        Q
    }
}

/// The statistics of `N` registers of samples, from `lane` on, and `Q`
/// queries that lie `stride` apart. All the sums stay in registers.
#[inline(always)]
pub(crate) fn sums<T: Real, S: Simd, const N: usize, const Q: usize>(
    simd: S,
    statistic: Statistic,
    (features, lane): (&[[T; PANEL]], usize),
    (queries, stride): (&[T], usize),
) -> [Lanes<T, S, N>; Q] {
    let (len, step) = (features.len(), Lanes::<T, S, N>::LEN);
    // Cutting the queries to length and rounding `lane`, which is already a multiple of `step`, let
    // the compiler remove the bounds checks from the loop.
    let mut queries = [queries; Q];
    for (q, query) in queries.iter_mut().enumerate() {
        *query = &query[q * stride..][..len];
    }
    let lane = lane % PANEL / step * step;
    let mut sums = [Lanes::splat(simd, T::ZERO); Q];
    for j in 0..len {
        let x = Lanes::load(simd, &features[j][lane..]);
        for (sum, query) in sums.iter_mut().zip(queries) {
            let z = Lanes::splat(simd, query[j]);
            *sum = statistic.add_term(x, z, *sum);
        }
    }
    sums
}
