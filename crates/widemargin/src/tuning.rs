//! The thresholds and size estimates that affect only speed or memory.
//!
//! Changing one may reorder a sum, and so change the last digits of a model, but no certificate
//! rests on any of them. The constants that one does rest on stay where [`crate::dual`] uses them.

/// Computing a whole kernel matrix costs about this many fits, so a search with fewer does not.
pub(crate) const MIN_FITS_TO_STORE: usize = 3;
/// With fewer one-vs-one machines, too few values are computed twice to repay storing the matrix.
pub(crate) const MIN_MACHINES_TO_STORE: usize = 40;
/// Duplicate rows are merged only if that removes this share of the rows, to repay the merging.
pub(crate) const MIN_DUPLICATE_SAVING: f64 = 0.02;
/// A training set with fewer rows is solved too quickly to repay a search for duplicates.
pub(crate) const MIN_ROWS_TO_DEDUPLICATE: usize = 128;
/// The fewest rows whose hashing repays handing them to another thread.
pub(crate) const MIN_HASHES_PER_THREAD: usize = 2048;
/// Their table starts with room for no more than this, so that it stays in the cache if few rows are distinct.
pub(crate) const MAX_RESERVED_HASHES: usize = 1 << 16;
/// If at most one support vector in this many is on its bound, the free ones hardly change with C,
/// so a warm start for the next C moves only those on their bounds.
pub(crate) const FEW_AT_BOUND: usize = 10;

/// On up to this many rows, a linear regression can afford to try SMO too.
pub(crate) const TINY_REGRESSION_ROWS: usize = 8;

/// The memory budget is split at least this many ways, even if a share is then not enough, since a second thread gains more.
pub(crate) const MIN_SHARES: usize = 2;
/// A search with fewer jobs at once than this splits their shares again, among their machines.
pub(crate) const SEARCH_SHARES: usize = 4;
/// No share is made smaller than this many bytes beyond two copies of its problem's rows.
pub(crate) const MIN_SHARE_BYTES: usize = 1 << 20;
/// The fewest places for results whose fresh memory repays another thread.
pub(crate) const MIN_SLOTS_PER_THREAD: usize = 1 << 14;
/// A search leaves one part in this many as room for the solvers beside a stored matrix.
pub(crate) const HEADROOM_DIVISOR: usize = 8;
/// The most folds whose machines a job of a search holds in memory at once.
pub(crate) const MAX_FOLDS_AT_ONCE: usize = 8;

/// About the most bytes for a row's number, class, target and penalty in a fit, with their copies.
pub(crate) const LIST_BYTES_PER_ROW: usize = 96;
/// The bytes of SMO's vectors for each variable.
pub(crate) const SMO_BYTES_PER_VARIABLE: usize = 200;
/// The bytes that SMO reserves for each pair of variables in its working set.
pub(crate) const BLOCK_BYTES_PER_PAIR: usize = 24;
/// Those of its largest set, and of one whose columns are computed ahead in batches.
pub(crate) const MAX_WORKING_SET_BYTES: usize = 96 << 20;
pub(crate) const PREFETCHED_SET_BYTES: usize = 6 << 20;
/// Enough cache holds a quarter of the matrix in `f32`. Half of that costs a tenth of the speed, and more gains only
/// if most rows are support vectors. A small matrix is held whole, which costs little.
pub(crate) fn cache_bytes(variables: usize) -> usize {
    let whole = variables.saturating_mul(variables).saturating_mul(size_of::<f32>());
    (whole / 4).max(whole.min(16 << 20))
}
/// The bytes of a large factor, if a third of the variables are in doubt. Few fits repay one of over 10,000.
pub(crate) fn factor_bytes(variables: usize) -> usize {
    2 * (variables / 3).min(10_000).pow(2)
}
/// The bytes of a linear solver's vectors for each row.
pub(crate) const LINEAR_BYTES_PER_ROW: usize = 100;
/// Newton's two square matrices are budgeted for at most this many features. Wider data seldom has a use for them, and gets a quarter.
pub(crate) const MAX_NEWTON_COLUMNS: usize = 4096;
/// The bytes of a support vector's coefficient, in a solver's result and in the model together.
pub(crate) const BYTES_PER_TERM: usize = 48;
/// The bytes of a machine apart from its coefficients, counted in the same way.
pub(crate) const BYTES_PER_MACHINE: usize = 640;
