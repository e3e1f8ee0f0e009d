//! The thresholds that affect only speed or memory. The *cost* of a kernel value is its number of multiply-adds.

/// From this cost on, reading a kernel value from memory is faster than computing it again.
pub(crate) const MIN_COST_TO_STORE: f64 = 100.0;
/// One machine's cache needs more to beat a matrix product of wide dense rows, which runs near the processor's peak.
pub(crate) const MIN_PRODUCT_COST_TO_CACHE: f64 = 170.0;
/// Machines of up to this many rows gain from a stored matrix. The smallest compute their values one by one, and large ones need few of theirs.
pub(crate) fn max_rows_to_store(is_costly: bool) -> usize {
    if is_costly { 192 } else { 16 }
}
/// The nanoseconds of one multiply-add, from which the optimiser estimates the time of its methods.
pub(crate) const MULTIPLY_ADD_TIME: f64 = 0.025;
/// The cost that it assumes for reading a stored value, and for the user's own kernel.
pub(crate) const STORED_COST: f64 = 16.0;
pub(crate) const CUSTOM_COST: f64 = 4000.0;
/// Up to this cost, all columns of a small problem together fit in one call's work, so the
/// optimiser need not batch them in order to check its limits.
pub(crate) const MAX_UNBATCHED_COST: usize = 1000;
/// The multiply-adds between two checks of the limits: about a tenth of a second.
pub(crate) const WORK_PER_CALL: usize = 4_000_000_000;
/// A call is counted as computing at least this share of its values, since some calls skip none.
pub(crate) const MIN_NEAR_SHARE: f64 = 0.125;
/// The values between two such checks for the user's own kernel, whose speed is unknown.
pub(crate) const CUSTOM_VALUES_PER_CALL: usize = 4096;
/// The same if it fills a block at a call, which must be large to repay the call.
pub(crate) const CUSTOM_BLOCK_VALUES_PER_CALL: usize = 1 << 21;

/// What a row may add to its error in `f32`, so that it can be rounded to integers although it lies on no grid. That leaves more
/// rows to the check in `f64`. It pays only where each value is computed several times, as it is without a cache.
pub(crate) fn extra_f32_error(most_rows: usize, columns: usize) -> f64 {
    if most_rows >= 2048 && (columns as f64) < MIN_PRODUCT_COST_TO_CACHE { 1e-3 } else { 0.0 }
}

/// A smaller machine has too few tiles to skip any, however local the kernel is.
pub(crate) const MIN_ROWS_TO_SKIP: usize = 1400;
/// The rows to pack for one product, at `packed_len` values each. Every such batch gathers all columns
/// again, so it must be larger where most are then skipped.
pub(crate) fn rows_at_once(packed_len: usize, near_share: f64) -> usize {
    let wanted = (4096.0 / (near_share * near_share)) as usize;
    wanted.min((1 << 21) / packed_len.max(8)).max(4096)
}

/// A whole matrix is computed in strips of this many rows, which are packed once each.
pub(crate) const STRIP_ROWS: usize = 256;
/// Its other triangle is copied this many columns at a time, whose values in a row fill two cache lines.
pub(crate) const MIRRORED_COLUMNS: usize = 16;
/// The columns of a stored matrix to read between two checks of the limits. Reading is cheap.
pub(crate) const STORED_COLUMNS_PER_CALL: usize = 4096;
/// A product with a stored matrix is divided among threads in chunks of this many rows.
pub(crate) const PRODUCT_CHUNK_ROWS: usize = 1024;
/// The fewest values of such a product that repay handing them to another thread.
pub(crate) const MIN_VALUES_PER_THREAD: usize = 1 << 17;

/// A regression's pairs of variables share their kernel values only if that saves this share of
/// the rows, since copying each value to both has a cost too.
pub(crate) const MIN_PAIR_SAVING: f64 = 0.2;
/// Up to this many rows fit in one SIMD panel, so merging their pairs would save nothing.
pub(crate) const PANEL_ROWS: usize = 64;
