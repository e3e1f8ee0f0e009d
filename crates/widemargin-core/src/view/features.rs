use std::fmt;

use crate::view::element::{Indices, Values};
use crate::view::row::{Grid, Storage as RowStorage};
use crate::{DataError, Element, Row, Schema, SparseIndex};

/// The most columns that a view may have: 2³¹.
pub const MAX_COLUMNS: usize = 1 << 31;

/// The index that a sparse text file gives to its first column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IndexBase {
    /// Column `j` is written as `j`.
    Zero = 0,
    /// Column `j` is written as `j + 1`, as is usual.
    One = 1,
}

/// A borrowed matrix with one sample in each row.
///
/// Arrays, slices and vectors of rows become views through [`AsFeatures`](crate::AsFeatures).
/// Constructors check the structure; whoever computes with the values checks those.
#[derive(Clone, Copy)]
pub struct Features<'a> {
    storage: Storage<'a>,
    rows: usize,
    columns: usize,
    index_base: Option<IndexBase>,
    schema: Option<&'a Schema>,
}

#[derive(Clone, Copy)]
pub enum Storage<'a> {
    RowMajor(Values<'a>),
    Csr { offsets: Indices<'a>, indices: Indices<'a>, values: Values<'a> },
    SingleVecs(&'a [Vec<f32>]),
    DoubleVecs(&'a [Vec<f64>]),
    SingleSlices(&'a [&'a [f32]]),
    DoubleSlices(&'a [&'a [f64]]),
    Grid(GridRef<'a>),
    Selection(&'a Features<'a>, &'a [usize]),
}

#[derive(Clone, Copy)]
pub struct GridRef<'a> {
    grid: &'a dyn Grid,
    computed: bool,
}

impl<'a> Features<'a> {
    fn new(storage: Storage<'a>, rows: usize, columns: usize) -> Result<Self, DataError> {
        if columns > MAX_COLUMNS {
            return Err(DataError::TooWide(columns));
        }
        Ok(Self { storage, rows, columns, index_base: None, schema: None })
    }

    /// A dense matrix, stored row after row.
    pub fn dense<T: Element>(
        values: &'a [T],
        rows: usize,
        columns: usize,
    ) -> Result<Self, DataError> {
        if rows.checked_mul(columns) != Some(values.len()) {
            return Err(DataError::Shape { values: values.len(), rows, columns });
        }
        Self::new(Storage::RowMajor(T::erase(values)), rows, columns)
    }

    /// A matrix in compressed sparse row form. Row `i` holds `values[offsets[i]..offsets[i + 1]]`,
    /// in the columns that the same range of `indices` gives, in strictly increasing order.
    pub fn csr<O: SparseIndex, I: SparseIndex, T: Element>(
        offsets: &'a [O],
        indices: &'a [I],
        values: &'a [T],
        columns: usize,
    ) -> Result<Self, DataError> {
        let rows = offsets.len().checked_sub(1).ok_or(DataError::Offsets)?;
        let offsets = O::erase(offsets);
        let rising = (0..rows).all(|i| offsets.at(i) <= offsets.at(i + 1));
        let stored = values.len();
        if !rising || offsets.at(0) != 0 || offsets.at(rows) != stored || indices.len() != stored {
            return Err(DataError::Offsets);
        }
        let indices = I::erase(indices);
        let is_valid = |i| indices.slice(offsets.at(i)..offsets.at(i + 1)).are_valid(columns);
        match (0..rows).find(|&i| !is_valid(i)) {
            Some(row) => Err(DataError::Indices { row }),
            None => Self::new(
                Storage::Csr { offsets, indices, values: T::erase(values) },
                rows,
                columns,
            ),
        }
    }

    /// [`csr`](Self::csr) without its checks, for crates that keep a matrix that they have checked.
    #[doc(hidden)]
    pub fn checked_csr(
        offsets: &'a [u64],
        indices: &'a [u32],
        values: &'a [f64],
        columns: usize,
    ) -> Self {
        let storage = Storage::Csr {
            offsets: Indices::Wide(offsets),
            indices: Indices::Narrow(indices),
            values: Values::Double(values),
        };
        Self { storage, rows: offsets.len() - 1, columns, index_base: None, schema: None }
    }

    /// A matrix whose values `value(row, column)` computes on demand, possibly on several threads
    /// and more than once.
    pub fn from_fn(
        rows: usize,
        columns: usize,
        value: &'a (impl Fn(usize, usize) -> f64 + Sync),
    ) -> Result<Self, DataError> {
        Self::new(Storage::Grid(GridRef { grid: value, computed: true }), rows, columns)
    }

    /// Another library's matrix, in a layout that no slice describes.
    #[cfg(any(feature = "faer-0_24", feature = "ndarray-0_17"))]
    pub(crate) fn strided(
        grid: &'a dyn Grid,
        rows: usize,
        columns: usize,
    ) -> Result<Self, DataError> {
        Self::new(Storage::Grid(GridRef { grid, computed: false }), rows, columns)
    }

    /// Rows that lie in separate allocations, and so may differ in length.
    pub(crate) fn nested(
        storage: Storage<'a>,
        mut widths: impl ExactSizeIterator<Item = usize>,
    ) -> Result<Self, DataError> {
        let rows = widths.len();
        let expected = widths.next().unwrap_or(0);
        match (1..).zip(widths).find(|&(_, found)| found != expected) {
            Some((row, found)) => Err(DataError::Width { row, found, expected }),
            None => Self::new(storage, rows, expected),
        }
    }

    /// The matrix whose row `k` is row `rows[k]` of this one.
    ///
    /// # Panics
    /// If there is no such row.
    #[must_use]
    pub fn select(&'a self, rows: &'a [usize]) -> Self {
        assert!(rows.iter().all(|&i| i < self.rows), "a selected row is out of range");
        Self { storage: Storage::Selection(self, rows), rows: rows.len(), ..*self }
    }

    /// Declares that the view comes from a sparse text file with this numbering. Such a file is
    /// only as wide as its data happens to reach, so the view suits a model of any width.
    #[must_use]
    pub fn indexed_from(self, base: IndexBase) -> Self {
        Self { index_base: Some(base), ..self }
    }

    /// The numbering of the file that the view [comes from](Self::indexed_from), if any.
    pub fn index_base(self) -> Option<IndexBase> {
        self.index_base
    }

    /// Declares that the features were made from a table by this schema, which a model then carries.
    ///
    /// # Panics
    /// If the schema has another number of features.
    #[must_use]
    pub fn described_by(self, schema: &'a Schema) -> Self {
        assert_eq!(schema.features().count(), self.columns, "the schema does not fit the matrix");
        Self { schema: Some(schema), ..self }
    }

    /// The schema that [describes](Self::described_by) the features, if any.
    pub fn schema(self) -> Option<&'a Schema> {
        self.schema
    }

    /// The number of samples.
    pub fn rows(self) -> usize {
        self.rows
    }

    /// The number of features.
    pub fn columns(self) -> usize {
        self.columns
    }

    /// Whether the values come [from a function](Self::from_fn), so that reading one may be slow.
    pub fn is_computed(self) -> bool {
        match self.storage {
            Storage::Selection(whole, _) => whole.is_computed(),
            storage => matches!(storage, Storage::Grid(GridRef { computed: true, .. })),
        }
    }

    /// Sample `i`.
    ///
    /// # Panics
    /// If there is no such row.
    #[inline(always)]
    pub fn row(self, mut i: usize) -> Row<'a> {
        assert!(i < self.rows, "row {i} is out of range for {} rows", self.rows);
        let (width, mut whole) = (self.columns, &self);
        while let Storage::Selection(parent, rows) = whole.storage {
            (whole, i) = (parent, rows[i]);
        }
        let storage = match whole.storage {
            Storage::Selection(..) => unreachable!("the loop has passed every selection"),
            Storage::RowMajor(values) => {
                RowStorage::Dense(values.slice(i * width..(i + 1) * width))
            }
            Storage::Csr { offsets, indices, values } => {
                let range = offsets.at(i)..offsets.at(i + 1);
                RowStorage::Sparse(indices.slice(range.clone()), values.slice(range))
            }
            Storage::SingleVecs(rows) => RowStorage::Dense(Values::Single(&rows[i])),
            Storage::DoubleVecs(rows) => RowStorage::Dense(Values::Double(&rows[i])),
            Storage::SingleSlices(rows) => RowStorage::Dense(Values::Single(rows[i])),
            Storage::DoubleSlices(rows) => RowStorage::Dense(Values::Double(rows[i])),
            Storage::Grid(GridRef { grid, .. }) => RowStorage::Grid(grid, i),
        };
        Row { storage, width, index_base: self.index_base }
    }

    /// The samples, in order.
    pub fn iter(self) -> impl ExactSizeIterator<Item = Row<'a>> {
        (0..self.rows).map(move |i| self.row(i))
    }

    /// Checks that the rows have `expected` columns, unless they
    /// [come from a sparse file](Self::indexed_from).
    pub fn check_width(self, expected: usize) -> Result<(), DataError> {
        self.iter().next().map_or(Ok(()), |row| row.check_width(expected))
    }

    /// Checks that no value is NaN or infinite.
    pub fn check_finite(self) -> Result<(), DataError> {
        self.iter().enumerate().try_for_each(|(row, values)| match values.first_not_finite() {
            Some(column) => Err(DataError::NotFinite { row, column }),
            None => Ok(()),
        })
    }
}

impl fmt::Debug for Features<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Features({} × {})", self.rows, self.columns)
    }
}
