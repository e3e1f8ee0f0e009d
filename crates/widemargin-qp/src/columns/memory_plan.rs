//! Divides the memory budget between the working set and the cache.

use widemargin_core::lanes::Real;

use crate::columns::ColumnSource;
use crate::tuning::{self, LARGE_WORKING_SET};
use crate::{Matrix, Solver};

/// Bytes for each pair of working variables: the block, and two matrices of a Newton step.
const BYTES_PER_PAIR: usize = 3 * size_of::<f64>();

pub(crate) struct MemoryPlan {
    bytes: usize,
    is_costly: bool,
    /// Whether the cache computes a working set's columns ahead in batches, and not as steps need them.
    pub(crate) prefetches: bool,
    pub(crate) working_set: usize,
}

impl MemoryPlan {
    pub(crate) fn new(settings: &Solver<'_>, matrix: &dyn Matrix) -> Self {
        let (bytes, size, is_costly) = (settings.memory, matrix.size(), matrix.is_costly());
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
        let wanted = settings.working_set.unwrap_or(default.max(2));
        Self {
            bytes,
            is_costly,
            prefetches,
            working_set: wanted.min(limit.max(tuning::MIN_WORKING_SET)),
        }
    }

    /// What the working set leaves of the budget, or zero if the matrix is not worth caching.
    fn cache_bytes(&self) -> usize {
        let left = self.bytes.saturating_sub(BYTES_PER_PAIR * self.working_set.pow(2));
        if self.is_costly { left } else { 0 }
    }

    /// Fits the source that an earlier run has left to this plan, or else makes one from the cache's bytes.
    pub(crate) fn reuse_or<'s, 'a, T: Real>(
        &self,
        kept: &'s mut Option<ColumnSource<'a, T>>,
        new: impl FnOnce(usize) -> ColumnSource<'a, T>,
    ) -> &'s mut ColumnSource<'a, T> {
        if let Some(source) = kept {
            source.forget_active_rows();
            source.limit_cache(self.cache_bytes(), self.working_set);
        }
        kept.get_or_insert_with(|| new(self.cache_bytes()))
    }

    /// Doubles the working set, within half of the budget, at the expense of the cache.
    pub(crate) fn grow_working_set<T: Real>(&mut self, source: &mut ColumnSource<'_, T>) {
        let limit = (self.bytes / 2 / BYTES_PER_PAIR).isqrt();
        let limit = limit.clamp(tuning::MIN_GROWTH_LIMIT, LARGE_WORKING_SET);
        if self.working_set < limit {
            self.working_set = limit.min(2 * self.working_set);
            source.limit_cache(self.cache_bytes(), self.working_set);
        }
    }
}
