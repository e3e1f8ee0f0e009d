//! The thresholds and size estimates that affect only speed or memory.
//!
//! Changing one may reorder a sum, and so change the last digits of a model, but no certificate
//! rests on any of them. The constants that one does rest on stay where [`crate::dual`] uses them.
//! The *cost* of a kernel value is its number of multiply-adds.

/// From this cost on, reading a kernel value from a cache is faster than computing it again.
pub(crate) const MIN_COST_TO_CACHE: f64 = 100.0;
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

/// A smaller machine has too few tiles to skip any, however local the kernel is.
pub(crate) const MIN_ROWS_TO_SKIP: usize = 1400;
/// The rows to pack for one product, at `packed_len` values each. Every such batch gathers all columns
/// again, so it must be larger where most are then skipped.
pub(crate) fn rows_at_once(packed_len: usize, near_share: f64) -> usize {
    let wanted = (4096.0 / (near_share * near_share)) as usize;
    wanted.min((1 << 21) / packed_len.max(8)).max(4096)
}

/// Computing a whole kernel matrix costs about this many fits, so a search with fewer does not.
pub(crate) const MIN_FITS_TO_STORE: usize = 3;
/// A whole matrix is computed in strips of this many rows, which are packed once each.
pub(crate) const STRIP_ROWS: usize = 256;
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
/// Duplicate rows are merged only if that removes this share of the rows, to repay the merging.
pub(crate) const MIN_DUPLICATE_SAVING: f64 = 0.02;
/// A training set with fewer rows is solved too quickly to repay a search for duplicates.
pub(crate) const MIN_ROWS_TO_DEDUPLICATE: usize = 128;
/// The fewest rows whose hashing repays handing them to another thread.
pub(crate) const MIN_HASHES_PER_THREAD: usize = 2048;
/// If at most one support vector in this many is on its bound, the free ones hardly change with C,
/// so a warm start for the next C moves only those on their bounds.
pub(crate) const FEW_AT_BOUND: usize = 10;

/// To keep threads busy, the memory budget is split this many ways if each share is still enough.
pub(crate) const USUAL_SHARES: usize = 4;
/// A share is enough if it holds one part in this many of what its cache could use. The columns of
/// most solutions fit in that, and with less they would be computed twice.
pub(crate) const ENOUGH_CACHE_DIVISOR: usize = 10;
/// No share is made smaller than this many bytes beyond two copies of its problem's rows.
pub(crate) const MIN_SHARE_BYTES: usize = 1 << 20;
/// A search leaves one part in this many as room for the solvers beside a stored matrix.
pub(crate) const HEADROOM_DIVISOR: usize = 8;
/// The most folds whose machines a job of a search holds in memory at once.
pub(crate) const MAX_FOLDS_AT_ONCE: usize = 8;

/// About the most bytes for a row's number, class, target and penalty in a fit, with their copies.
pub(crate) const LIST_BYTES_PER_ROW: usize = 96;
/// The bytes of SMO's vectors for each variable.
pub(crate) const SMO_BYTES_PER_VARIABLE: usize = 200;
/// The most bytes that SMO can use for the kernel values of its working set.
pub(crate) const MAX_WORKING_SET_BYTES: usize = 96 << 20;
/// The bytes of a large factor, if a third of the variables are in doubt. Few fits repay one of over 10,000.
pub(crate) fn factor_bytes(variables: usize) -> usize {
    2 * (variables / 3).min(10_000).pow(2)
}
/// The bytes of a linear solver's vectors for each row.
pub(crate) const LINEAR_BYTES_PER_ROW: usize = 150;
/// Newton's two square matrices are budgeted for at most this many features.
pub(crate) const MAX_NEWTON_COLUMNS: usize = 4096;
/// The bytes of a support vector's coefficient, in a solver's result and in the model together.
pub(crate) const BYTES_PER_TERM: usize = 48;
/// The bytes of a machine apart from its coefficients, counted in the same way.
pub(crate) const BYTES_PER_MACHINE: usize = 640;
