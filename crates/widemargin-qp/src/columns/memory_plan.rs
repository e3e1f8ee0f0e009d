//! Divides the memory budget between the working set and the cache.

use crate::Matrix;
use crate::tuning::{self, LARGE_WORKING_SET};

/// Bytes for each pair of working variables: the block, and two matrices of a Newton step.
const BYTES_PER_PAIR: usize = 3 * size_of::<f64>();
/// Blocks that are solved at once may also still have the buffer of a larger set.
const BYTES_PER_POOLED_PAIR: usize = BYTES_PER_PAIR + size_of::<f64>();

#[derive(Clone, Copy)]
pub(crate) struct MemoryPlan {
    bytes: usize,
    is_costly: bool,
    /// Whether the cache computes a working set's columns ahead in batches, and not as steps need them.
    pub(crate) prefetches: bool,
    pub(crate) working_set: usize,
    pub(super) rows_at_once: usize,
    pub(crate) value_time: f64,
}

impl MemoryPlan {
    pub(crate) fn new(matrix: &dyn Matrix, bytes: usize, working_set: Option<usize>) -> Self {
        let (size, is_costly) = (matrix.size(), matrix.is_costly());
        // One block of all variables must leave a third of the budget, for a cache of the same values.
        let fits_whole = size <= LARGE_WORKING_SET && size * size * BYTES_PER_PAIR <= bytes / 3 * 2;
        let prefetches = is_costly && (matrix.needs_batches() || !fits_whole);
        let default = match size {
            _ if prefetches => size.min(tuning::PREFETCHED_WORKING_SET),
            ..=LARGE_WORKING_SET => size,
            _ => tuning::DEFAULT_WORKING_SET,
        };
        // A cache that prefetches gets at least half of the budget.
        let limit = (if prefetches { bytes / 2 } else { bytes } / BYTES_PER_PAIR).isqrt();
        let wanted = working_set.unwrap_or(default.max(2));
        let working_set = wanted.min(limit.max(tuning::MIN_WORKING_SET));
        Self {
            bytes,
            is_costly,
            prefetches,
            working_set,
            rows_at_once: matrix.rows_at_once(),
            value_time: matrix.value_time(),
        }
    }

    /// The plan with these bytes taken from its cache, but no more than half of that.
    pub(crate) fn without(self, bytes: usize) -> Self {
        Self { bytes: self.bytes - bytes.min(self.cache_bytes() / 2), ..self }
    }

    /// The working set's size times `factor`, as far as two such blocks fit the budget.
    pub(crate) fn grown_by(&self, factor: f64) -> usize {
        let limit = (self.bytes / 2 / BYTES_PER_POOLED_PAIR).isqrt().min(2 * LARGE_WORKING_SET);
        ((self.working_set as f64 * factor) as usize).min(limit).max(self.working_set)
    }

    /// How many blocks of this size the budget holds, if there is no cache.
    pub(crate) fn blocks_at_once(&self, size: usize) -> usize {
        (self.bytes / (BYTES_PER_POOLED_PAIR * size * size).max(1)).max(1)
    }

    /// What the working set leaves of the budget, or zero if the matrix is not worth caching.
    pub(super) fn cache_bytes(&self) -> usize {
        let left = self.bytes.saturating_sub(BYTES_PER_PAIR * self.working_set.pow(2));
        if self.is_costly { left } else { 0 }
    }

    /// Doubles the working set, within half of the budget. Returns `None` if it cannot grow.
    pub(super) fn grown(self) -> Option<Self> {
        let limit = (self.bytes / 2 / BYTES_PER_PAIR).isqrt();
        let limit = limit.clamp(tuning::MIN_GROWTH_LIMIT, LARGE_WORKING_SET);
        let working_set = limit.min(2 * self.working_set);
        (working_set > self.working_set).then_some(Self { working_set, ..self })
    }
}
