//! Products with `Q` in one precision: through the cache if there is one, or else from the matrix.

use std::rc::Rc;

use widemargin_core::lanes::Real;
use widemargin_core::{Monitor, SimdLevel, Stop};

use super::cache::{BoxedRows, ColumnCache, PackRows};
use crate::error::Halt;
use crate::linalg::SparseVector;
use crate::{Rows, tuning};

/// The most variables that a working set may have, and the most new ones whose columns are not cached.
pub(crate) struct SelectionLimits {
    pub(crate) size: usize,
    pub(crate) max_uncached: usize,
}

pub(crate) struct ColumnSource<'a, T> {
    level: SimdLevel,
    pub(super) pack: Rc<PackRows<'a, T>>,
    pub(super) cache: Option<ColumnCache<'a, T>>,
    active_rows: Option<BoxedRows<'a, T>>,
}

impl<'a, T: Real> ColumnSource<'a, T> {
    /// `pack` prepares rows of a matrix of this `size`.
    pub(crate) fn new(
        pack: impl Fn(&[usize]) -> BoxedRows<'a, T> + 'a,
        size: usize,
        cache_bytes: usize,
        level: SimdLevel,
    ) -> Self {
        let pack = Rc::new(pack);
        let cache = ColumnCache::new(pack.clone(), size, cache_bytes);
        Self { level, pack, cache, active_rows: None }
    }

    /// Sets the cache's budget, and drops the cache if a working set would not fit in it.
    pub(crate) fn limit_cache(&mut self, bytes: usize, working_set: usize) {
        self.cache.iter_mut().for_each(|cache| cache.set_budget(bytes));
        self.cache.take_if(|cache| cache.capacity() < working_set);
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
            return cache.product(self.level, active, vector, monitor);
        }
        let mut out = vec![0.0; active.len()];
        let rows = self.active_rows.get_or_insert_with(|| (self.pack)(active));
        add_in_batches(rows.as_mut(), vector, &mut out, monitor)?;
        Ok(out)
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
            None => Ok(uncached_product(&*self.pack, rows, vector, monitor)?),
        }
    }

    /// Readies the cache for the `active` rows, and returns the limits on a working set of up to `size`.
    pub(crate) fn begin_round(
        &mut self,
        active: &[usize],
        size: usize,
        prefetches: bool,
    ) -> SelectionLimits {
        let Some(cache) = &mut self.cache else { return SelectionLimits { size, max_uncached: 0 } };
        cache.cover(active);
        let max_uncached = if prefetches { tuning::max_uncached(cache.len()) } else { size };
        SelectionLimits { size: size.min(cache.capacity()), max_uncached }
    }

    /// Whether a block can use this column without all of it being computed. Without a cache, it
    /// always can.
    #[inline]
    pub(crate) fn is_cached(&self, column: usize) -> bool {
        self.cache.as_ref().is_none_or(|cache| cache.has(column))
    }
}

/// `Q[rows, :] · vector`, straight from the matrix whose rows `pack` prepares.
pub(crate) fn uncached_product<'a, T>(
    pack: impl Fn(&[usize]) -> BoxedRows<'a, T>,
    rows: &[usize],
    vector: &SparseVector,
    monitor: &Monitor<'_>,
) -> Result<Vec<f64>, Stop> {
    let (mut out, len) = (vec![0.0; rows.len()], tuning::MAX_PACKED_ROWS);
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
