//! The thresholds that affect only the speed or the memory of prediction.

/// These limit the memory of one batch: its decision values, and the values in a scaled or packed copy.
pub(crate) const MAX_BATCH_VALUES: usize = 1 << 22;
pub(crate) const MAX_COPIED_VALUES: usize = 1 << 24;
/// Every batch gathers all support vectors again, so it must have more rows where most are then skipped.
pub(crate) fn max_batch_rows(near_share: f64) -> usize {
    (16_384.0 / near_share.max(0.125)) as usize
}
/// A prediction that can be cancelled checks for that after about a second's multiply-adds, but after no fewer rows than this.
pub(crate) fn max_cancellable_rows(cost_per_row: f64) -> usize {
    ((6e10 / cost_per_row) as usize).max(256)
}
/// If `f32` may err by this much, it would leave most labels in doubt, as the margin lies at 1.
pub(crate) const MAX_F32_ERROR: f64 = 0.9;
/// Integers may err by this much for their speed. Each label that they leave in doubt costs four times their time.
pub(crate) const MAX_INTEGER_ERROR: f64 = 0.7;
/// The fewest rows that are worth checking on another thread.
pub(crate) const MIN_TASK_ROWS: usize = 1024;
/// Fewer rows than this are faster one by one than packed for SIMD.
pub(crate) const MIN_PACKED_ROWS: usize = 16;
/// The fewest decision values that are worth scoring on another thread.
pub(crate) const MIN_TASK_VALUES: usize = 1 << 13;

/// Guessing a one-vs-one class saves time only if a class's machines use at most this share of the vectors, on average.
pub(crate) const MAX_VECTOR_SHARE: f64 = 0.4;
/// Gathering each class's vectors takes time, which a batch repays if it has this many rows for each class.
pub(crate) const MIN_ROWS_PER_CLASS: usize = 256;
/// For the same reason, a class is not tested in a round in which fewer rows have it as their candidate.
pub(crate) const MIN_ROWS_PER_TEST: usize = 8;
/// The first guess compares a row with one support vector in this many.
pub(crate) const SAMPLE_STEP: usize = 24;
/// The most candidates to try for a row. Classes can beat each other in a cycle, so none may ever win.
pub(crate) const MAX_ROUNDS: usize = 3;

/// From this many one-vs-one classes on, summing all machines takes longer than the kernel values in `f64`.
pub(crate) const MIN_TOURNAMENT_CLASSES: usize = 128;
/// A thread holds the kernel values of this many rows at a time: one SIMD panel.
pub(crate) const TOURNAMENT_ROWS: usize = 64;
/// All threads together hold at most this many times [`MAX_BATCH_VALUES`], so that a large model still fills a panel.
pub(crate) const TOURNAMENT_BATCH_FACTOR: usize = 8;

/// An ONNX graph computes kernel values for this many support vectors at a time.
#[cfg(feature = "onnx")]
pub(crate) const ONNX_TILE_VECTORS: usize = 1024;
/// It takes as many rows at a time as give this many values. Fewer cost more calls, and more outgrow the cache.
#[cfg(feature = "onnx")]
pub(crate) const ONNX_BLOCK_VALUES: usize = 1 << 18;
