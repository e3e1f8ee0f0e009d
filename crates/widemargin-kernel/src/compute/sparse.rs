//! Dot products between a sparse tile and sparse queries.

use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::{SimdLevel, vectorized};

use crate::tile::{PANEL, Postings, Queries, Tile, panel_of};
use crate::tuning::MIN_PREFETCH_QUERIES;

/// Fills `block` with the dot products of the queries from `first` on.
pub(super) fn dots<T: Real>(
    level: SimdLevel,
    tile: &Tile<T>,
    queries: &Queries<T>,
    first: usize,
    block: &mut [T],
) {
    let (bounds, Postings { starts, entries }) = (&queries.bounds[2 * first..], &tile.postings);
    frequent_dots(level, tile, bounds, &queries.sparse, block);
    if entries.is_empty() {
        return;
    }
    for (q, dots) in block.chunks_exact_mut(tile.lanes()).enumerate() {
        for &(column, z) in &queries.sparse[bounds[2 * q + 1]..bounds[2 * q + 2]] {
            let list = starts[column as usize] as usize..starts[column as usize + 1] as usize;
            for &(lane, x) in &entries[list] {
                dots[lane as usize] += x * z;
            }
        }
    }
}

vectorized!(
    fn frequent_dots<T: Real, S: Simd>(
        simd: S,
        tile: &Tile<T>,
        bounds: &[usize],
        entries: &[(u32, T)],
        block: &mut [T],
    ) {
        if Lanes::<T, S, 8>::LEN <= PANEL {
            fill_block::<T, S, 8>(simd, tile, bounds, entries, block);
        } else {
            fill_block::<T, S, 4>(simd, tile, bounds, entries, block);
        }
    }
);

/// Takes `N` registers of samples at a time, which stay in cache while every query uses them.
#[inline(always)]
fn fill_block<T: Real, S: Simd, const N: usize>(
    simd: S,
    tile: &Tile<T>,
    bounds: &[usize],
    entries: &[(u32, T)],
    block: &mut [T],
) {
    let (step, width) = (Lanes::<T, S, N>::LEN, tile.panels.len() / tile.lanes());
    // After a tile's first block, its panels are already in cache.
    let prefetches = bounds[0] == 0 && block.len() >= MIN_PREFETCH_QUERIES * tile.lanes();
    for first in (0..tile.lanes()).step_by(step) {
        let panel = panel_of(&tile.panels, width, first);
        let lane = first % PANEL / step * step;
        if prefetches {
            prefetch(panel.as_flattened());
        }
        for (dots, bounds) in block.chunks_exact_mut(tile.lanes()).zip(bounds.as_chunks::<2>().0) {
            let mut sum = Lanes::<T, S, N>::splat(simd, T::ZERO);
            for &(column, z) in &entries[bounds[0]..bounds[1]] {
                sum = Lanes::load(simd, &panel[column as usize][lane..])
                    .mul_add(Lanes::splat(simd, z), sum);
            }
            sum.store(&mut dots[first..]);
        }
    }
}

/// Reads a value from each cache line. The processor fetches these lines together, whereas the
/// queries' scattered reads would wait for one line after another.
#[inline(always)]
fn prefetch<T: Copy>(values: &[T]) {
    values.iter().step_by(64 / size_of::<T>()).for_each(|&value| _ = std::hint::black_box(value));
}
