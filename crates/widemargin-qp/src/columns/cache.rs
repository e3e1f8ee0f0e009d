//! A cache of a costly matrix's columns, which evicts the least recently used.
//!
//! Columns cover all rows for as long as they fit: a variable that ends up non-zero needs its whole
//! column once anyway, and unshrinking then needs no new values. Once the cache is full, they are
//! cut down to the active rows.

use std::sync::Arc;

use rayon::prelude::*;
use widemargin_core::lanes::Real;
use widemargin_core::{Monitor, SimdLevel, memory};

use crate::error::Halt;
use crate::linalg::{SparseVector, add_columns};
use crate::{Rows, tuning};

pub(crate) type BoxedRows<'a, T> = Box<dyn Rows<T> + 'a>;
/// The `rows` method of the matrix, or of its `f32` copy.
pub(crate) type PackRows<'a, T> = dyn Fn(&[usize]) -> BoxedRows<'a, T> + Send + Sync + 'a;

const NOT_COVERED: usize = usize::MAX;

pub(super) struct ColumnCache<'a, T> {
    pack: Arc<PackRows<'a, T>>,
    bytes: usize,
    /// The rows that a column covers, and each row's position among them.
    rows: Vec<usize>,
    position: Vec<usize>,
    packed_rows: Option<BoxedRows<'a, T>>,
    /// Each variable's column, if it is cached, and the `clock` when it was last reserved.
    columns: Vec<Option<Box<[T]>>>,
    last_used: Vec<u64>,
    cached: Vec<usize>,
    batch_buffer: Vec<T>,
    clock: u64,
    has_evicted: bool,
}

impl<'a, T: Real> ColumnCache<'a, T> {
    /// Returns `None` if `bytes` is too little to be of use.
    pub(super) fn new(pack: Arc<PackRows<'a, T>>, size: usize, bytes: usize) -> Option<Self> {
        (bytes / size_of::<T>() >= tuning::MIN_CACHE_COLUMNS * size).then(|| Self {
            pack,
            bytes,
            rows: (0..size).collect(),
            position: (0..size).collect(),
            packed_rows: None,
            columns: vec![None; size],
            last_used: vec![0; size],
            cached: Vec::new(),
            batch_buffer: Vec::new(),
            clock: 0,
            has_evicted: false,
        })
    }

    pub(super) fn set_budget(&mut self, bytes: usize) {
        if bytes < self.bytes {
            self.batch_buffer = Vec::new();
        }
        self.bytes = bytes;
        self.evict(self.len().saturating_sub(self.capacity()));
    }

    /// How many columns the budget holds, including those of the batch buffer.
    fn room(&self) -> usize {
        self.bytes / size_of::<T>() / self.rows.len().max(1)
    }

    /// How many columns can be kept.
    pub(super) fn capacity(&self) -> usize {
        self.room() - tuning::cache_batch(self.room())
    }

    pub(super) fn len(&self) -> usize {
        self.cached.len()
    }

    pub(super) fn has(&self, column: usize) -> bool {
        self.columns[column].is_some()
    }

    pub(super) fn covers(&self, rows: &[usize]) -> bool {
        rows.iter().all(|&i| self.position[i] != NOT_COVERED)
    }

    /// Whether a product that is needed only once is better computed through the cache.
    pub(super) fn suits(&self, rows: &[usize], vector: &SparseVector) -> bool {
        !self.has_evicted && vector.indices.len() <= self.capacity() && self.covers(rows)
    }

    pub(super) fn positions(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().map(|&i| self.position[i]).collect()
    }

    /// Makes the columns cover the `active` rows, and few others if room is short.
    pub(super) fn cover(&mut self, active: &[usize]) {
        let is_oversized = active.len() as f64 <= tuning::CACHE_TRIM_SHARE * self.rows.len() as f64;
        if !self.covers(active) {
            self.evict(self.len());
        } else if self.has_evicted && is_oversized {
            let kept = self.positions(active);
            for column in self.columns.iter_mut().flatten() {
                *column = kept.iter().map(|&at| column[at]).collect();
            }
        } else {
            return;
        }
        self.position.fill(NOT_COVERED);
        active.iter().enumerate().for_each(|(at, &i)| self.position[i] = at);
        (self.rows, self.packed_rows, self.batch_buffer) = (active.to_vec(), None, Vec::new());
    }

    fn evict(&mut self, count: usize) {
        if count > 0 {
            self.cached.sort_unstable_by_key(|&j| (self.last_used[j], j));
            self.cached.drain(..count).for_each(|j| self.columns[j] = None);
            self.has_evicted = true;
        }
    }

    /// Makes room for these columns, and returns those that are missing. No more than the
    /// [capacity](Self::capacity) may be distinct.
    pub(super) fn reserve(&mut self, wanted: &[usize]) -> Vec<usize> {
        self.clock += 1;
        let mut missing = Vec::new();
        for &j in wanted {
            if std::mem::replace(&mut self.last_used[j], self.clock) != self.clock && !self.has(j) {
                missing.push(j);
            }
        }
        self.evict((self.len() + missing.len()).saturating_sub(self.capacity()));
        self.packed_rows.get_or_insert_with(|| (self.pack)(&self.rows));
        missing
    }

    /// Reserves these columns, and computes the missing ones in batches.
    pub(super) fn prefetch(&mut self, wanted: &[usize], monitor: &Monitor<'_>) -> Result<(), Halt> {
        let missing = self.reserve(wanted);
        let (len, max_batch) = (self.rows.len(), tuning::cache_batch(self.room()));
        let rows = self.packed_rows.as_mut().expect("reserving packs the rows");
        for batch in missing.chunks(rows.batch().clamp(1, max_batch)) {
            monitor.poll()?;
            if self.batch_buffer.len() < len * batch.len() {
                self.batch_buffer.clear();
                memory::reserve(&mut self.batch_buffer, len * batch.len())?;
                self.batch_buffer.resize(len * batch.len(), T::ZERO);
            }
            let buffer = &mut self.batch_buffer[..len * batch.len()];
            rows.fill(batch, buffer);
            // Most of this time goes into fresh memory, which threads can fetch side by side.
            let copies = buffer.par_chunks(len).with_min_len(tuning::VALUES_PER_COPY.div_ceil(len));
            let copies: Vec<_> =
                copies.map(|values| memory::collect(values.iter().copied())).collect();
            for (&j, copy) in batch.iter().zip(copies) {
                self.columns[j] = Some(copy?.into());
                self.cached.push(j);
            }
        }
        Ok(())
    }

    /// A [reserved](Self::reserve) column, which is computed if it is missing.
    pub(super) fn column(&mut self, j: usize) -> &[T] {
        self.columns[j].get_or_insert_with(|| {
            let mut values: Box<[T]> = vec![T::ZERO; self.rows.len()].into();
            self.packed_rows.as_mut().expect("reserving packs the rows").fill(&[j], &mut values);
            self.cached.push(j);
            values
        })
    }

    /// `Q[rows, :] · vector`, for rows that the cache covers.
    pub(super) fn product(
        &mut self,
        level: SimdLevel,
        rows: &[usize],
        vector: &SparseVector,
        monitor: &Monitor<'_>,
    ) -> Result<Vec<f64>, Halt> {
        let positions = self.positions(rows);
        let gathers = tuning::GATHER_RATIO * rows.len() < self.rows.len();
        let mut sums = vec![0.0; if gathers { rows.len() } else { self.rows.len() }];
        for (columns, weights) in vector.chunks(self.capacity().min(tuning::MAX_PRODUCT_COLUMNS)) {
            self.prefetch(columns, monitor)?;
            let term = |(&j, &weight): (&usize, &f64)| Some((self.columns[j].as_deref()?, weight));
            let terms: Vec<(&[T], f64)> = columns.iter().zip(weights).filter_map(term).collect();
            sums.par_chunks_mut(tuning::ROWS_PER_TASK).enumerate().for_each(|(task, sums)| {
                let first = task * tuning::ROWS_PER_TASK;
                if !gathers {
                    return add_columns(level, &terms, first, sums);
                }
                for (column, weight) in &terms {
                    let sums = sums.iter_mut().zip(&positions[first..]);
                    sums.for_each(|(sum, &at)| *sum += weight * column[at].to_f64());
                }
            });
        }
        Ok(if gathers { sums } else { positions.iter().map(|&at| sums[at]).collect() })
    }
}
