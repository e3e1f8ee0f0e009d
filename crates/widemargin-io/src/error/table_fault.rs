//! The causes that only a table can have.

use crate::limits::{MAX_CELL_BYTES, MAX_CELLS_PER_ROW, MAX_ROW_BYTES, MAX_VALUES};

/// What is wrong with a table. Text from the file is shortened and escaped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TableFault {
    /// A cell starts with a quotation mark that is never closed.
    #[error("a cell opens a quotation mark that is never closed")]
    OpenQuote,
    /// A row does not have the table's number of cells.
    #[error("this row has {found} cells, where the table has {expected}")]
    Ragged {
        /// The number of cells in this row.
        found: usize,
        /// The number of cells that each row needs.
        expected: usize,
    },
    /// Two columns that are needed have the same heading.
    #[error("two columns are called `{0}`")]
    RepeatedHeading(String),
    /// A column that was named, or that the schema has, is not there.
    #[error("there is no column `{name}`; the columns are {found}")]
    NoColumn {
        /// The heading of the column that is needed.
        name: String,
        /// The first few headings that the table has.
        found: String,
    },
    /// A column is wanted for two purposes, such as a feature of the schema that is also to be ignored.
    #[error("the column `{0}` is wanted for two purposes")]
    TwoRoles(String),
    /// Every column has some other purpose.
    #[error("no column is left for the features")]
    NoFeatures,
    /// The columns are taken by position, and there are too few or too many.
    #[error("the table has {found} columns of features, where {expected} are needed")]
    Width {
        /// The number of feature columns in the table.
        found: usize,
        /// The number that the model needs.
        expected: usize,
    },
    /// A cell is missing, and such rows are [refused](crate::Missing::Refuse).
    #[error("this row's cell in the column `{0}` is missing")]
    MissingCell(String),
    /// A column has nothing but missing cells.
    #[error("every cell in the column `{0}` is missing")]
    EmptyColumn(String),
    /// In a [split](crate::Table::split), a column has cells only outside the training rows.
    #[error("in the rows that are trained on, every cell in the column `{0}` is missing")]
    EmptyInTraining(String),
    /// No row is left once those with a missing cell are dropped.
    #[error("every row has a missing cell")]
    AllDropped,
    /// A column of numbers has something else in it.
    #[error(
        "the column `{column}` is of numbers, but this row has `{cell}`, which is no finite number"
    )]
    StrayWord {
        /// The column's heading.
        column: String,
        /// The first such cell.
        cell: String,
    },
    /// A label is needed as a number, but is not one.
    #[error("the label `{cell}` in the column `{column}` is no finite number")]
    Target {
        /// The column's heading.
        column: String,
        /// The first such label.
        cell: String,
    },
    /// Nothing in the file shows whether the comma or point in a number marks decimals or separates thousands.
    #[error("in `{0}`, the mark may stand before decimals or between thousands")]
    AmbiguousNumber(String),
    /// A text column has more than [`MAX_VALUES`] values.
    #[error(
        "the column `{column}` has text such as `{cell}`, with more than the limit of {MAX_VALUES} different values"
    )]
    TooManyValues {
        /// The column's heading.
        column: String,
        /// One of its values.
        cell: String,
    },
    /// A weight is below zero.
    #[error("the weight `{0}` is negative")]
    NegativeWeight(String),
    /// A row has more cells than the limit.
    #[error("this row has more than the limit of {MAX_CELLS_PER_ROW} columns")]
    TooManyColumns,
    /// A row has more bytes than the limit.
    #[error("this row is longer than the limit of {} MiB", MAX_ROW_BYTES >> 20)]
    LongRow,
    /// A cell has more bytes than the limit.
    #[error(
        "a cell is longer than the limit of {} MiB: is a quotation mark never closed?",
        MAX_CELL_BYTES >> 20
    )]
    LongCell,
    /// The [encoding](crate::TableReader::encoding) that was named is not known.
    #[error("`{0}` is no known encoding, as are `windows-1250`, `latin1` and `shift_jis`")]
    UnknownEncoding(String),
    /// One of the [missing markers](crate::TableReader::missing_markers) is a number.
    #[error("`{0}` is a number, and so cannot mark a missing cell; leave such cells empty")]
    NumericMarker(String),
}
