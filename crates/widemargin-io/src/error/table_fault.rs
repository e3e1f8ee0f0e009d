//! Why a table is refused. Texts from the file are shortened and escaped.

use crate::libsvm::line::quote;
use crate::{Cause, Error, MAX_VALUES};

/// The most cells that a row may have.
pub(crate) const MAX_CELLS: usize = 1 << 20;
/// The most bytes that a cell may have.
pub(crate) const MAX_CELL: usize = 1 << 24;
/// The most bytes that a row's cells may have together.
pub(crate) const MAX_ROW: usize = 1 << 25;

/// What is wrong with a table.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TableFault {
    /// A cell starts with a quotation mark that is never closed.
    #[error("a cell opens a quotation mark that is never closed")]
    OpenQuote,
    /// A row does not have the table's number of cells.
    #[error("this row has {found} cells, where the table has {expected}")]
    Ragged {
        /// The row's.
        found: usize,
        /// The table's.
        expected: usize,
    },
    /// Two columns that are needed have the same heading.
    #[error("two columns are called `{0}`")]
    RepeatedHeading(String),
    /// A column that was named, or that the schema has, is not there.
    #[error("there is no column `{name}`; the columns are {found}")]
    NoColumn {
        /// The one that is needed.
        name: String,
        /// The first few of those that there are.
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
        /// The table's.
        found: usize,
        /// The model's.
        expected: usize,
    },
    /// A cell is missing, and such rows are [refused](crate::Missing::Refuse).
    #[error("this row's cell in the column `{0}` is missing")]
    MissingCell(String),
    /// A column has nothing but missing cells.
    #[error("every cell in the column `{0}` is missing")]
    EmptyColumn(String),
    /// No row is left once those with a missing cell are dropped.
    #[error("every row has a missing cell")]
    AllDropped,
    /// A column of numbers has something else in it.
    #[error(
        "the column `{column}` is of numbers, but this row has `{cell}`, which is no finite number"
    )]
    StrayWord {
        /// Its heading.
        column: String,
        /// The first such cell.
        cell: String,
    },
    /// A label is needed as a number, and is none.
    #[error("the label `{cell}` in the column `{column}` is no finite number")]
    Target {
        /// Its heading.
        column: String,
        /// The first such label.
        cell: String,
    },
    /// Nothing in the file shows whether a comma, or a point, stands before decimals or between thousands.
    #[error("in `{0}`, the mark may stand before decimals or between thousands")]
    AmbiguousNumber(String),
    /// A text column has more than [`MAX_VALUES`] values.
    #[error(
        "the column `{column}` has text such as `{cell}`, with more than the limit of {MAX_VALUES} different values"
    )]
    TooManyValues {
        /// Its heading.
        column: String,
        /// One of them.
        cell: String,
    },
    /// A weight is below zero.
    #[error("the weight `{0}` is negative")]
    NegativeWeight(String),
    /// A row has more cells than the limit.
    #[error("this row has more than the limit of {MAX_CELLS} columns")]
    TooManyColumns,
    /// A row has more bytes than the limit.
    #[error("this row is longer than the limit of {} MiB", MAX_ROW >> 20)]
    LongRow,
    /// A cell has more bytes than the limit.
    #[error(
        "a cell is longer than the limit of {} MiB: is a quotation mark never closed?",
        MAX_CELL >> 20
    )]
    LongCell,
    /// The [encoding](crate::TableReader::encoding) that was named is not known.
    #[error("`{0}` is no known encoding, as are `windows-1250`, `latin1` and `shift_jis`")]
    UnknownEncoding(String),
    /// One of the [missing markers](crate::TableReader::missing_markers) is a number.
    #[error("`{0}` is a number, and so cannot mark a missing cell; leave such cells empty")]
    NumericMarker(String),
}

/// An [`Error`] that does not have its file's name yet.
pub(crate) struct Failure {
    line: Option<usize>,
    cause: Cause,
}

impl Failure {
    pub(crate) fn at(line: usize, cause: impl Into<Cause>) -> Self {
        Self { line: Some(line), cause: cause.into() }
    }

    pub(crate) fn of_file(self, name: &str) -> Error {
        Error { name: name.to_owned(), line: self.line, cause: self.cause }
    }
}

impl<C: Into<Cause>> From<C> for Failure {
    fn from(cause: C) -> Self {
        Self { line: None, cause: cause.into() }
    }
}

pub(crate) fn shown(text: &str) -> String {
    quote(text.as_bytes())
}
