use std::cmp::Ordering;
use std::fmt;

use crate::element::{Indices, Values};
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

    /// Sums `term` over the columns that either row stores.
    #[inline]
    fn sum_over_columns(self, other: Row<'_>, term: impl Fn(f64, f64) -> f64) -> f64 {
        let (mut left, mut right, mut sum) = (0, 0, 0.0);
        while left < self.stored() && right < other.stored() {
            let ((i, x), (j, z)) = (self.entry(left), other.entry(right));
            sum += match i.cmp(&j) {
                Ordering::Less => term(x, 0.0),
                Ordering::Equal => term(x, z),
                Ordering::Greater => term(0.0, z),
            };
            left += usize::from(i <= j);
            right += usize::from(j <= i);
        }
        sum = (left..self.stored()).fold(sum, |sum, k| sum + term(self.entry(k).1, 0.0));
        (right..other.stored()).fold(sum, |sum, k| sum + term(0.0, other.entry(k).1))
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

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
