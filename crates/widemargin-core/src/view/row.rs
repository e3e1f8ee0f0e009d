//! A view of one sample, with dot products and distances between any two layouts.

use std::fmt;

use super::element::{FloatSlice, IndexSlice};
use crate::{DataError, Element, MAX_COLUMNS, SparseIndex};

/// The index that a sparse text file gives to its first column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexBase {
    /// Column `j` is written as `j`.
    Zero = 0,
    /// Column `j` is written as `j + 1`, as is usual.
    One = 1,
}

/// A borrowed sample, dense or sparse, read as `f64`. Columns that it does not store are zero.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(crate) storage: RowStorage<'a>,
    pub(crate) width: usize,
    pub(crate) index_base: Option<IndexBase>,
}

#[derive(Clone, Copy)]
pub(crate) enum RowStorage<'a> {
    Dense(FloatSlice<'a>),
    Sparse(IndexSlice<'a>, FloatSlice<'a>),
    ByEntry(&'a dyn EntryAccess, usize),
}

/// A matrix that is read one value at a time.
pub(crate) trait EntryAccess: Sync {
    fn at(&self, row: usize, column: usize) -> f64;
}

impl<F: Fn(usize, usize) -> f64 + Sync> EntryAccess for F {
    fn at(&self, row: usize, column: usize) -> f64 {
        self(row, column)
    }
}

impl<'a> Row<'a> {
    /// A row with a value for every column.
    pub fn dense<T: Element>(values: &'a [T]) -> Self {
        Self { storage: RowStorage::Dense(T::erase(values)), width: values.len(), index_base: None }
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
        Ok(Self { storage: RowStorage::Sparse(indices, T::erase(values)), width, index_base: None })
    }

    /// The number of columns.
    #[inline]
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
            RowStorage::Dense(values) | RowStorage::Sparse(_, values) => values.len(),
            RowStorage::ByEntry(..) => self.width,
        }
    }

    /// The values of a dense row that lie side by side in memory.
    #[doc(hidden)]
    #[inline(always)]
    pub fn as_slice(self) -> Option<FloatSlice<'a>> {
        if let RowStorage::Dense(values) = self.storage { Some(values) } else { None }
    }

    /// The value in a column, or zero if the column lies past the row's width.
    #[inline]
    pub fn get(self, column: usize) -> f64 {
        match self.storage {
            RowStorage::Sparse(indices, values) => {
                indices.position(column).map_or(0.0, |k| values.at(k))
            }
            _ if column < self.width => self.entry(column).1,
            _ => 0.0,
        }
    }

    #[inline]
    fn entry(self, position: usize) -> (usize, f64) {
        match self.storage {
            RowStorage::Dense(values) => (position, values.at(position)),
            RowStorage::Sparse(indices, values) => (indices.at(position), values.at(position)),
            RowStorage::ByEntry(matrix, row) => (position, matrix.at(row, position)),
        }
    }

    /// The stored `(column, value)` pairs, by increasing column.
    pub fn iter(self) -> impl ExactSizeIterator<Item = (usize, f64)> + 'a {
        (0..self.stored()).map(move |position| self.entry(position))
    }

    /// Visits the same pairs as [`iter`](Self::iter), but faster: it matches on the layout only once.
    #[inline]
    pub fn for_each(self, mut visit: impl FnMut(usize, f64)) {
        match self.storage {
            RowStorage::Dense(values) => values.zip_each(0..self.width, visit),
            RowStorage::Sparse(IndexSlice::U32(indices), values) => {
                values.zip_each(indices.iter().map(|&j| j as usize), visit);
            }
            RowStorage::Sparse(IndexSlice::U64(indices), values) => {
                values.zip_each(indices.iter().map(|&j| j as usize), visit);
            }
            RowStorage::ByEntry(matrix, row) => {
                (0..self.width).for_each(|j| visit(j, matrix.at(row, j)))
            }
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

    /// `‖x − z‖²`, summed from differences to avoid cancellation.
    pub fn squared_distance(self, other: Row<'_>) -> f64 {
        self.sum_over_columns(other, |x, z| (x - z) * (x - z))
    }

    /// Sums `term` over the columns that either row stores. A column always goes to the same partial
    /// sum, so dense and sparse rows give the same bits.
    #[doc(hidden)]
    #[inline]
    pub fn sum_over_columns(self, other: Row<'_>, term: impl Fn(f64, f64) -> f64) -> f64 {
        use self::{FloatSlice::F64, IndexSlice::U32, RowStorage::*};
        let sums = match (self.storage, other.storage) {
            (Dense(F64(x)) | Sparse(_, F64(x)), Dense(F64(z)) | Sparse(_, F64(z)))
                if [x.len(), z.len(), other.width] == [self.width; 3] =>
            {
                dense_sums(x, z, term)
            }
            (Sparse(U32(i), F64(x)), Sparse(U32(j), F64(z))) => merged_sums(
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
        self.check_finite_as(0)
    }

    /// The same check, whose error names this as row number `row`.
    pub(crate) fn check_finite_as(self, row: usize) -> Result<(), DataError> {
        // The first pass has no branch, so it vectorises.
        let mut all_finite = true;
        self.for_each(|_, x| all_finite &= x.is_finite());
        let first = if all_finite { None } else { self.iter().find(|(_, x)| !x.is_finite()) };
        first.map_or(Ok(()), |(column, _)| Err(DataError::NotFinite { row, column }))
    }
}

/// Column `j` is added to sum `j % PARTIAL_SUMS`, so that additions need not wait for each other.
const PARTIAL_SUMS: usize = 8;

#[inline]
fn dense_sums(x: &[f64], z: &[f64], term: impl Fn(f64, f64) -> f64) -> [f64; PARTIAL_SUMS] {
    let mut sums = [0.0; PARTIAL_SUMS];
    let mut add = |x: &[f64], z: &[f64]| {
        sums.iter_mut().zip(x.iter().zip(z)).for_each(|(sum, (&x, &z))| *sum += term(x, z));
    };
    let ((x, x_rest), (z, z_rest)) = (x.as_chunks::<PARTIAL_SUMS>(), z.as_chunks::<PARTIAL_SUMS>());
    x.iter().zip(z).for_each(|(x, z)| add(x, z));
    add(x_rest, z_rest);
    sums
}

/// Merges two rows, each given as its length and a function from a position to `(column, value)`.
#[inline]
fn merged_sums(
    (left_len, left): (usize, impl Fn(usize) -> (usize, f64)),
    (right_len, right): (usize, impl Fn(usize) -> (usize, f64)),
    term: impl Fn(f64, f64) -> f64,
) -> [f64; PARTIAL_SUMS] {
    // The merge masks values, as a branch on which row is ahead would often be mispredicted.
    let mask = |value: f64, keep: bool| f64::from_bits(value.to_bits() * u64::from(keep));
    let (mut a, mut b, mut sums) = (0, 0, [0.0; PARTIAL_SUMS]);
    while a < left_len && b < right_len {
        let ((i, x), (j, z)) = (left(a), right(b));
        sums[i.min(j) % PARTIAL_SUMS] += term(mask(x, i <= j), mask(z, j <= i));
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
