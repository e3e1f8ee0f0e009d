//! Packs sparse samples, with frequent columns in dense panels and rare ones in posting lists.
//!
//! In a panel, one multiply-add serves a whole register of samples. A posting list costs only its
//! actual matches. Narrow data has no rare columns, and text has mostly those. Either way, the work
//! is proportional to the query's non-zeros, and the memory to the data's.
//!
//! If every value is 0 or 1, an overlap is a count of matches. Panels then hold bits, and a register counts for four times as many samples.

use std::ops::Range;

use widemargin_core::Row;
use widemargin_core::lanes::Real;
use widemargin_core::memory::{self, OutOfMemory};

use crate::samples::Samples;
use crate::tile::{BIT_PANEL, EightColumns, PANEL, Postings, Queries, Tile, aligned_zeros};
use crate::tuning::{self, LOOKUP_COST, MATCH_COST, PANEL_COST};

/// The values of any sample whose matches a byte can count.
static ONES: [f64; u8::MAX as usize] = [1.0; u8::MAX as usize];

/// How many samples use each column.
struct ColumnCounts {
    /// The sorted columns in use, if a count for every column would take more room than the data.
    in_use: Option<Vec<u32>>,
    counts: Vec<usize>,
    /// Whether all non-zeros are 1, and no sample has more of them than a byte can count.
    is_binary: bool,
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
        let mut is_binary = true;
        for row in samples.iter() {
            let mut non_zeros = 0;
            for_each_non_zero(row, |j, x| {
                counts[position(&in_use, j)] += 1;
                (non_zeros, is_binary) = (non_zeros + 1, is_binary & (x == 1.0));
            });
            is_binary &= non_zeros <= ONES.len();
        }
        Ok(Self { in_use, counts, is_binary })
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
    /// Empty if the panels hold bits.
    values: Vec<f64>,
    pub(crate) has_bit_panels: bool,
    pub(crate) frequent_columns: usize,
    pub(crate) rare_columns: usize,
    pub(crate) tile_rows: usize,
    /// Roughly the multiply-adds that one dot product takes.
    pub(crate) dot_cost: usize,
}

impl SparseRows {
    /// Boxes are made from panels of floats, so a local kernel `needs_floats`.
    pub(crate) fn new(
        samples: Samples<'_>,
        non_zeros: usize,
        needs_floats: bool,
    ) -> Result<Self, OutOfMemory> {
        let (usage, n) = (ColumnCounts::new(samples, non_zeros)?, samples.len());
        let has_bit_panels = usage.is_binary && !needs_floats;
        let lanes_per_float = if has_bit_panels { size_of::<f32>() } else { 1 };
        let panel_cost = PANEL_COST / lanes_per_float as f64;
        let in_use = usage.counts.iter().filter(|&&count| count > 0).count();
        let all_frequent = in_use <= tuning::MAX_ALL_FREQUENT_COLUMNS
            && in_use * n <= tuning::ALL_FREQUENT_RATIO * lanes_per_float * non_zeros;
        // With a few very wide rows, count a panel's padding too. Otherwise every column would be
        // frequent, and the panel far larger than the data.
        let lanes = if in_use > tuning::MAX_PADDED_WIDTH { n.max(PANEL) } else { n };
        let (mut next_numbers, mut rare_entries, mut cost) = ([0, 0], 0, 0.0);
        let renumber = |&count: &usize| {
            let is_rare = !all_frequent && count * tuning::FREQUENT_RATIO * lanes_per_float < lanes;
            let density = count as f64 / n as f64;
            cost += if is_rare { MATCH_COST * density * density } else { panel_cost * density };
            rare_entries += if is_rare { count } else { 0 };
            let number = next_numbers[usize::from(is_rare)];
            next_numbers[usize::from(is_rare)] += u32::from(count > 0);
            (is_rare, number)
        };
        let renumbered: Vec<(bool, u32)> = memory::collect(usage.counts.iter().map(renumber))?;
        let [frequent_columns, rare_columns] = next_numbers.map(|count| count as usize);

        // Each sample's frequent columns are written in place, and its rare ones after them.
        let mut bounds = memory::with_capacity(2 * n + 1)?;
        bounds.push(0);
        let mut columns = memory::with_capacity(non_zeros)?;
        let mut values = memory::with_capacity(if has_bit_panels { 0 } else { non_zeros })?;
        let mut rare = Vec::new();
        for row in samples.iter() {
            for_each_non_zero(row, |j, x| match renumbered[position(&usage.in_use, j)] {
                (true, number) => rare.push((number, x)),
                (false, number) => {
                    columns.push(number);
                    values.extend((!has_bit_panels).then_some(x));
                }
            });
            bounds.push(columns.len());
            columns.extend(rare.iter().map(|&(column, _)| column));
            values.extend(rare.drain(..).map(|(_, x)| x).filter(|_| !has_bit_panels));
            bounds.push(columns.len());
        }

        // Each tile stores a start for every rare column, so give it at least as many postings.
        let enough_rows = (rare_columns as f64 * n as f64 / rare_entries.max(1) as f64) as usize;
        let panel = if has_bit_panels { BIT_PANEL } else { PANEL };
        let min_rows = if rare_columns == 0 { panel } else { tuning::MIN_POSTING_TILE_ROWS };
        let tile_rows = enough_rows.max(min_rows).next_multiple_of(panel);
        cost += LOOKUP_COST * rare_entries as f64 / (n as f64 * tile_rows as f64);
        let dot_cost = cost as usize;
        Ok(Self {
            bounds,
            columns,
            values,
            has_bit_panels,
            frequent_columns,
            rare_columns,
            tile_rows,
            dot_cost,
        })
    }

    /// Roughly how many values one packed row takes, at three for each posting.
    pub(crate) fn packed_len(&self) -> usize {
        self.panel_len() + 3 * self.columns.len() / (self.bounds.len() / 2).max(1)
    }

    /// Roughly how many floats one row takes in a panel.
    pub(crate) fn panel_len(&self) -> usize {
        self.frequent_columns.div_ceil(if self.has_bit_panels { 32 } else { 1 })
    }

    /// The frequent columns in which a sample is non-zero.
    #[inline(always)]
    pub(crate) fn frequent_columns_of(&self, sample: usize) -> &[u32] {
        &self.columns[self.bounds[2 * sample]..self.bounds[2 * sample + 1]]
    }

    pub(crate) fn non_zeros(&self, sample: usize) -> usize {
        self.bounds[2 * sample + 2] - self.bounds[2 * sample]
    }

    fn entries<T: Real>(&self, range: Range<usize>) -> impl Iterator<Item = (u32, T)> {
        let values = if self.has_bit_panels { &ONES[..] } else { &self.values[range.clone()] };
        self.columns[range].iter().zip(values).map(|(&column, &x)| (column, T::from_f64(x)))
    }

    fn frequent_entries<T: Real>(&self, sample: usize) -> impl Iterator<Item = (u32, T)> {
        self.entries(self.bounds[2 * sample]..self.bounds[2 * sample + 1])
    }

    fn rare_entries<T: Real>(&self, sample: usize) -> impl Iterator<Item = (u32, T)> {
        self.entries(self.bounds[2 * sample + 1]..self.bounds[2 * sample + 2])
    }

    pub(crate) fn pack<T: Real>(&self, tile: &mut Tile<T>) {
        if self.has_bit_panels {
            self.pack_bits(tile)
        } else {
            self.pack_floats(tile)
        }
        if self.rare_columns > 0 {
            self.pack_postings(tile);
        }
    }

    fn pack_bits<T>(&self, tile: &mut Tile<T>) {
        let (panels, width) =
            (tile.rows.len().div_ceil(BIT_PANEL), self.frequent_columns.div_ceil(8));
        tile.bits = vec![EightColumns([0; BIT_PANEL]); panels * width];
        for (lane, &i) in tile.rows.iter().enumerate() {
            let panel = &mut tile.bits[lane / BIT_PANEL * width..];
            for &column in self.frequent_columns_of(i) {
                panel[column as usize / 8].0[lane % BIT_PANEL] |= 1 << (column % 8);
            }
        }
    }

    fn pack_floats<T: Real>(&self, tile: &mut Tile<T>) {
        tile.panels = aligned_zeros(tile.lanes() * self.frequent_columns);
        let features = tile.panels.as_chunks_mut::<PANEL>().0;
        for (lane, &i) in tile.rows.iter().enumerate() {
            let panel = &mut features[lane / PANEL * self.frequent_columns..];
            for (column, value) in self.frequent_entries(i) {
                panel[column as usize][lane % PANEL] = value;
            }
        }
    }

    fn pack_postings<T: Real>(&self, tile: &mut Tile<T>) {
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
            if !self.has_bit_panels {
                out.sparse.extend(self.frequent_entries::<T>(sample));
            }
            out.bounds.push(out.sparse.len());
            out.sparse.extend(self.rare_entries::<T>(sample));
            out.bounds.push(out.sparse.len());
        }
    }
}
