//! The solver's one way to values of `Q`: straight from the matrix, or through the cache.

use aligned_vec::AVec;
use widemargin_core::lanes::Real;
use widemargin_core::memory::OutOfMemory;
use widemargin_core::{Monitor, SimdLevel, Stop};

use crate::Rows;
use crate::columns::cache::Cache;
use crate::error::Halt;
use crate::outer::working_set::Quota;

/// Rows that are needed once are packed this many at a time, which bounds their memory.
const ROWS_AT_ONCE: usize = 4096;

pub(crate) type Packed<'a, T> = Box<dyn Rows<T> + 'a>;
pub(crate) type Pack<'a, T> = dyn Fn(&[usize]) -> Packed<'a, T> + 'a;

pub(crate) struct Columns<'a, T> {
    pack: Box<Pack<'a, T>>,
    cache: Option<Cache<'a, T>>,
    active_rows: Option<Packed<'a, T>>,
}

impl<'a, T: Real> Columns<'a, T> {
    /// `cache` is the budget in bytes, for a costly matrix.
    pub(crate) fn new(
        pack: impl Fn(&[usize]) -> Packed<'a, T> + 'a,
        size: usize,
        cache: Option<usize>,
        level: SimdLevel,
    ) -> Self {
        let cache = cache.and_then(|bytes| Cache::new(size, bytes, level));
        Self { pack: Box::new(pack), cache, active_rows: None }
    }

    /// Cuts the cache's budget, or gives the cache up if a working set would no longer fit in it.
    pub(crate) fn limit_cache(&mut self, bytes: usize, working_set: usize) {
        self.cache.iter_mut().for_each(|cache| cache.limit(bytes));
        self.cache.take_if(|cache| cache.capacity() < working_set);
    }

    /// Readies the columns of an earlier run for another.
    pub(crate) fn reused(mut self, bytes: Option<usize>, working_set: usize) -> Self {
        self.forget_active_rows();
        self.limit_cache(bytes.unwrap_or(0), working_set);
        self
    }

    /// Must be called when the active set changes.
    pub(crate) fn forget_active_rows(&mut self) {
        self.active_rows = None;
    }

    /// `Q[active, columns] · weights`, for rows that will be asked for again.
    pub(crate) fn active_product(
        &mut self,
        active: &[usize],
        columns: &[usize],
        weights: &[f64],
        monitor: &Monitor<'_>,
    ) -> Result<Vec<f64>, Halt> {
        if let Some(cache) = &mut self.cache {
            return cache.product(&self.pack, active, columns, weights, monitor);
        }
        let mut out = vec![0.0; active.len()];
        let rows = self.active_rows.get_or_insert_with(|| (self.pack)(active));
        add_in_batches(rows.as_mut(), columns, weights, &mut out, monitor)?;
        Ok(out)
    }

    /// `Q[rows, columns] · weights`, for rows that are needed once.
    pub(crate) fn product(
        &mut self,
        rows: &[usize],
        columns: &[usize],
        weights: &[f64],
        monitor: &Monitor<'_>,
    ) -> Result<Vec<f64>, Halt> {
        if let Some(cache) = self.cache.as_mut().filter(|cache| cache.serves(rows, columns.len())) {
            return cache.product(&self.pack, rows, columns, weights, monitor);
        }
        let mut out = vec![0.0; rows.len()];
        if !columns.is_empty() {
            for (rows, out) in rows.chunks(ROWS_AT_ONCE).zip(out.chunks_mut(ROWS_AT_ONCE)) {
                add_in_batches((self.pack)(rows).as_mut(), columns, weights, out, monitor)?;
            }
        }
        Ok(out)
    }

    /// How large the next working set may be, up to `size`.
    pub(crate) fn quota(&mut self, active: &[usize], size: usize, buys_batches: bool) -> Quota {
        let Some(cache) = &mut self.cache else { return Quota { size, unpaid: 0 } };
        cache.focus(active);
        // Enough for an efficient batch, and more as the solution proves to be large.
        let unpaid = if buys_batches { (cache.len() / 8).max(32) } else { size };
        Quota { size: size.min(cache.capacity()), unpaid }
    }

    /// Whether a block can have this column without a whole one being computed.
    #[inline]
    pub(crate) fn is_paid(&self, column: usize) -> bool {
        self.cache.as_ref().is_none_or(|cache| cache.has(column))
    }

    /// Points `block` at `Q[rows, rows]`, whose columns it takes as steps need them. It keeps the cache meanwhile.
    pub(crate) fn lend(
        &mut self,
        rows: Vec<usize>,
        block: &mut BlockColumns<'a, T>,
        buys_batches: bool,
        monitor: &Monitor<'_>,
    ) -> Result<(), Halt> {
        if let Some(cache) = &mut self.cache {
            cache.reserve(&self.pack, &rows, buys_batches, monitor)?;
        }
        let source = match self.cache.take() {
            Some(cache) => {
                let positions = cache.positions(&rows);
                let in_place = positions.iter().zip(0..).take_while(|&(&at, k)| at == k).count();
                Source::Cached { cache: Box::new(cache), positions, in_place }
            }
            None => Source::Matrix((self.pack)(&rows)),
        };
        Ok(block.reset(rows, source)?)
    }

    pub(crate) fn take_back(&mut self, block: &mut BlockColumns<'a, T>) {
        if let Some(Source::Cached { cache, .. }) = block.source.take() {
            self.cache = Some(*cache);
        }
    }
}

fn add_in_batches<T>(
    rows: &mut dyn Rows<T>,
    columns: &[usize],
    weights: &[f64],
    out: &mut [f64],
    monitor: &Monitor<'_>,
) -> Result<(), Stop> {
    let batch = rows.batch().max(1);
    for (columns, weights) in columns.chunks(batch).zip(weights.chunks(batch)) {
        monitor.poll()?;
        rows.add_product(columns, weights, out);
    }
    Ok(())
}

/// The first column of a block is all zeros, and stands for the partner that a lone variable lacks.
const ABSENT: usize = 0;

enum Source<'a, T> {
    Matrix(Packed<'a, T>),
    /// With where the block's rows lie in its columns. The first `in_place` lie as they do in the block.
    Cached {
        cache: Box<Cache<'a, T>>,
        positions: Vec<usize>,
        in_place: usize,
    },
}

/// The columns of a working set's block, stored in the order that they were first needed.
pub(crate) struct BlockColumns<'a, T> {
    rows: Vec<usize>,
    source: Option<Source<'a, T>>,
    starts: Vec<usize>,
    values: AVec<T>,
    used: usize,
}

impl<'a, T: Real> BlockColumns<'a, T> {
    pub(crate) fn new() -> Self {
        Self { rows: Vec::new(), source: None, starts: Vec::new(), values: AVec::new(0), used: 0 }
    }

    fn reset(&mut self, rows: Vec<usize>, source: Source<'a, T>) -> Result<(), OutOfMemory> {
        let len = rows.len();
        (self.rows, self.source, self.starts, self.used) =
            (rows, Some(source), vec![ABSENT; len], len);
        let more = ((len + 1) * len).saturating_sub(self.values.len());
        self.values.try_reserve_exact(more).or(Err(OutOfMemory))?;
        self.values.resize(self.values.len().max(len), T::ZERO);
        self.values[..len].fill(T::ZERO);
        Ok(())
    }

    /// Makes sure that [`get`](Self::get) has this column.
    #[inline]
    pub(crate) fn fetch(&mut self, position: Option<usize>) {
        if let Some(k) = position.filter(|&k| self.starts[k] == ABSENT) {
            self.fill(k);
        }
    }

    fn fill(&mut self, k: usize) {
        self.starts[k] = self.used;
        self.used += self.rows.len();
        self.values.resize(self.values.len().max(self.used), T::ZERO);
        let out = &mut self.values[self.starts[k]..self.used];
        match self.source.as_mut().expect("a block has its source while it is solved") {
            Source::Matrix(rows) => rows.fill(&[self.rows[k]], out),
            Source::Cached { cache, positions, in_place } => {
                let (column, (head, tail)) =
                    (cache.column(self.rows[k]), out.split_at_mut(*in_place));
                head.copy_from_slice(&column[..*in_place]);
                tail.iter_mut()
                    .zip(&positions[*in_place..])
                    .for_each(|(value, at)| *value = column[*at]);
            }
        }
    }

    #[inline]
    pub(crate) fn get(&self, position: Option<usize>) -> &[T] {
        &self.values[position.map_or(ABSENT, |k| self.starts[k])..][..self.rows.len()]
    }
}
