//! Columns of a costly matrix, the least recently used making way for new ones.
//!
//! Columns span all rows for as long as they fit: a variable that ends up non-zero needs its whole
//! column once anyway, and restoring shrunk variables then costs no new values. Once the budget
//! binds, they are cut down to the active rows.

use std::collections::HashMap;

use rayon::prelude::*;
use widemargin_core::lanes::{Real, Simd};
use widemargin_core::{SimdLevel, Stop, vectorized};

use crate::columns::{Monitor, Pack, Packed};

/// With room for fewer columns than this, a cache would only thrash.
const FEWEST: usize = 32;
/// The most columns that are computed in one go, in a buffer that counts against the budget.
const BATCH: usize = 256;
/// The rows that one task of a product takes: their sums stay in the first-level cache.
const TASK_ROWS: usize = 2048;
const NOWHERE: usize = usize::MAX;

struct Entry<T> {
    values: Vec<T>,
    last_used: u64,
}

pub(crate) struct Cache<'a, T> {
    level: SimdLevel,
    bytes: usize,
    /// The rows that a column spans, and each row's position among them.
    span: Vec<usize>,
    position: Vec<usize>,
    packed_span: Option<Packed<'a, T>>,
    entries: HashMap<usize, Entry<T>>,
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
            entries: HashMap::new(),
            staging: Vec::new(),
            clock: 0,
            has_evicted: false,
        })
    }

    /// How many columns are computed at once, and how many are kept.
    fn limits(&self) -> (usize, usize) {
        let room = self.bytes / size_of::<T>() / self.span.len().max(1);
        let batch = BATCH.min(room / 4);
        (batch, room - batch)
    }

    pub(crate) fn covers(&self, rows: &[usize]) -> bool {
        rows.iter().all(|&i| self.position[i] != NOWHERE)
    }

    /// Whether a product that is needed once is better off with the cache than without.
    pub(crate) fn serves(&self, rows: &[usize], columns: usize) -> bool {
        !self.has_evicted && columns <= self.limits().1 && self.covers(rows)
    }

    pub(crate) fn positions(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().map(|&i| self.position[i]).collect()
    }

    pub(crate) fn get(&self, column: usize) -> Option<&[T]> {
        self.entries.get(&column).map(|entry| &entry.values[..])
    }

    /// Makes the columns span `active`, and little else if room is short.
    pub(crate) fn focus(&mut self, active: &[usize]) {
        if !self.covers(active) {
            self.entries.clear();
        } else if self.has_evicted && 4 * active.len() <= 3 * self.span.len() {
            let kept = self.positions(active);
            for entry in self.entries.values_mut() {
                entry.values = kept.iter().map(|&at| entry.values[at]).collect();
            }
        } else {
            return;
        }
        self.position.fill(NOWHERE);
        active.iter().enumerate().for_each(|(at, &i)| self.position[i] = at);
        (self.span, self.packed_span, self.staging) = (active.to_vec(), None, Vec::new());
    }

    /// Fetches whole columns for a block that would take much of them anyway.
    pub(crate) fn prefetch_block(
        &mut self,
        pack: &Pack<'a, T>,
        rows: &[usize],
        monitor: &Monitor<'_>,
    ) -> Result<(), Stop> {
        let (batch, capacity) = self.limits();
        if 2 * rows.len() >= self.span.len() && capacity >= self.span.len() {
            rows.chunks(batch).try_for_each(|columns| self.fetch(pack, columns, monitor))?;
        }
        Ok(())
    }

    /// Makes sure that these columns, which fit, are all present.
    fn fetch(
        &mut self,
        pack: &Pack<'a, T>,
        columns: &[usize],
        monitor: &Monitor<'_>,
    ) -> Result<(), Stop> {
        self.clock += 1;
        let mut missing = Vec::new();
        for &j in columns {
            match self.entries.get_mut(&j) {
                Some(entry) => entry.last_used = self.clock,
                None => missing.push(j),
            }
        }
        missing.sort_unstable();
        missing.dedup();

        let (batch, capacity) = self.limits();
        let excess = (self.entries.len() + missing.len()).saturating_sub(capacity);
        if excess > 0 {
            let mut by_age: Vec<_> =
                self.entries.iter().map(|(&j, entry)| (entry.last_used, j)).collect();
            by_age.select_nth_unstable(excess - 1);
            by_age[..excess].iter().for_each(|(_, j)| drop(self.entries.remove(j)));
            self.has_evicted = true;
        }

        let len = self.span.len();
        let source = self.packed_span.get_or_insert_with(|| pack(&self.span));
        for columns in missing.chunks(source.batch().clamp(1, batch)) {
            monitor.poll()?;
            self.staging.resize(self.staging.len().max(len * columns.len()), T::ZERO);
            let staging = &mut self.staging[..len * columns.len()];
            source.fill(columns, staging);
            for (&j, values) in columns.iter().zip(staging.chunks(len)) {
                self.entries.insert(j, Entry { values: values.to_vec(), last_used: self.clock });
            }
        }
        Ok(())
    }

    /// `Q[rows, columns] · weights`, for rows that the cache covers.
    pub(crate) fn product(
        &mut self,
        pack: &Pack<'a, T>,
        rows: &[usize],
        columns: &[usize],
        weights: &[f64],
        monitor: &Monitor<'_>,
    ) -> Result<Vec<f64>, Stop> {
        let (level, positions) = (self.level, self.positions(rows));
        // Streaming whole columns beats picking from them, unless few rows are wanted.
        let streams = 8 * rows.len() >= self.span.len();
        let mut sums = vec![0.0; if streams { self.span.len() } else { rows.len() }];
        let at_once = self.limits().1.min(2 * BATCH);
        for (columns, weights) in columns.chunks(at_once).zip(weights.chunks(at_once)) {
            self.fetch(pack, columns, monitor)?;
            let terms: Vec<(&[T], f64)> = columns
                .iter()
                .map(|j| &self.entries[j].values[..])
                .zip(weights.iter().copied())
                .collect();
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

vectorized!(
    /// Adds each weighted column, from row `first` on. The compiler vectorises this as it stands.
    fn add_columns<T: Real, S: Simd>(
        _simd: S,
        terms: &[(&[T], f64)],
        first: usize,
        sums: &mut [f64],
    ) {
        for (column, weight) in terms {
            for (sum, value) in sums.iter_mut().zip(&column[first..]) {
                *sum += weight * value.to_f64();
            }
        }
    }
);
