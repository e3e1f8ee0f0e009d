use std::fmt;

use crate::view::element::{Indices, Values};
use crate::{DataError, Element, IndexBase, MAX_COLUMNS, SparseIndex};

/// A borrowed sample, dense or sparse, read as `f64`. Columns that it does not store are zero.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(crate) storage: Storage<'a>,
    pub(crate) width: usize,
    pub(crate) index_base: Option<IndexBase>,
}

#[derive(Clone, Copy)]
pub(crate) enum Storage<'a> {
    Dense(Values<'a>),
    Sparse(Indices<'a>, Values<'a>),
    Grid(&'a dyn Grid, usize),
}

/// A matrix that is read one value at a time.
pub(crate) trait Grid: Sync {
    fn at(&self, row: usize, column: usize) -> f64;
}

impl<F: Fn(usize, usize) -> f64 + Sync> Grid for F {
    fn at(&self, row: usize, column: usize) -> f64 {
        self(row, column)
    }
}

impl<'a> Row<'a> {
    /// A row with a value for every column.
    pub fn dense<T: Element>(values: &'a [T]) -> Self {
        Self { storage: Storage::Dense(T::erase(values)), width: values.len(), index_base: None }
    }

    /// A row of `width` columns with `values` at the strictly increasing `indices`.
    pub fn sparse<I: SparseIndex, T: Element>(
        indices: &'a [I],
        values: &'a [T],
        width: usize,
    ) -> Result<Self, DataError> {
        if width > MAX_COLUMNS {
            return Err(DataError::TooWide(width));
        }
        if indices.len() != values.len() {
            return Err(DataError::Offsets);
        }
        let indices = I::erase(indices);
        if !indices.are_valid(width) {
            return Err(DataError::Indices { row: 0 });
        }
        Ok(Self { storage: Storage::Sparse(indices, T::erase(values)), width, index_base: None })
    }

    /// The number of columns.
    pub fn width(self) -> usize {
        self.width
    }

    /// The numbering of the file that the row [comes from](crate::Features::indexed_from), if any.
    pub fn index_base(self) -> Option<IndexBase> {
        self.index_base
    }

    /// The number of stored values, explicit zeros included.
    #[inline]
    pub fn stored(self) -> usize {
        match self.storage {
            Storage::Dense(values) | Storage::Sparse(_, values) => values.len(),
            Storage::Grid(..) => self.width,
        }
    }

    /// The value in a column; zero past the width.
    #[inline]
    pub fn get(self, column: usize) -> f64 {
        match self.storage {
            Storage::Sparse(indices, values) => {
                indices.position(column).map_or(0.0, |k| values.at(k))
            }
            _ if column < self.width => self.entry(column).1,
            _ => 0.0,
        }
    }

    #[inline]
    fn entry(self, position: usize) -> (usize, f64) {
        match self.storage {
            Storage::Dense(values) => (position, values.at(position)),
            Storage::Sparse(indices, values) => (indices.at(position), values.at(position)),
            Storage::Grid(grid, row) => (position, grid.at(row, position)),
        }
    }

    /// The stored `(column, value)` pairs, by increasing column.
    pub fn iter(self) -> impl ExactSizeIterator<Item = (usize, f64)> + 'a {
        (0..self.stored()).map(move |position| self.entry(position))
    }

    /// Visits what [`iter`](Self::iter) yields, faster: the layout is decided once.
    #[inline]
    pub fn for_each(self, mut visit: impl FnMut(usize, f64)) {
        match self.storage {
            Storage::Dense(values) => values.zip_each(0..self.width, visit),
            Storage::Sparse(Indices::Narrow(indices), values) => {
                values.zip_each(indices.iter().map(|&j| j as usize), visit);
            }
            Storage::Sparse(Indices::Wide(indices), values) => {
                values.zip_each(indices.iter().map(|&j| j as usize), visit);
            }
            Storage::Grid(grid, row) => (0..self.width).for_each(|j| visit(j, grid.at(row, j))),
        }
    }

    /// A dense copy.
    pub fn to_vec(self) -> Vec<f64> {
        let mut dense = vec![0.0; self.width];
        self.for_each(|j, x| dense[j] = x);
        dense
    }

    /// The inner product `x·z`.
    pub fn dot(self, other: Row<'_>) -> f64 {
        self.sum_over_columns(other, |x, z| x * z)
    }

    /// `‖x − z‖²`, from differences, so that nothing cancels.
    pub fn squared_distance(self, other: Row<'_>) -> f64 {
        self.sum_over_columns(other, |x, z| (x - z) * (x - z))
    }

    /// Sums `term` over the columns that either row stores. Each column goes to the same partial sum whatever
    /// the rows' layouts, so those do not change a bit.
    #[inline]
    fn sum_over_columns(self, other: Row<'_>, term: impl Fn(f64, f64) -> f64) -> f64 {
        use {
            Indices::Narrow,
            Storage::{Dense, Sparse},
            Values::Double,
        };
        let sums = match (self.storage, other.storage) {
            (Dense(Double(x)) | Sparse(_, Double(x)), Dense(Double(z)) | Sparse(_, Double(z)))
                if [x.len(), z.len(), other.width] == [self.width; 3] =>
            {
                zipped_sums(x, z, term)
            }
            (Sparse(Narrow(i), Double(x)), Sparse(Narrow(j), Double(z))) => merged_sums(
                (x.len(), |k| (i[k] as usize, x[k])),
                (z.len(), |k| (j[k] as usize, z[k])),
                term,
            ),
            _ => merged_sums(
                (self.stored(), |k| self.entry(k)),
                (other.stored(), |k| other.entry(k)),
                term,
            ),
        };
        sums.iter().sum()
    }

    /// Checks that the row has `expected` columns, unless it
    /// [comes from a sparse file](crate::Features::indexed_from).
    pub fn check_width(self, expected: usize) -> Result<(), DataError> {
        if self.index_base.is_some() || self.width == expected {
            return Ok(());
        }
        Err(DataError::Width { row: 0, found: self.width, expected })
    }

    /// Checks that no value is NaN or infinite.
    pub fn check_finite(self) -> Result<(), DataError> {
        match self.first_not_finite() {
            Some(column) => Err(DataError::NotFinite { row: 0, column }),
            None => Ok(()),
        }
    }

    pub(crate) fn first_not_finite(self) -> Option<usize> {
        // The first pass has no branch, so it vectorises.
        let mut finite = true;
        self.for_each(|_, x| finite &= x.is_finite());
        if finite { None } else { self.iter().find(|(_, x)| !x.is_finite()).map(|(j, _)| j) }
    }
}

/// Independent sums need not wait for each other.
const PARTIAL_SUMS: usize = 8;

#[inline]
fn zipped_sums(x: &[f64], z: &[f64], term: impl Fn(f64, f64) -> f64) -> [f64; PARTIAL_SUMS] {
    let mut sums = [0.0; PARTIAL_SUMS];
    let mut add = |x: &[f64], z: &[f64]| {
        sums.iter_mut().zip(x.iter().zip(z)).for_each(|(sum, (&x, &z))| *sum += term(x, z));
    };
    let ((x, x_rest), (z, z_rest)) = (x.as_chunks::<PARTIAL_SUMS>(), z.as_chunks::<PARTIAL_SUMS>());
    x.iter().zip(z).for_each(|(x, z)| add(x, z));
    add(x_rest, z_rest);
    sums
}

/// Each row is its number of entries, and the `(column, value)` at a position.
#[inline]
fn merged_sums(
    (left_len, left): (usize, impl Fn(usize) -> (usize, f64)),
    (right_len, right): (usize, impl Fn(usize) -> (usize, f64)),
    term: impl Fn(f64, f64) -> f64,
) -> [f64; PARTIAL_SUMS] {
    // A branch on which row is ahead would be mispredicted half of the time.
    let kept = |value: f64, is_kept: bool| f64::from_bits(value.to_bits() * u64::from(is_kept));
    let (mut a, mut b, mut sums) = (0, 0, [0.0; PARTIAL_SUMS]);
    while a < left_len && b < right_len {
        let ((i, x), (j, z)) = (left(a), right(b));
        sums[i.min(j) % PARTIAL_SUMS] += term(kept(x, i <= j), kept(z, j <= i));
        (a, b) = (a + usize::from(i <= j), b + usize::from(j <= i));
    }
    (a..left_len).map(left).for_each(|(i, x)| sums[i % PARTIAL_SUMS] += term(x, 0.0));
    (b..right_len).map(right).for_each(|(j, z)| sums[j % PARTIAL_SUMS] += term(0.0, z));
    sums
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
