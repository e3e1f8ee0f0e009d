//! The block of `Q` for one working set. Each column is filled when a step first needs it.

use aligned_vec::AVec;
use widemargin_core::Monitor;
use widemargin_core::lanes::Real;
use widemargin_core::memory::OutOfMemory;

use super::ColumnSource;
use super::cache::{BoxedRows, ColumnCache, PackRows};
use crate::Matrix;
use crate::error::Halt;
use crate::tuning::MAX_ENTRYWISE_SIZE;

/// The start of a column of zeros. It stands for a column that is not yet filled, and for the
/// missing partner of a variable that moves alone.
const ZEROS: usize = 0;

enum Origin<'a, T> {
    Matrix(BoxedRows<'a, T>),
    /// The block's rows are at `positions` in a cached column. The first `prefix` are at 0, 1, 2 and so on.
    Cache {
        cache: Box<ColumnCache<'a, T>>,
        positions: Vec<usize>,
        prefix: usize,
    },
}

pub(crate) struct BlockColumns<'a, T> {
    rows: Vec<usize>,
    origin: Option<Origin<'a, T>>,
    /// Where each column starts in `values`, which holds them in the order that they were filled.
    starts: Vec<usize>,
    values: AVec<T>,
    used: usize,
}

impl<'a, T: Real> BlockColumns<'a, T> {
    pub(crate) fn new() -> Self {
        Self { rows: Vec::new(), origin: None, starts: Vec::new(), values: AVec::new(0), used: 0 }
    }

    /// Makes this the block `Q[rows, rows]`. It holds the source's cache until [`close`](Self::close).
    pub(crate) fn open(
        &mut self,
        rows: Vec<usize>,
        source: &mut ColumnSource<'a, T>,
        monitor: &Monitor<'_>,
    ) -> Result<(), Halt> {
        match &mut source.cache {
            Some(cache) if source.plan.prefetches => cache.prefetch(&rows, monitor)?,
            Some(cache) => _ = cache.reserve(&rows),
            None => {}
        }
        let Some(cache) = source.cache.take() else {
            return self.open_uncached(rows, &*source.pack);
        };
        let positions = cache.positions(&rows);
        let prefix = positions.iter().zip(0..).take_while(|&(&at, k)| at == k).count();
        self.open_on(rows, Origin::Cache { cache: Box::new(cache), positions, prefix })
    }

    /// Makes this the block `Q[rows, rows]`, straight from the matrix whose rows `pack` prepares.
    pub(crate) fn open_uncached(
        &mut self,
        rows: Vec<usize>,
        pack: &PackRows<'a, T>,
    ) -> Result<(), Halt> {
        let origin = Origin::Matrix(pack(&rows));
        self.open_on(rows, origin)
    }

    fn open_on(&mut self, rows: Vec<usize>, origin: Origin<'a, T>) -> Result<(), Halt> {
        self.origin = Some(origin);
        let len = rows.len();
        (self.rows, self.starts, self.used) = (rows, vec![ZEROS; len], len);
        let more = ((len + 1) * len).saturating_sub(self.values.len());
        self.values.try_reserve_exact(more).or(Err(OutOfMemory))?;
        self.values.resize(self.values.len().max(len), T::ZERO);
        self.values[..len].fill(T::ZERO);
        Ok(())
    }

    /// Gives the cache back. The columns that are filled can still be read.
    pub(crate) fn close(&mut self, source: &mut ColumnSource<'a, T>) {
        if let Some(Origin::Cache { cache, .. }) = self.origin.take() {
            source.cache = Some(*cache);
        }
    }

    /// How many columns have been filled.
    pub(crate) fn filled(&self) -> usize {
        self.used / self.rows.len() - 1
    }

    /// Makes sure that [`get`](Self::get) has this column.
    #[inline]
    pub(crate) fn fetch(&mut self, position: Option<usize>) {
        if let Some(k) = position.filter(|&k| self.starts[k] == ZEROS) {
            self.fill(k);
        }
    }

    fn fill(&mut self, k: usize) {
        self.starts[k] = self.used;
        self.used += self.rows.len();
        self.values.resize(self.values.len().max(self.used), T::ZERO);
        let out = &mut self.values[self.starts[k]..self.used];
        match self.origin.as_mut().expect("a block is open while it is solved") {
            Origin::Matrix(rows) => rows.fill(&[self.rows[k]], out),
            Origin::Cache { cache, positions, prefix } => {
                let column = cache.column(self.rows[k]);
                let (head, tail) = out.split_at_mut(*prefix);
                head.copy_from_slice(&column[..*prefix]);
                tail.iter_mut().zip(&positions[*prefix..]).for_each(|(out, &at)| *out = column[at]);
            }
        }
    }

    /// A column that has been [fetched](Self::fetch), or zeros for `None`.
    #[inline]
    pub(crate) fn get(&self, position: Option<usize>) -> &[T] {
        &self.values[position.map_or(ZEROS, |k| self.starts[k])..][..self.rows.len()]
    }
}

impl BlockColumns<'_, f64> {
    /// Makes this the block of all variables, with every column filled, unless it is that already.
    /// `rows` has each variable once, but for the padding, which repeats the first.
    pub(crate) fn open_whole(
        &mut self,
        rows: Vec<usize>,
        matrix: &dyn Matrix,
        monitor: &Monitor<'_>,
    ) -> Result<(), Halt> {
        if self.rows == rows {
            return Ok(());
        }
        let (len, size) = (rows.len(), matrix.size());
        let mut positions = Vec::with_capacity(size);
        positions.extend((0..len).filter(|&k| k == 0 || rows[k] != rows[0]));
        self.rows.clear();
        self.values.clear();
        self.values.try_reserve_exact((size + 1) * len).or(Err(OutOfMemory))?;
        self.values.resize((size + 1) * len, 0.0);
        self.starts = vec![ZEROS; len];
        positions.iter().zip(1..).for_each(|(&k, column)| self.starts[k] = column * len);
        if size <= MAX_ENTRYWISE_SIZE {
            let (values, least) = (&mut self.values[..], matrix.truncation_error());
            for (count, &k) in (1..).zip(&positions) {
                for &l in &positions[..count] {
                    let value = matrix.entry(rows[k], rows[l]);
                    let value = if value.abs() < least { 0.0 } else { value };
                    (values[self.starts[k] + l], values[self.starts[l] + k]) = (value, value);
                }
            }
        } else {
            let (mut packed, columns) =
                (matrix.rows(&rows), Vec::from_iter(positions.iter().map(|&k| rows[k])));
            let batch = packed.batch().clamp(1, size);
            for (columns, out) in
                columns.chunks(batch).zip(self.values[len..].chunks_mut(batch * len))
            {
                monitor.poll()?;
                packed.fill(columns, out);
            }
        }
        (self.rows, self.used) = (rows, self.values.len());
        Ok(())
    }
}
