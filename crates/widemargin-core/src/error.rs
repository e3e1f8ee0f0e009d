//! The ways in which data can be malformed.

/// The most columns that a view may have: 2³¹.
pub const MAX_COLUMNS: usize = 1 << 31;

/// Why some data cannot be used. Rows and columns count from 0.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum DataError {
    /// A dense buffer does not hold `rows × columns` values.
    #[error("{values} values cannot fill {rows} rows of {columns} columns")]
    Shape {
        /// The length of the buffer.
        values: usize,
        /// The stated number of rows.
        rows: usize,
        /// The stated number of columns.
        columns: usize,
    },
    /// A row is wider or narrower than it must be.
    #[error("row {row} has {found} columns where {expected} are expected")]
    Width {
        /// The first such row.
        row: usize,
        /// Its width.
        found: usize,
        /// The width that it must have.
        expected: usize,
    },
    /// There are more than [`MAX_COLUMNS`] columns.
    #[error("{0} columns are more than the limit of {max}", max = MAX_COLUMNS)]
    TooWide(usize),
    /// The three arrays of a CSR matrix do not fit together.
    #[error("CSR offsets must rise from 0 to the number of values, with one index for each value")]
    Offsets,
    /// A CSR row's indices are unsorted, repeated or out of range.
    #[error("the column indices of row {row} must be strictly increasing and within the width")]
    Indices {
        /// The first such row.
        row: usize,
    },
    /// A value is NaN or infinite.
    #[error("row {row}, column {column} is not a finite number")]
    NotFinite {
        /// The value's row.
        row: usize,
        /// The value's column.
        column: usize,
    },
    /// A record to [encode](crate::Schema::encode) lacks a cell, or has no finite number in a
    /// numeric column.
    #[error("the record has no usable cell for column {column} of the schema, counted from 0")]
    Cell {
        /// The first such column.
        column: usize,
    },
}
