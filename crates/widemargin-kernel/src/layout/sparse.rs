//! Dot products between sparse rows.
//!
//! A column that many rows use is cheapest in a dense panel, where one multiply-add serves a whole
//! register of samples. The others go into posting lists, which cost only their actual matches.
//! Narrow data has none of the second kind and text has mostly those. Either way the work
//! follows the query's non-zeros, and the memory follows the data's.

use std::ops::Range;

use widemargin_core::lanes::{Lanes, Real, Simd, warm};
use widemargin_core::memory::{self, OutOfMemory};
use widemargin_core::{SimdLevel, vectorized};

use crate::compute::engine::{PANEL, Tile, WIDEST_PADDED, zeros};
use crate::layout::choose::Samples;

/// A column is frequent when at least one row in this many uses it.
const FREQUENT: usize = 16;
/// All columns count as frequent if there are no more than this, and at most so many for each non-zero of a row.
const FEW_COLUMNS: usize = 512;
const FILL: usize = 32;
/// In multiply-adds of one SIMD lane: a value loaded from a panel, a match in a posting list, and
/// finding a list.
const PANEL_COST: f64 = 2.0;
const MATCH_COST: f64 = 32.0;
const LOOKUP_COST: f64 = 800.0;

/// The samples' non-zeros, with empty columns dropped and the rest renumbered within their kind.
pub(crate) struct SparseRows {
    /// Sample `i` has its frequent columns from `bounds[2i]`, and its rare ones from `bounds[2i+1]`.
    bounds: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
    frequent: usize,
    rare: usize,
    tile_rows: usize,
    cost: usize,
}

/// Numbers the columns in use without memory for those that are not.
struct Census {
    /// The columns in use, sorted, if a table over the whole width would outgrow the data.
    in_use: Option<Vec<u32>>,
    counts: Vec<usize>,
}

impl Census {
    fn new(samples: Samples<'_>, non_zeros: usize) -> Result<Self, OutOfMemory> {
        let list = || {
            let mut in_use = memory::with_capacity(non_zeros)?;
            let entries = samples.iter().flat_map(|row| row.iter());
            in_use.extend(entries.filter(|&(_, x)| x != 0.0).map(|(j, _)| j as u32));
            in_use.sort_unstable();
            in_use.dedup();
            Ok::<_, OutOfMemory>(in_use)
        };
        let in_use = (samples.width() > 2 * non_zeros).then(list).transpose()?;
        let counts = memory::zeros(in_use.as_ref().map_or(samples.width(), Vec::len))?;
        let mut census = Self { in_use, counts };
        for row in samples.iter() {
            row.for_each(|j, x| {
                if x != 0.0 {
                    let slot = census.slot(j);
                    census.counts[slot] += 1;
                }
            });
        }
        Ok(census)
    }

    fn slot(&self, column: usize) -> usize {
        self.in_use
            .as_ref()
            .map_or(column, |in_use| in_use.partition_point(|&j| (j as usize) < column))
    }
}

impl SparseRows {
    pub(crate) fn new(samples: Samples<'_>, non_zeros: usize) -> Result<Self, OutOfMemory> {
        let census = Census::new(samples, non_zeros)?;
        let (mut kinds, mut rare_entries, mut cost) = ([0, 0], 0, 0.0);
        let in_use = census.counts.iter().filter(|&&count| count > 0).count();
        let is_narrow = in_use <= FEW_COLUMNS && in_use * samples.len() <= FILL * non_zeros;
        // Among a few rows every column would be frequent, and take a whole panel's room.
        let padded = if in_use > WIDEST_PADDED { samples.len().max(PANEL) } else { samples.len() };
        let renumber = |&count: &usize| {
            let is_rare = !is_narrow && count * FREQUENT < padded;
            let share = count as f64 / samples.len() as f64;
            cost += if is_rare { MATCH_COST * share * share } else { PANEL_COST * share };
            rare_entries += if is_rare { count } else { 0 };
            let number = kinds[usize::from(is_rare)];
            kinds[usize::from(is_rare)] += u32::from(count > 0);
            (is_rare, number)
        };
        let renumbered: Vec<(bool, u32)> = memory::collect(census.counts.iter().map(renumber))?;
        let [frequent, rare] = kinds.map(|count| count as usize);

        let mut bounds = memory::with_capacity(2 * samples.len() + 1)?;
        bounds.push(0);
        let (mut columns, mut values) =
            (memory::with_capacity(non_zeros)?, memory::with_capacity(non_zeros)?);
        let mut entries = [Vec::new(), Vec::new()];
        for row in samples.iter() {
            row.for_each(|j, x| {
                if x != 0.0 {
                    let (is_rare, number) = renumbered[census.slot(j)];
                    entries[usize::from(is_rare)].push((number, x));
                }
            });
            for kind in &mut entries {
                columns.extend(kind.iter().map(|&(column, _)| column));
                values.extend(kind.drain(..).map(|(_, value)| value));
                bounds.push(columns.len());
            }
        }

        // Each tile has a directory of all rare columns, so it takes as many entries as that.
        let rows_to_fill_directory =
            (rare as f64 * samples.len() as f64 / rare_entries.max(1) as f64) as usize;
        let fewest = if rare == 0 { PANEL } else { 8 * PANEL };
        let tile_rows = rows_to_fill_directory.max(fewest).next_multiple_of(PANEL);
        cost += LOOKUP_COST * rare_entries as f64 / (samples.len() as f64 * tile_rows as f64);
        Ok(Self { bounds, columns, values, frequent, rare, tile_rows, cost: cost as usize })
    }

    pub(crate) fn tile_rows(&self) -> usize {
        self.tile_rows
    }

    /// Roughly the multiply-adds that one dot product takes.
    pub(crate) fn cost(&self) -> usize {
        self.cost
    }

    /// The columns that lie in panels.
    pub(crate) fn frequent(&self) -> usize {
        self.frequent
    }

    /// Roughly the values that one packed row takes.
    pub(crate) fn packed_len(&self) -> usize {
        self.frequent + 3 * self.values.len() / (self.bounds.len() / 2).max(1)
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
        tile.panels = zeros(tile.lanes() * self.frequent);
        let features = tile.panels.as_chunks_mut::<PANEL>().0;
        for (k, &i) in tile.rows.iter().enumerate() {
            for (column, value) in self.frequent_entries(i) {
                features[k / PANEL * self.frequent + column as usize][k % PANEL] = value;
            }
        }

        if self.rare == 0 {
            return;
        }
        // A counting sort by column, which leaves each list's end at the start of the next.
        let mut starts = vec![0_u32; self.rare + 2];
        for &i in &tile.rows {
            self.rare_entries::<T>(i).for_each(|(column, _)| starts[column as usize + 2] += 1);
        }
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut entries = vec![(0, T::ZERO); total as usize];
        for (k, &i) in (0..).zip(&tile.rows) {
            for (column, value) in self.rare_entries(i) {
                let next = &mut starts[column as usize + 1];
                entries[*next as usize] = (k, value);
                *next += 1;
            }
        }
        tile.postings = Postings { starts, entries };
    }

    pub(crate) fn gather<T: Real>(
        &self,
        samples: impl Iterator<Item = usize>,
        out: &mut SparseQueries<T>,
    ) {
        out.bounds.truncate(1);
        out.entries.clear();
        for sample in samples {
            out.entries.extend(self.frequent_entries::<T>(sample));
            out.bounds.push(out.entries.len());
            out.entries.extend(self.rare_entries::<T>(sample));
            out.bounds.push(out.entries.len());
        }
    }
}

/// For each rare column, the tile's rows that use it, as `(lane, value)`.
pub(crate) struct Postings<T> {
    starts: Vec<u32>,
    entries: Vec<(u32, T)>,
}

impl<T> Postings<T> {
    pub(crate) fn empty() -> Self {
        Self { starts: Vec::new(), entries: Vec::new() }
    }

    #[inline(always)]
    fn of(&self, column: usize) -> &[(u32, T)] {
        &self.entries[self.starts[column] as usize..self.starts[column + 1] as usize]
    }
}

/// A few samples of [`SparseRows`], in the working precision.
pub(crate) struct SparseQueries<T> {
    bounds: Vec<usize>,
    entries: Vec<(u32, T)>,
}

impl<T: Real> SparseQueries<T> {
    pub(crate) fn new() -> Self {
        Self { bounds: vec![0], entries: Vec::new() }
    }

    /// Fills `block` with the dot products of the queries from `first` on.
    pub(crate) fn dots(&self, level: SimdLevel, tile: &Tile<T>, first: usize, block: &mut [T]) {
        let bounds = &self.bounds[2 * first..];
        frequent_dots(level, tile, bounds, &self.entries, block);
        if tile.postings.entries.is_empty() {
            return;
        }
        for (q, dots) in block.chunks_exact_mut(tile.lanes()).enumerate() {
            for &(column, z) in &self.entries[bounds[2 * q + 1]..bounds[2 * q + 2]] {
                for &(lane, x) in tile.postings.of(column as usize) {
                    dots[lane as usize] += x * z;
                }
            }
        }
    }
}

vectorized!(
    fn frequent_dots<T: Real, S: Simd>(
        simd: S,
        tile: &Tile<T>,
        bounds: &[usize],
        entries: &[(u32, T)],
        block: &mut [T],
    ) {
        if Lanes::<T, S, 8>::LEN <= PANEL {
            strips::<T, S, 8>(simd, tile, bounds, entries, block);
        } else {
            strips::<T, S, 4>(simd, tile, bounds, entries, block);
        }
    }
);

/// Every query against `N` registers of samples, which stay in cache meanwhile.
#[inline(always)]
fn strips<T: Real, S: Simd, const N: usize>(
    simd: S,
    tile: &Tile<T>,
    bounds: &[usize],
    entries: &[(u32, T)],
    block: &mut [T],
) {
    let (step, width) = (Lanes::<T, S, N>::LEN, tile.panels.len() / tile.lanes());
    let warms = bounds[0] == 0 && block.len() >= 16 * tile.lanes();
    for first in (0..tile.lanes()).step_by(step) {
        let panel = &tile.panels.as_chunks::<PANEL>().0[first / PANEL * width..][..width];
        let lane = first % PANEL / step * step;
        if warms {
            warm(panel.as_flattened());
        }
        for (dots, bounds) in block.chunks_exact_mut(tile.lanes()).zip(bounds.as_chunks::<2>().0) {
            let mut sum = Lanes::<T, S, N>::splat(simd, T::ZERO);
            for &(column, z) in &entries[bounds[0]..bounds[1]] {
                sum = Lanes::load(simd, &panel[column as usize][lane..])
                    .mul_add(Lanes::splat(simd, z), sum);
            }
            sum.store(&mut dots[first..]);
        }
    }
}
