//! The [overlaps](crate::function::statistic), or dot products, of a sparse tile and sparse queries.

use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::{SimdLevel, prefetch, vectorized};

use crate::function::statistic::{Statistic, specialised};
use crate::layout::sparse::SparseRows;
use crate::tile::{BIT_PANEL, PANEL, Postings, Queries, Tile, panel_of};
use crate::tuning::LISTS_AT_ONCE;

/// Fills `block` with the overlaps of the queries from `first` on.
pub(super) fn overlaps<T: Real>(
    level: SimdLevel,
    statistic: Statistic,
    rows: &SparseRows,
    tile: &Tile<T>,
    queries: &Queries<T>,
    first: usize,
    block: &mut [T],
) {
    let bounds = &queries.bounds[2 * first..];
    if rows.has_bit_panels {
        count_matches(level, rows, tile, &queries.samples[first..], block);
    } else {
        frequent_overlaps(level, statistic, tile, bounds, &queries.sparse, block);
    }
    if !tile.postings.entries.is_empty() {
        specialised!(statistic, add_rare_overlaps(statistic, tile, bounds, &queries.sparse, block));
    }
}

#[inline(always)]
fn add_rare_overlaps<T: Real>(
    statistic: Statistic,
    tile: &Tile<T>,
    bounds: &[usize],
    queries: &[(u32, T)],
    block: &mut [T],
) {
    let Postings { starts, entries } = &tile.postings;
    let mut lists = [(&entries[..0], T::ZERO); LISTS_AT_ONCE];
    for (q, sums) in block.chunks_exact_mut(tile.lanes()).enumerate() {
        for query in queries[bounds[2 * q + 1]..bounds[2 * q + 2]].chunks(LISTS_AT_ONCE) {
            // The lists are found first, without a branch, so that their cache misses overlap.
            let mut found = 0;
            for &(column, z) in query {
                let (start, end) =
                    (starts[column as usize] as usize, starts[column as usize + 1] as usize);
                prefetch(entries.get(start..=start).unwrap_or_default());
                lists[found] = (&entries[start..end], z);
                found += usize::from(start < end);
            }
            for &(list, z) in &lists[..found] {
                for &(lane, x) in list {
                    // Adding −0 changes nothing, so the compiler leaves only the term, and a product in `T`.
                    sums[lane as usize] +=
                        T::from_f64(statistic.add_overlap(x.to_f64(), z.to_f64(), -0.0));
                }
            }
        }
    }
}

vectorized!(
    /// Every statistic's overlap of two 1s is 1. The compiler vectorises these loops by itself.
    fn count_matches<T: Real, S: Simd>(
        _simd: S,
        rows: &SparseRows,
        tile: &Tile<T>,
        queries: &[usize],
        block: &mut [T],
    ) {
        let (width, lanes) = (rows.frequent_columns.div_ceil(8), tile.lanes());
        for first in (0..lanes).step_by(BIT_PANEL) {
            let panel = &tile.bits[first / BIT_PANEL * width..][..width];
            for (sums, &query) in block.chunks_exact_mut(lanes).zip(queries) {
                let mut counts = [0_u8; BIT_PANEL];
                for &column in rows.frequent_columns_of(query) {
                    let pairs = counts.iter_mut().zip(&panel[column as usize / 8].0);
                    // With a shift here, the compiler would shift the panel instead of testing its bits.
                    let bit = [1, 2, 4, 8, 16, 32, 64, 128][column as usize % 8];
                    pairs.for_each(|(count, &x)| {
                        *count = count.wrapping_add(u8::from(x & bit != 0))
                    });
                }
                let parts = sums[first..].as_chunks_mut::<PANEL>().0.iter_mut();
                for (sums, counts) in parts.zip(counts.as_chunks::<PANEL>().0) {
                    for k in 0..PANEL {
                        sums[k] = T::from_f64(counts[k].into());
                    }
                }
            }
        }
    }
);

vectorized!(
    fn frequent_overlaps<T: Real, S: Simd>(
        simd: S,
        statistic: Statistic,
        tile: &Tile<T>,
        bounds: &[usize],
        entries: &[(u32, T)],
        block: &mut [T],
    ) {
        if Lanes::<T, S, 8>::LEN <= PANEL {
            specialised!(
                statistic,
                fill_block::<T, S, 8>(simd, statistic, tile, bounds, entries, block)
            );
        } else {
            specialised!(
                statistic,
                fill_block::<T, S, 4>(simd, statistic, tile, bounds, entries, block)
            );
        }
    }
);

/// Takes `N` registers of samples at a time, which stay in cache while every query uses them.
#[inline(always)]
fn fill_block<T: Real, S: Simd, const N: usize>(
    simd: S,
    statistic: Statistic,
    tile: &Tile<T>,
    bounds: &[usize],
    entries: &[(u32, T)],
    block: &mut [T],
) {
    let (step, width) = (Lanes::<T, S, N>::LEN, tile.panels.len() / tile.lanes());
    for first in (0..tile.lanes()).step_by(step) {
        let panel = panel_of(&tile.panels, width, first);
        let lane = first % PANEL / step * step;
        for (sums, bounds) in block.chunks_exact_mut(tile.lanes()).zip(bounds.as_chunks::<2>().0) {
            let mut sum = Lanes::<T, S, N>::splat(simd, T::ZERO);
            for &(column, z) in &entries[bounds[0]..bounds[1]] {
                let x = Lanes::load(simd, &panel[column as usize][lane..]);
                sum = statistic.add_overlap(x, Lanes::splat(simd, z), sum);
            }
            sum.store(&mut sums[first..]);
        }
    }
}
