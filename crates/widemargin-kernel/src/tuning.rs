//! The thresholds that trade only speed and memory: choices of path, block sizes and cost estimates.
//!
//! Changing one can change the last bits of a result, but every error bound still holds. The limits
//! that protect accuracy are in `precision`, `integer`, `families`, `function`, `layout::choose` and `compute::one_row`.

use crate::function::statistic::Statistic;
use crate::tile::PANEL;

// Dense or sparse, dot products or differences.

/// Rows of up to this many columns are narrow. There RBF can afford differences, which take twice
/// the arithmetic of dot products, and a product is fastest in registers.
pub(crate) const MAX_NARROW_WIDTH: usize = 64;
/// With fewer columns, the RBF exponent's extra terms cost as much as dot products save.
pub(crate) const MIN_RBF_DOTS_WIDTH: usize = 6;
/// Data is sparse if fewer than one value in this many is non-zero, so that skipping zeros pays.
pub(crate) const SPARSE_RATIO: usize = 4;
/// Rows of up to this many columns count as dense in any case, as they have few zeros to skip.
pub(crate) const MAX_ALWAYS_DENSE_WIDTH: usize = 16;
/// Up to this many features a panel takes at most 8 MiB, and so may be mostly padding.
pub(crate) const MAX_PADDED_WIDTH: usize = 1 << 14;
/// A wider panel needs this many samples, or it would be several times as large as they are.
pub(crate) const MIN_WIDE_PANEL_SAMPLES: usize = PANEL / 4;
/// The centre is the mean of at most this many samples, since it need only lie among them.
pub(crate) const CENTRE_SAMPLES: usize = 256;

// Sparse columns: panels or posting lists.

/// A column goes into panels if one row in this many uses it, as a match costs 16 panel values.
pub(crate) const FREQUENT_RATIO: usize = 16;
/// All columns go into panels, which saves the pass over posting lists, if there are at most this
/// many and one panel value in [`ALL_FREQUENT_RATIO`] is non-zero.
pub(crate) const MAX_ALL_FREQUENT_COLUMNS: usize = 512;
pub(crate) const ALL_FREQUENT_RATIO: usize = 32;
/// A tile with posting lists has at least this many rows, so that each look-up serves many.
pub(crate) const MIN_POSTING_TILE_ROWS: usize = 8 * PANEL;
/// A query looks up this many posting lists before it reads any.
pub(crate) const LISTS_AT_ONCE: usize = 32;

// Integers.

/// With fewer samples or features than this, rounding them takes longer than it saves.
pub(crate) const MIN_INTEGER_SAMPLES: usize = 256;
pub(crate) const MIN_INTEGER_WIDTH: usize = 32;
/// Off a grid, each value is also scaled by two steps, and more rows are checked in `f64`.
pub(crate) const MIN_OFF_GRID_WIDTH: usize = 64;
/// A grid is guessed from this many samples, and at most this many non-zeros of each.
pub(crate) const GRID_PROBE_SAMPLES: usize = 32;
pub(crate) const GRID_PROBE_VALUES: usize = 128;

// Local kernels.

/// With fewer rows or columns than this, ordering the samples costs more than skipping saves.
pub(crate) const MIN_LOCAL_SAMPLES: usize = 2048;
/// With more features than this, bounding boxes are costly and seldom apart.
pub(crate) const MAX_LOCAL_WIDTH: usize = 1024;
/// Testing boxes, and losing the symmetry of the check, pay only if at most this share of the values is left.
pub(crate) const MAX_NEAR_SHARE: f64 = 0.5;
/// The pairs of samples on which that share is first estimated, and the queries and tiles on which it is then measured.
pub(crate) const PROBE_PAIRS: usize = 128;
pub(crate) const PROBE_QUERIES: usize = 512;
pub(crate) const PROBE_TILES: usize = 24;
/// Differences beat dot products if only this many features vary within a tile.
pub(crate) const MAX_VARYING_FEATURES: usize = 32;
/// A cell of up to one tile is not split, as the order within a tile does not matter.
pub(crate) const LEAF_SAMPLES: usize = NARROW_BLOCK.0;
/// Each split takes a pass over its cell, so data that only ever splits unevenly is left partly unordered.
pub(crate) const MAX_SPLIT_DEPTH: usize = 96;
/// The tree is grown on one sample in this many, and a split is judged on at most so many of those:
/// enough to notice the rarer categories.
pub(crate) const SAMPLES_PER_TREE_SAMPLE: usize = 8;
pub(crate) const MAX_SAMPLES_PER_SPLIT: usize = 256;
/// Queries are gathered up to this many values at a time, since each tile is near only a few of them.
pub(crate) const LOCAL_QUERY_VALUES: usize = 1 << 19;
/// Tiles are cut short at most once for this many rows, since each is padded to whole panels.
pub(crate) const ROWS_PER_CUT: usize = PANEL / 2;
/// They are cut only where the squared distance from one row to the next is this many times the usual one.
pub(crate) const MIN_JUMP_RATIO: f64 = 4.0;

/// With a greater share of near pairs, the samples are not even ordered, as boxes leave more than pairs do.
/// Sparse rows are likely to have constant features, which repay the order too.
pub(crate) fn max_near_pairs(is_sparse: bool) -> f64 {
    if is_sparse { 0.75 } else { 0.35 }
}

// Blocks, sized to stay in the processor's caches. A shape is `(tile rows, queries)`.

pub(crate) const NARROW_BLOCK: (usize, usize) = (2 * PANEL, 24);
/// Each tile of a local kernel has to find its queries, which a larger one repays better.
pub(crate) const LOCAL_BLOCK: (usize, usize) = (8 * PANEL, 8);
pub(crate) const MIN_LOCAL_SPARSE_ROWS: usize = 4 * PANEL;
/// Many queries reuse each slice of a wide panel while it is in the first-level cache.
pub(crate) const WIDE_BLOCK: (usize, usize) = (PANEL, 192);
/// Values that are computed one at a time reuse nothing, so their blocks are small.
pub(crate) const ENTRYWISE_BLOCK: (usize, usize) = (PANEL, 16);
/// The caller's function may cost much for each call, as one in another language does.
pub(crate) const CUSTOM_BLOCK: (usize, usize) = (16 * PANEL, 192);
/// Its diagonal is read from square blocks of this many rows.
pub(crate) const CUSTOM_DIAGONAL_ROWS: usize = 64;
/// The rows of a sparse tile depend on the data.
pub(crate) const SPARSE_BLOCK_QUERIES: usize = 16;
/// Queries are gathered this many at a time, which bounds their memory. Every block size divides it.
pub(crate) const GATHERED_QUERIES: usize = 576;
/// A whole matrix is filled this many rows at a time, which bounds the buffer that is transposed.
pub(crate) const FILL_ROWS: usize = 256;

// One row against many.

/// The most values in a dense copy of the many rows. A larger one would leave the cache.
pub(crate) const MAX_ONE_ROW_PANEL_VALUES: usize = 1 << 18;
/// The rows must store one value in this many of that copy, or it would be mostly zeros.
pub(crate) const ONE_ROW_PANEL_RATIO: usize = 8;

// Estimated costs, in multiply-adds of one SIMD lane.

/// Turning a dot product or a distance into a kernel value.
pub(crate) const FORMULA_COST: usize = 12;
/// One term of a statistic. That of χ² has a division, most of which overlaps with the loads.
pub(crate) fn term_cost(statistic: Statistic) -> usize {
    match statistic {
        Statistic::Dot | Statistic::SquaredDistance => 1,
        Statistic::L1Distance => 2,
        Statistic::Chi2Distance => 3,
    }
}
/// Loading a value from a sparse panel, adding a match in a posting list, and finding a list.
pub(crate) const PANEL_COST: f64 = 2.0;
pub(crate) const MATCH_COST: f64 = 32.0;
pub(crate) const LOOKUP_COST: f64 = 800.0;
/// One stored feature of a value that is computed without SIMD.
pub(crate) const SCALAR_FEATURE_COST: usize = 64;
/// A whole value that is computed without SIMD, as assumed when dividing work among threads.
pub(crate) const ENTRYWISE_COST: usize = 2048;
/// The least work that is worth handing to another thread.
pub(crate) const MIN_TASK_COST: usize = 1 << 20;
/// Beyond that cost a task has at most this many tiles, so that the threads end together even if the work lies in a few.
pub(crate) const MAX_TASK_TILES: usize = 4;

/// The fewest samples that are worth reading on another thread: about 2¹⁶ values.
pub(crate) fn samples_per_task(width: usize) -> usize {
    (1 << 16) / width.clamp(8, 1 << 10)
}

/// The fewest tiles that are worth packing on another thread. Packing a value costs about 32
/// multiply-adds, and a row's overhead is that of 8 values.
pub(crate) fn tiles_per_packing_task(tile_rows: usize, values_per_row: usize) -> usize {
    (MIN_TASK_COST / 32).div_ceil(tile_rows * (values_per_row + 8))
}
