//! Packs sparse samples, with frequent columns in dense panels and rare ones in posting lists.
//!
//! In a panel, one multiply-add serves a whole register of samples. A posting list costs only its
//! actual matches. Narrow data has no rare columns, and text has mostly those. Either way, the work
//! is proportional to the query's non-zeros, and the memory to the data's.

use std::ops::Range;

use widemargin_core::Row;
use widemargin_core::lanes::Real;
use widemargin_core::memory::{self, OutOfMemory};

use crate::samples::Samples;
use crate::tile::{PANEL, Postings, Queries, Tile, aligned_zeros};
use crate::tuning::{self, LOOKUP_COST, MATCH_COST, PANEL_COST};

/// How many samples use each column.
struct ColumnCounts {
    /// The sorted columns in use, if a count for every column would take more room than the data.
    in_use: Option<Vec<u32>>,
    counts: Vec<usize>,
}

impl ColumnCounts {
    fn new(samples: Samples<'_>, non_zeros: usize) -> Result<Self, OutOfMemory> {
        let mut in_use = None;
        if samples.width() > 2 * non_zeros {
            let columns = in_use.insert(memory::with_capacity(non_zeros)?);
            samples.iter().for_each(|row| for_each_non_zero(row, |j, _| columns.push(j as u32)));
            columns.sort_unstable();
            columns.dedup();
        }
        let mut counts = memory::zeros(in_use.as_ref().map_or(samples.width(), Vec::len))?;
        for row in samples.iter() {
            for_each_non_zero(row, |j, _| counts[position(&in_use, j)] += 1);
        }
        Ok(Self { in_use, counts })
    }
}

/// Where a column is in [`ColumnCounts::counts`].
fn position(in_use: &Option<Vec<u32>>, column: usize) -> usize {
    in_use.as_ref().map_or(column, |in_use| in_use.partition_point(|&j| (j as usize) < column))
}

#[inline]
fn for_each_non_zero(row: Row<'_>, mut visit: impl FnMut(usize, f64)) {
    row.for_each(|j, x| {
        if x != 0.0 {
            visit(j, x);
        }
    });
}

/// The samples' non-zeros. Empty columns are dropped, and the frequent and the rare columns are each
/// renumbered from 0.
pub(crate) struct SparseRows {
    /// Sample `i` has its frequent columns from `bounds[2i]`, and its rare ones from `bounds[2i+1]`.
    bounds: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
    pub(crate) frequent_columns: usize,
    rare_columns: usize,
    pub(crate) tile_rows: usize,
    /// Roughly the multiply-adds that one dot product takes.
    pub(crate) dot_cost: usize,
}

impl SparseRows {
    pub(crate) fn new(samples: Samples<'_>, non_zeros: usize) -> Result<Self, OutOfMemory> {
        let (usage, n) = (ColumnCounts::new(samples, non_zeros)?, samples.len());
        let in_use = usage.counts.iter().filter(|&&count| count > 0).count();
        let all_frequent = in_use <= tuning::MAX_ALL_FREQUENT_COLUMNS
            && in_use * n <= tuning::ALL_FREQUENT_RATIO * non_zeros;
        // With a few very wide rows, count a panel's padding too. Otherwise every column would be
        // frequent, and the panel far larger than the data.
        let lanes = if in_use > tuning::MAX_PADDED_WIDTH { n.max(PANEL) } else { n };
        let (mut next_numbers, mut rare_entries, mut cost) = ([0, 0], 0, 0.0);
        let renumber = |&count: &usize| {
            let is_rare = !all_frequent && count * tuning::FREQUENT_RATIO < lanes;
            let density = count as f64 / n as f64;
            cost += if is_rare { MATCH_COST * density * density } else { PANEL_COST * density };
            rare_entries += if is_rare { count } else { 0 };
            let number = next_numbers[usize::from(is_rare)];
            next_numbers[usize::from(is_rare)] += u32::from(count > 0);
            (is_rare, number)
        };
        let renumbered: Vec<(bool, u32)> = memory::collect(usage.counts.iter().map(renumber))?;
        let [frequent_columns, rare_columns] = next_numbers.map(|count| count as usize);

        let mut bounds = memory::with_capacity(2 * n + 1)?;
        bounds.push(0);
        let mut columns = memory::with_capacity(non_zeros)?;
        let mut values = memory::with_capacity(non_zeros)?;
        let mut frequent_and_rare = [Vec::new(), Vec::new()];
        for row in samples.iter() {
            for_each_non_zero(row, |j, x| {
                let (is_rare, number) = renumbered[position(&usage.in_use, j)];
                frequent_and_rare[usize::from(is_rare)].push((number, x));
            });
            for entries in &mut frequent_and_rare {
                columns.extend(entries.iter().map(|&(column, _)| column));
                values.extend(entries.drain(..).map(|(_, value)| value));
                bounds.push(columns.len());
            }
        }

        // Each tile stores a start for every rare column, so give it at least as many postings.
        let enough_rows = (rare_columns as f64 * n as f64 / rare_entries.max(1) as f64) as usize;
        let min_rows = if rare_columns == 0 { PANEL } else { tuning::MIN_POSTING_TILE_ROWS };
        let tile_rows = enough_rows.max(min_rows).next_multiple_of(PANEL);
        cost += LOOKUP_COST * rare_entries as f64 / (n as f64 * tile_rows as f64);
        let dot_cost = cost as usize;
        Ok(Self { bounds, columns, values, frequent_columns, rare_columns, tile_rows, dot_cost })
    }

    /// Roughly how many values one packed row takes, at three for each posting.
    pub(crate) fn packed_len(&self) -> usize {
        self.frequent_columns + 3 * self.values.len() / (self.bounds.len() / 2).max(1)
    }

    pub(crate) fn non_zeros(&self, sample: usize) -> usize {
        self.bounds[2 * sample + 2] - self.bounds[2 * sample]
    }

    fn entries<T: Real>(&self, range: Range<usize>) -> impl Iterator<Item = (u32, T)> {
        let values = self.values[range.clone()].iter().map(|&x| T::from_f64(x));
        self.columns[range].iter().copied().zip(values)
    }

    fn frequent_entries<T: Real>(&self, sample: usize) -> impl Iterator<Item = (u32, T)> {
        self.entries(self.bounds[2 * sample]..self.bounds[2 * sample + 1])
    }

    fn rare_entries<T: Real>(&self, sample: usize) -> impl Iterator<Item = (u32, T)> {
        self.entries(self.bounds[2 * sample + 1]..self.bounds[2 * sample + 2])
    }

    pub(crate) fn pack<T: Real>(&self, tile: &mut Tile<T>) {
        tile.panels = aligned_zeros(tile.lanes() * self.frequent_columns);
        let features = tile.panels.as_chunks_mut::<PANEL>().0;
        for (lane, &i) in tile.rows.iter().enumerate() {
            let panel = &mut features[lane / PANEL * self.frequent_columns..];
            for (column, value) in self.frequent_entries(i) {
                panel[column as usize][lane % PANEL] = value;
            }
        }

        if self.rare_columns == 0 {
            return;
        }
        // A counting sort by column. The counts are stored two places on, so that filling the lists
        // advances `starts[column + 1]` from the start of its list to the start of the next.
        let mut starts = vec![0_u32; self.rare_columns + 2];
        for &i in &tile.rows {
            self.rare_entries::<T>(i).for_each(|(column, _)| starts[column as usize + 2] += 1);
        }
        (1..starts.len()).for_each(|k| starts[k] += starts[k - 1]);
        let mut entries = vec![(0, T::ZERO); starts[self.rare_columns + 1] as usize];
        for (lane, &i) in (0..).zip(&tile.rows) {
            for (column, value) in self.rare_entries(i) {
                let next = &mut starts[column as usize + 1];
                entries[*next as usize] = (lane, value);
                *next += 1;
            }
        }
        tile.postings = Postings { starts, entries };
    }

    pub(crate) fn gather<T: Real>(
        &self,
        samples: impl Iterator<Item = usize>,
        out: &mut Queries<T>,
    ) {
        out.bounds.clear();
        out.bounds.push(0);
        out.sparse.clear();
        for sample in samples {
            out.sparse.extend(self.frequent_entries::<T>(sample));
            out.bounds.push(out.sparse.len());
            out.sparse.extend(self.rare_entries::<T>(sample));
            out.bounds.push(out.sparse.len());
        }
    }
}
