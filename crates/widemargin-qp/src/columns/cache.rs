//! Columns of a costly matrix, the least recently used making way for new ones.
//!
//! Columns span all rows for as long as they fit: a variable that ends up non-zero needs its whole
//! column once anyway, and restoring shrunk variables then costs no new values. Once the budget
//! binds, they are cut down to the active rows.

use rayon::prelude::*;
use widemargin_core::lanes::Real;
use widemargin_core::{Monitor, SimdLevel, memory};

use crate::block::simd::add_columns;
use crate::columns::source::{Pack, Packed};
use crate::error::Halt;

/// With room for fewer columns than this, a cache would only thrash.
const FEWEST: usize = 32;
/// The most columns that are computed in one go, in a buffer that counts against the budget.
const BATCH: usize = 256;
/// The rows that one task of a product takes: their sums stay in the first-level cache.
const TASK_ROWS: usize = 2048;
const NOWHERE: usize = usize::MAX;

pub(crate) struct Cache<'a, T> {
    level: SimdLevel,
    bytes: usize,
    /// The rows that a column spans, and each row's position among them.
    span: Vec<usize>,
    position: Vec<usize>,
    packed_span: Option<Packed<'a, T>>,
    /// Each variable's column, if it is here, and when it was last asked for.
    columns: Vec<Option<Box<[T]>>>,
    last_used: Vec<u64>,
    present: Vec<usize>,
    staging: Vec<T>,
    clock: u64,
    has_evicted: bool,
}

impl<'a, T: Real> Cache<'a, T> {
    pub(crate) fn new(size: usize, bytes: usize, level: SimdLevel) -> Option<Self> {
        (bytes / size_of::<T>() >= FEWEST * size).then(|| Self {
            level,
            bytes,
            span: (0..size).collect(),
            position: (0..size).collect(),
            packed_span: None,
            columns: vec![None; size],
            last_used: vec![0; size],
            present: Vec::new(),
            staging: Vec::new(),
            clock: 0,
            has_evicted: false,
        })
    }

    pub(crate) fn limit(&mut self, bytes: usize) {
        self.bytes = bytes;
        self.evict(self.len().saturating_sub(self.capacity()));
    }

    fn room(&self) -> usize {
        self.bytes / size_of::<T>() / self.span.len().max(1)
    }

    /// How many columns are computed at once.
    fn batch(&self) -> usize {
        BATCH.min(self.room() / 4)
    }

    /// How many columns can be kept.
    pub(crate) fn capacity(&self) -> usize {
        self.room() - self.batch()
    }

    pub(crate) fn len(&self) -> usize {
        self.present.len()
    }

    pub(crate) fn has(&self, column: usize) -> bool {
        self.columns[column].is_some()
    }

    fn covers(&self, rows: &[usize]) -> bool {
        rows.iter().all(|&i| self.position[i] != NOWHERE)
    }

    /// Whether a product that is needed once is better off with the cache than without.
    pub(crate) fn serves(&self, rows: &[usize], columns: usize) -> bool {
        !self.has_evicted && columns <= self.capacity() && self.covers(rows)
    }

    pub(crate) fn positions(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().map(|&i| self.position[i]).collect()
    }

    /// Makes the columns span `active`, and little else if room is short.
    pub(crate) fn focus(&mut self, active: &[usize]) {
        if !self.covers(active) {
            self.evict(self.len());
        } else if self.has_evicted && 4 * active.len() <= 3 * self.span.len() {
            let kept = self.positions(active);
            for column in self.columns.iter_mut().flatten() {
                *column = kept.iter().map(|&at| column[at]).collect();
            }
        } else {
            return;
        }
        self.position.fill(NOWHERE);
        active.iter().enumerate().for_each(|(at, &i)| self.position[i] = at);
        (self.span, self.packed_span, self.staging) = (active.to_vec(), None, Vec::new());
    }

    fn evict(&mut self, count: usize) {
        if count > 0 {
            self.present.sort_unstable_by_key(|&j| (self.last_used[j], j));
            self.present.drain(..count).for_each(|j| self.columns[j] = None);
            self.has_evicted = true;
        }
    }

    /// Makes room for these columns, of which no more than the [capacity](Self::capacity) may be distinct. If
    /// it `buys`, also computes them.
    pub(crate) fn reserve(
        &mut self,
        pack: &Pack<'a, T>,
        wanted: &[usize],
        buys: bool,
        monitor: &Monitor<'_>,
    ) -> Result<(), Halt> {
        self.clock += 1;
        let mut missing = Vec::new();
        for &j in wanted {
            if std::mem::replace(&mut self.last_used[j], self.clock) != self.clock && !self.has(j) {
                missing.push(j);
            }
        }
        self.evict((self.len() + missing.len()).saturating_sub(self.capacity()));

        let (len, batch) = (self.span.len(), self.batch());
        let source = self.packed_span.get_or_insert_with(|| pack(&self.span));
        if !buys {
            return Ok(());
        }
        for missing in missing.chunks(source.batch().clamp(1, batch)) {
            monitor.poll()?;
            if self.staging.len() < len * missing.len() {
                self.staging.clear();
                memory::reserve(&mut self.staging, len * missing.len())?;
                self.staging.resize(len * missing.len(), T::ZERO);
            }
            let staging = &mut self.staging[..len * missing.len()];
            source.fill(missing, staging);
            for (&j, values) in missing.iter().zip(staging.chunks(len)) {
                self.columns[j] = Some(memory::collect(values.iter().copied())?.into());
                self.present.push(j);
            }
        }
        Ok(())
    }

    /// A column that is [reserved](Self::reserve).
    pub(crate) fn column(&mut self, j: usize) -> &[T] {
        self.columns[j].get_or_insert_with(|| {
            let mut values: Box<[T]> = vec![T::ZERO; self.span.len()].into();
            self.packed_span.as_mut().expect("reserving packs the rows").fill(&[j], &mut values);
            self.present.push(j);
            values
        })
    }

    /// `Q[rows, columns] · weights`, for rows that the cache covers.
    pub(crate) fn product(
        &mut self,
        pack: &Pack<'a, T>,
        rows: &[usize],
        columns: &[usize],
        weights: &[f64],
        monitor: &Monitor<'_>,
    ) -> Result<Vec<f64>, Halt> {
        let (level, positions) = (self.level, self.positions(rows));
        // Streaming whole columns beats picking from them, unless few rows are wanted.
        let streams = 8 * rows.len() >= self.span.len();
        let mut sums = vec![0.0; if streams { self.span.len() } else { rows.len() }];
        let at_once = self.capacity().min(2 * BATCH);
        for (columns, weights) in columns.chunks(at_once).zip(weights.chunks(at_once)) {
            self.reserve(pack, columns, true, monitor)?;
            let term = |(&j, &weight): (&usize, &f64)| Some((self.columns[j].as_deref()?, weight));
            let terms: Vec<(&[T], f64)> = columns.iter().zip(weights).filter_map(term).collect();
            sums.par_chunks_mut(TASK_ROWS).enumerate().for_each(|(task, sums)| {
                let first = task * TASK_ROWS;
                if streams {
                    return add_columns(level, &terms, first, sums);
                }
                for (column, weight) in &terms {
                    sums.iter_mut()
                        .zip(&positions[first..])
                        .for_each(|(sum, &at)| *sum += weight * column[at].to_f64());
                }
            });
        }
        Ok(if streams { positions.iter().map(|&at| sums[at]).collect() } else { sums })
    }
}
