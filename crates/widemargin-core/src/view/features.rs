//! A view of a matrix of samples, and the checks of its structure.

use std::fmt;

use super::element::{FloatSlice, IndexSlice, NestedRows};
use super::row::{EntryAccess, RowStorage};
use crate::{DataError, Element, IndexBase, MAX_COLUMNS, Row, Schema, SparseIndex};

/// A borrowed matrix with one sample in each row.
///
/// Arrays, slices and vectors of rows become views through [`AsFeatures`](crate::AsFeatures).
/// Constructors check the structure, but not the values: see [`check_finite`](Self::check_finite).
#[derive(Clone, Copy)]
pub struct Features<'a> {
    storage: Storage<'a>,
    rows: usize,
    columns: usize,
    index_base: Option<IndexBase>,
    schema: Option<&'a Schema>,
}

#[derive(Clone, Copy)]
enum Storage<'a> {
    RowMajor(FloatSlice<'a>),
    Csr { offsets: IndexSlice<'a>, indices: IndexSlice<'a>, values: FloatSlice<'a> },
    Nested(NestedRows<'a>),
    ByEntry { matrix: &'a dyn EntryAccess, is_computed: bool },
    Selection(&'a Features<'a>, &'a [usize]),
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
        let (offsets, stored) = (O::erase(offsets), values.len());
        let is_sorted = (0..rows).all(|i| offsets.at(i) <= offsets.at(i + 1));
        let spans_values = offsets.at(0) == 0 && offsets.at(rows) == stored;
        if !is_sorted || !spans_values || indices.len() != stored {
            return Err(DataError::Offsets);
        }
        let indices = I::erase(indices);
        let is_valid = |i| indices.slice(offsets.at(i)..offsets.at(i + 1)).are_valid(columns);
        if let Some(row) = (0..rows).find(|&i| !is_valid(i)) {
            return Err(DataError::Indices { row });
        }
        Self::new(Storage::Csr { offsets, indices, values: T::erase(values) }, rows, columns)
    }

    /// [`csr`](Self::csr) without its checks, for a matrix that is already known to be valid.
    #[doc(hidden)]
    pub fn csr_unchecked(
        offsets: &'a [u64],
        indices: &'a [u32],
        values: &'a [f64],
        columns: usize,
    ) -> Self {
        let rows = offsets.len() - 1;
        let (offsets, indices) = (IndexSlice::U64(offsets), IndexSlice::U32(indices));
        let storage = Storage::Csr { offsets, indices, values: FloatSlice::F64(values) };
        Self { storage, rows, columns, index_base: None, schema: None }
    }

    /// A matrix whose values `value(row, column)` computes on demand, possibly on several threads
    /// and more than once.
    pub fn from_fn(
        rows: usize,
        columns: usize,
        value: &'a (impl Fn(usize, usize) -> f64 + Sync),
    ) -> Result<Self, DataError> {
        Self::new(Storage::ByEntry { matrix: value, is_computed: true }, rows, columns)
    }

    /// Another library's matrix, whose rows are not contiguous in memory.
    #[cfg(any(feature = "faer-0_24", feature = "ndarray-0_17"))]
    pub(crate) fn strided(
        matrix: &'a dyn EntryAccess,
        rows: usize,
        columns: usize,
    ) -> Result<Self, DataError> {
        Self::new(Storage::ByEntry { matrix, is_computed: false }, rows, columns)
    }

    /// Rows that lie in separate allocations, and so may differ in length.
    pub(crate) fn nested(
        nested: NestedRows<'a>,
        mut widths: impl ExactSizeIterator<Item = usize>,
    ) -> Result<Self, DataError> {
        let rows = widths.len();
        let expected = widths.next().unwrap_or(0);
        match (1..).zip(widths).find(|&(_, found)| found != expected) {
            Some((row, found)) => Err(DataError::Width { row, found, expected }),
            None => Self::new(Storage::Nested(nested), rows, expected),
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

    /// Declares that the view comes from a sparse text file with this numbering. Such a file does
    /// not state its number of columns, so a model of any width accepts the view.
    #[must_use]
    pub fn indexed_from(self, base: IndexBase) -> Self {
        Self { index_base: Some(base), ..self }
    }

    /// The numbering of the file that the view [comes from](Self::indexed_from), if any.
    pub fn index_base(self) -> Option<IndexBase> {
        self.index_base
    }

    /// Declares that this schema made the features from a table. A model trained on them keeps it.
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
    #[inline]
    pub fn rows(self) -> usize {
        self.rows
    }

    /// The number of features.
    #[inline]
    pub fn columns(self) -> usize {
        self.columns
    }

    /// Whether the values come [from a function](Self::from_fn), so that reading one may be slow.
    pub fn is_computed(self) -> bool {
        match self.storage {
            Storage::Selection(whole, _) => whole.is_computed(),
            storage => matches!(storage, Storage::ByEntry { is_computed: true, .. }),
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
            Storage::Nested(nested) => RowStorage::Dense(match nested {
                NestedRows::F32Vecs(rows) => FloatSlice::F32(&rows[i]),
                NestedRows::F64Vecs(rows) => FloatSlice::F64(&rows[i]),
                NestedRows::F32Slices(rows) => FloatSlice::F32(rows[i]),
                NestedRows::F64Slices(rows) => FloatSlice::F64(rows[i]),
            }),
            Storage::ByEntry { matrix, .. } => RowStorage::ByEntry(matrix, i),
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
        self.iter().enumerate().try_for_each(|(i, row)| row.check_finite_as(i))
    }
}

impl fmt::Debug for Features<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Features({} × {})", self.rows, self.columns)
    }
}
