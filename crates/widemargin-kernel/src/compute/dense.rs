//! Dot products and distances between dense panels and dense queries.

use std::array::from_fn;

use rayon::prelude::*;
use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::memory::{self, OutOfMemory};
use widemargin_core::{Row, SimdLevel, vectorized};

use crate::compute::engine::{PANEL, Tile, zeros};
use crate::layout::choose::{Layout, Samples};

/// Wide rows are summed this many features at a time. That keeps a panel's slice in the first-level
/// cache, and the bound on its rounding error short.
pub(crate) const SLICE: usize = 128;
/// Packing this many rows at a time writes whole cache lines.
pub(crate) const GROUP: usize = 16;

/// Writes a sample, less the centre, as dense values of `T`.
fn centred<T: Real>(layout: &Layout, row: Row<'_>, out: &mut [T]) {
    // Differences of `f64` inputs are more exact than those of their centred copies.
    let helps = T::IS_SINGLE || !layout.takes_differences();
    match layout.centre.as_ref().filter(|_| helps) {
        Some(centre) => {
            if row.stored() < out.len() {
                out.iter_mut().zip(centre).for_each(|(out, mean)| *out = T::from_f64(0.0 - mean));
            }
            row.for_each(|j, x| out[j] = T::from_f64(x - centre[j]));
        }
        None => {
            out.fill(T::ZERO);
            row.for_each(|j, x| out[j] = T::from_f64(x));
        }
    }
}

/// Every sample as `f32` computes with it. Training packs the same rows again and again, and
/// reading them from here is several times faster.
pub(crate) fn singles(layout: &Layout, samples: Samples<'_>) -> Result<Vec<f32>, OutOfMemory> {
    let mut all = memory::zeros(samples.len() * layout.width)?;
    let rows = all.par_chunks_mut(layout.width.max(1)).with_min_len(samples.per_task()).enumerate();
    rows.for_each(|(sample, out)| centred(layout, samples.get(sample), out));
    Ok(all)
}

pub(crate) fn gather<T: Real>(
    layout: &Layout,
    samples: Samples<'_>,
    chosen: impl ExactSizeIterator<Item = usize>,
    out: &mut Vec<T>,
) {
    let width = layout.width;
    out.resize(chosen.len() * width, T::ZERO);
    for (k, sample) in chosen.enumerate() {
        let out = &mut out[k * width..][..width];
        match layout.singles.as_ref().filter(|_| T::IS_SINGLE) {
            Some(all) => out
                .iter_mut()
                .zip(&all[sample * width..])
                .for_each(|(out, &x)| *out = T::from_f64(x.into())),
            None => centred(layout, samples.get(sample), out),
        }
    }
}

pub(crate) fn pack<T: Real>(
    level: SimdLevel,
    layout: &Layout,
    samples: Samples<'_>,
    tile: &mut Tile<T>,
) {
    let width = layout.width;
    let mut group = Vec::with_capacity(GROUP * width);
    tile.panels = zeros(tile.lanes() * width);
    for (first, rows) in (0..).step_by(GROUP).zip(tile.rows.chunks(GROUP)) {
        gather(layout, samples, rows.iter().copied(), &mut group);
        group.resize(GROUP * width, T::ZERO);
        let panel = &mut tile.panels.as_chunks_mut::<PANEL>().0[first / PANEL * width..][..width];
        transpose(level, &group, first % PANEL, panel);
    }
}

vectorized!(
    /// Writes a group's rows into the lanes from `lane` on.
    fn transpose<T: Real, S: Simd>(_simd: S, group: &[T], lane: usize, panel: &mut [[T; PANEL]]) {
        // The compiler transposes a strip this wide in registers.
        const STRIP: usize = 4;
        let (width, lane) = (panel.len(), lane % PANEL / GROUP);
        let rows: [_; GROUP] = from_fn(|k| group[k * width..][..width].as_chunks::<STRIP>());
        let (strips, rest) = panel.as_chunks_mut::<STRIP>();
        for (s, strip) in strips.iter_mut().enumerate() {
            let mut values = [[T::ZERO; STRIP]; GROUP];
            for k in 0..GROUP {
                values[k] = rows[k].0[s];
            }
            for (j, feature) in strip.iter_mut().enumerate() {
                for k in 0..GROUP {
                    feature[lane * GROUP + k] = values[k][j];
                }
            }
        }
        for (j, feature) in rest.iter_mut().enumerate() {
            (0..GROUP).for_each(|k| feature[lane * GROUP + k] = rows[k].1[j]);
        }
    }
);

vectorized!(
    pub(crate) fn squared_distances<T: Real, S: Simd>(
        simd: S,
        panels: (&[T], usize),
        queries: &[T],
        block: &mut [T],
    ) {
        sweep::<T, S, true, 4>(simd, panels, queries, block);
    }
);

vectorized!(
    pub(crate) fn dots<T: Real, S: Simd>(
        simd: S,
        panels: (&[T], usize),
        queries: &[T],
        block: &mut [T],
    ) {
        if S::REGISTER_COUNT >= 32 || block.len() < 2 * panels.1.max(PANEL) {
            sweep::<T, S, false, 4>(simd, panels, queries, block);
        } else {
            sweep::<T, S, false, 2>(simd, panels, queries, block);
        }
    }
);

/// Runs all the queries past each slice of `N` registers of samples, as many at once as the other registers allow.
/// The panels come with their number of rows, past which the block may be left as it was.
#[inline(always)]
fn sweep<T: Real, S: Simd, const DISTANCE: bool, const N: usize>(
    simd: S,
    (panels, rows): (&[T], usize),
    queries: &[T],
    block: &mut [T],
) {
    let (lanes, step) = (rows.next_multiple_of(PANEL), Lanes::<T, S, N>::LEN);
    let (width, count) = (panels.len() / lanes, block.len() / lanes);
    let most = S::REGISTER_COUNT / N - 1 - usize::from(DISTANCE);
    for first in (0..rows).step_by(step) {
        let panel = &panels.as_chunks::<PANEL>().0[first / PANEL * width..][..width];
        for start in (0..width.max(1)).step_by(SLICE) {
            let features = &panel[start..width.min(start + SLICE)];
            let slice = Slice { features, lane: first % PANEL, width, lanes, adds: start > 0 };
            let mut done = 0;
            while done < count {
                let (queries, out) =
                    (&queries[done * width + start..], &mut block[done * lanes + first..]);
                done += match most.min(count - done) {
                    6.. => slice.against::<S, DISTANCE, N, 6>(simd, queries, out),
                    4.. => slice.against::<S, DISTANCE, N, 4>(simd, queries, out),
                    2.. => slice.against::<S, DISTANCE, N, 2>(simd, queries, out),
                    _ => slice.against::<S, DISTANCE, N, 1>(simd, queries, out),
                };
            }
        }
    }
}

/// Some features of a panel's samples from `lane` on.
#[derive(Clone, Copy)]
struct Slice<'a, T> {
    features: &'a [[T; PANEL]],
    lane: usize,
    /// The distances from one query to the next, and from its results to the next.
    width: usize,
    lanes: usize,
    /// Whether the results hold the sums of earlier slices.
    adds: bool,
}

impl<T: Real> Slice<'_, T> {
    /// Takes the first `Q` queries.
    #[inline(always)]
    fn against<S: Simd, const DISTANCE: bool, const N: usize, const Q: usize>(
        self,
        simd: S,
        queries: &[T],
        out: &mut [T],
    ) -> usize {
        let sums =
            sums::<T, S, DISTANCE, N, Q>(simd, (self.features, self.lane), (queries, self.width));
        for q in 0..Q {
            let out = &mut out[q * self.lanes..];
            if self.adds { sums[q] + Lanes::load(simd, out) } else { sums[q] }.store(out);
        }
        Q
    }
}

/// The dot products or squared distances between a panel's samples from a lane on, and `Q` queries that lie a
/// stride apart. All of them stay in registers.
#[inline(always)]
pub(crate) fn sums<T: Real, S: Simd, const DISTANCE: bool, const N: usize, const Q: usize>(
    simd: S,
    (features, lane): (&[[T; PANEL]], usize),
    (queries, stride): (&[T], usize),
) -> [Lanes<T, S, N>; Q] {
    let (len, step) = (features.len(), Lanes::<T, S, N>::LEN);
    // These lengths, and this rounding that changes nothing, prove every index below in range.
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
            *sum = if DISTANCE { (x - z).mul_add(x - z, *sum) } else { x.mul_add(z, *sum) };
        }
    }
    sums
}
