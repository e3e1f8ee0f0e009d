//! Products with `Q` in one precision, through the cache if there is one.

use std::sync::Arc;

use widemargin_core::lanes::Real;
use widemargin_core::{Monitor, SimdLevel, Stop};

use super::MemoryPlan;
use super::cache::{BoxedRows, ColumnCache, PackRows};
use crate::error::Halt;
use crate::linalg::SparseVector;
use crate::{Matrix, Rows, tuning};

pub(crate) struct ColumnSource<'a, T> {
    pub(crate) plan: MemoryPlan,
    level: SimdLevel,
    pub(crate) pack: Arc<PackRows<'a, T>>,
    pub(super) cache: Option<ColumnCache<'a, T>>,
    active_rows: Option<BoxedRows<'a, T>>,
}

impl<'a, T: Real> ColumnSource<'a, T> {
    /// Fits the source that an earlier run has `kept` to the plan, or else makes one for a matrix of this
    /// `size`, whose rows `pack` prepares.
    pub(crate) fn reuse_or_new(
        kept: &mut Option<Self>,
        pack: impl Fn(&[usize]) -> BoxedRows<'a, T> + Send + Sync + 'a,
        size: usize,
        plan: MemoryPlan,
        level: SimdLevel,
    ) -> &mut Self {
        if let Some(source) = kept {
            source.forget_active_rows();
            source.set_plan(plan);
        }
        kept.get_or_insert_with(|| {
            let pack = Arc::new(pack);
            let cache = ColumnCache::new(pack.clone(), size, plan.cache_bytes());
            Self { plan, level, pack, cache, active_rows: None }
        })
    }

    /// Gives the cache its new budget, and drops it if a working set would not fit in it.
    fn set_plan(&mut self, plan: MemoryPlan) {
        self.plan = plan;
        self.cache.iter_mut().for_each(|cache| cache.set_budget(plan.cache_bytes()));
        self.cache.take_if(|cache| cache.capacity() < plan.working_set);
    }

    /// Makes room for a larger working set, at the expense of the cache.
    pub(crate) fn grow_working_set(&mut self) {
        if let Some(plan) = self.plan.grown() {
            self.set_plan(plan);
        }
    }

    /// Must be called when the active set changes.
    pub(crate) fn forget_active_rows(&mut self) {
        self.active_rows = None;
    }

    /// `Q[active, :] · vector`. The rows stay packed for the next call.
    pub(crate) fn active_product(
        &mut self,
        active: &[usize],
        vector: &SparseVector,
        monitor: &Monitor<'_>,
    ) -> Result<Vec<f64>, Halt> {
        if let Some(cache) = &mut self.cache {
            // Rows may have become active again since the round began.
            if !cache.covers(active) {
                cache.cover(active);
            }
            return cache.product(self.level, active, vector, monitor);
        }
        let mut out = vec![0.0; active.len()];
        let rows = self.active_rows.get_or_insert_with(|| (self.pack)(active));
        add_in_batches(rows.as_mut(), vector, &mut out, monitor)?;
        Ok(out)
    }

    /// Each active row's greatest value among these columns and that column's position, or zeros if none is positive.
    pub(crate) fn strongest(&mut self, active: &[usize], columns: &[usize]) -> Vec<(T, u32)> {
        let rows = self.active_rows.get_or_insert_with(|| (self.pack)(active));
        rows.strongest(columns).unwrap_or_else(|| {
            let (mut all, mut column) =
                (vec![(T::ZERO, 0); active.len()], vec![T::ZERO; active.len()]);
            for (position, &j) in (0..).zip(columns) {
                rows.fill(&[j], &mut column);
                let stronger = all.iter_mut().zip(&column).filter(|(best, value)| **value > best.0);
                stronger.for_each(|(best, &value)| *best = (value, position));
            }
            all
        })
    }

    /// The estimated time of one value in a product.
    pub(crate) fn value_time(&self) -> f64 {
        let in_f32 =
            if self.has_cache() { tuning::CACHED_VALUE_TIME } else { self.plan.value_time };
        in_f32 * if T::IS_SINGLE { 1.0 } else { tuning::F64_SLOWDOWN }
    }

    /// Empties the cache, and lets go of the packed rows, so that `work` has the whole budget.
    pub(crate) fn with_memory_freed<R>(&mut self, work: impl FnOnce() -> R) -> R {
        self.forget_active_rows();
        self.cache.iter_mut().for_each(|cache| cache.set_budget(0));
        let result = work();
        self.cache.iter_mut().for_each(|cache| cache.set_budget(self.plan.cache_bytes()));
        result
    }

    pub(crate) fn has_cache(&self) -> bool {
        self.cache.is_some()
    }

    /// `Q[rows, :] · vector`, for rows that are needed only once.
    pub(crate) fn product(
        &mut self,
        rows: &[usize],
        vector: &SparseVector,
        monitor: &Monitor<'_>,
    ) -> Result<Vec<f64>, Halt> {
        match self.cache.as_mut().filter(|cache| cache.suits(rows, vector)) {
            Some(cache) => cache.product(self.level, rows, vector, monitor),
            None => {
                Ok(uncached_product(&*self.pack, self.plan.rows_at_once, rows, vector, monitor)?)
            }
        }
    }

    /// Readies the cache for the `active` rows. Returns the most variables that the working set may have,
    /// and the most new ones whose columns are not cached.
    pub(crate) fn begin_round(&mut self, active: &[usize]) -> (usize, usize) {
        let MemoryPlan { working_set: size, prefetches, .. } = self.plan;
        let Some(cache) = &mut self.cache else { return (size, 0) };
        cache.cover(active);
        let max_uncached = if prefetches { tuning::max_uncached(cache.len()) } else { size };
        (size.min(cache.capacity()), max_uncached)
    }

    /// Whether a block can use this column without computing all of it. Without a cache, it always can.
    #[inline]
    pub(crate) fn is_cached(&self, column: usize) -> bool {
        self.cache.as_ref().is_none_or(|cache| cache.has(column))
    }
}

/// `Q · vector` in `f64`.
pub(crate) fn exact_product(
    matrix: &dyn Matrix,
    vector: &SparseVector,
    monitor: &Monitor<'_>,
) -> Result<Vec<f64>, Stop> {
    let all_rows = Vec::from_iter(0..matrix.size());
    uncached_product(|rows| matrix.rows(rows), matrix.rows_at_once(), &all_rows, vector, monitor)
}

/// `Q[rows, :] · vector`, straight from the matrix whose rows `pack` prepares `len` at a time.
pub(crate) fn uncached_product<'a, T>(
    pack: impl Fn(&[usize]) -> BoxedRows<'a, T>,
    len: usize,
    rows: &[usize],
    vector: &SparseVector,
    monitor: &Monitor<'_>,
) -> Result<Vec<f64>, Stop> {
    let mut out = vec![0.0; rows.len()];
    if !vector.indices.is_empty() {
        for (rows, out) in rows.chunks(len).zip(out.chunks_mut(len)) {
            add_in_batches(pack(rows).as_mut(), vector, out, monitor)?;
        }
    }
    Ok(out)
}

fn add_in_batches<T>(
    rows: &mut dyn Rows<T>,
    vector: &SparseVector,
    out: &mut [f64],
    monitor: &Monitor<'_>,
) -> Result<(), Stop> {
    for (columns, weights) in vector.chunks(rows.batch()) {
        monitor.poll()?;
        rows.add_product(columns, weights, out);
    }
    Ok(())
}
