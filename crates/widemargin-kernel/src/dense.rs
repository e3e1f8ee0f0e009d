//! Dot products and distances between dense panels and dense queries.

use faer::linalg::matmul::matmul;
use faer::traits::ComplexField;
use faer::{Accum, MatMut, MatRef, Par};
use rayon::prelude::*;
use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::{Row, vectorized};

use crate::layout::{Layout, Method, Samples};
use crate::tile::{PANEL, Tile, zeros};

/// A wide product sums this many features at a time. That keeps a panel's slice in the first-level
/// cache, and the bound on its rounding error short.
pub(crate) const SLICE: usize = 128;

/// Writes a sample, less the centre, as dense values of `T`.
fn centred<T: Real>(layout: &Layout, row: Row<'_>, out: &mut [T]) {
    // Differences of `f64` inputs are more exact than those of their centred copies.
    let helps = T::IS_SINGLE || !matches!(layout.method, Method::Differences);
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

/// Every sample as `f32` computes with it. Training packs the same narrow rows again and again, and
/// reading them from here is several times faster.
pub(crate) fn singles(layout: &Layout, samples: Samples<'_>) -> Vec<f32> {
    let mut all = vec![0.0; samples.len() * layout.width];
    let rows = all.par_chunks_mut(layout.width.max(1)).with_min_len(4096).enumerate();
    rows.for_each(|(sample, out)| centred(layout, samples.get(sample), out));
    all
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

pub(crate) fn pack<T: Real>(layout: &Layout, samples: Samples<'_>, tile: &mut Tile<T>) {
    // Transposing 16 rows at a time writes whole cache lines.
    const GROUP: usize = 16;
    let width = layout.width;
    let mut group = Vec::new();
    tile.panels = zeros(tile.lanes() * width);
    for (first, rows) in (0..).step_by(GROUP).zip(tile.rows.chunks(GROUP)) {
        gather(layout, samples, rows.iter().copied(), &mut group);
        group.resize(GROUP * width, T::ZERO);
        let group: [&[T]; GROUP] = std::array::from_fn(|k| &group[k * width..][..width]);
        let panel = &mut tile.panels[first / PANEL * PANEL * width..][..PANEL * width];
        for (j, feature) in panel.as_chunks_mut::<PANEL>().0.iter_mut().enumerate() {
            feature[first % PANEL..][..GROUP]
                .iter_mut()
                .zip(&group)
                .for_each(|(out, row)| *out = row[j]);
        }
    }
}

vectorized!(
    pub(crate) fn squared_distances<T: Real, S: Simd>(
        simd: S,
        tile: &Tile<T>,
        queries: &[T],
        block: &mut [T],
    ) {
        sweep::<T, S, true>(simd, tile, queries, block);
    }
);

vectorized!(
    pub(crate) fn narrow_dots<T: Real, S: Simd>(
        simd: S,
        tile: &Tile<T>,
        queries: &[T],
        block: &mut [T],
    ) {
        sweep::<T, S, false>(simd, tile, queries, block);
    }
);

/// Takes as many queries at once as there are registers for.
#[inline(always)]
fn sweep<T: Real, S: Simd, const DISTANCE: bool>(
    simd: S,
    tile: &Tile<T>,
    mut queries: &[T],
    mut block: &mut [T],
) {
    let width = tile.panels.len() / tile.lanes();
    while !block.is_empty() {
        let left = block.len() / tile.lanes();
        let done = if left >= 4 && S::REGISTER_COUNT >= 32 {
            register_tiles::<T, S, DISTANCE, 4>(simd, tile, width, queries, block)
        } else if left >= 2 {
            register_tiles::<T, S, DISTANCE, 2>(simd, tile, width, queries, block)
        } else {
            register_tiles::<T, S, DISTANCE, 1>(simd, tile, width, queries, block)
        };
        queries = &queries[done * width..];
        block = &mut block[done * tile.lanes()..];
    }
}

/// The first `Q` queries against the whole tile, four registers of samples at a time.
#[inline(always)]
fn register_tiles<T: Real, S: Simd, const DISTANCE: bool, const Q: usize>(
    simd: S,
    tile: &Tile<T>,
    width: usize,
    queries: &[T],
    block: &mut [T],
) -> usize {
    let step = Lanes::<T, S, 4>::LEN;
    let queries: [&[T]; Q] = std::array::from_fn(|q| &queries[q * width..][..width]);
    for first in (0..tile.lanes()).step_by(step) {
        let panel = &tile.panels.as_chunks::<PANEL>().0[first / PANEL * width..][..width];
        let lane = first % PANEL / step * step;
        let mut sums = [Lanes::<T, S, 4>::splat(simd, T::ZERO); Q];
        for (j, feature) in panel.iter().enumerate() {
            let x = Lanes::load(simd, &feature[lane..]);
            for (sum, query) in sums.iter_mut().zip(queries) {
                let z = Lanes::splat(simd, query[j]);
                *sum = if DISTANCE { (x - z).mul_add(x - z, *sum) } else { x.mul_add(z, *sum) };
            }
        }
        for (q, sum) in sums.into_iter().enumerate() {
            sum.store(&mut block[q * tile.lanes() + first..]);
        }
    }
    Q
}

/// A wide tile is one panel, which is a column-major matrix as it lies.
pub(crate) fn wide_dots<T: Real>(tile: &Tile<T>, queries: &[T], block: &mut [T]) {
    use bytemuck::{cast_slice, cast_slice_mut};
    if T::IS_SINGLE {
        product(cast_slice(&tile.panels), cast_slice(queries), cast_slice_mut(block), 1.0_f32);
    } else {
        product(cast_slice(&tile.panels), cast_slice(queries), cast_slice_mut(block), 1.0_f64);
    }
}

fn product<T: ComplexField + Copy>(panel: &[T], queries: &[T], block: &mut [T], one: T) {
    let (width, count) = (panel.len() / PANEL, block.len() / PANEL);
    let panel = MatRef::from_column_major_slice(panel, PANEL, width);
    let queries = MatRef::from_column_major_slice(queries, width, count);
    for first in (0..width).step_by(SLICE) {
        let len = SLICE.min(width - first);
        let block = MatMut::from_column_major_slice_mut(block, PANEL, count);
        let accumulate = if first == 0 { Accum::Replace } else { Accum::Add };
        matmul(
            block,
            accumulate,
            panel.subcols(first, len),
            queries.subrows(first, len),
            one,
            Par::Seq,
        );
    }
}
