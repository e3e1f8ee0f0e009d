//! What a table's reader has to tell. Texts from the file are shortened and escaped.

use crate::MAX_VALUES;
use crate::parse::quote;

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
}

/// What the reader of a table decided for itself, or doubts. It prints as a sentence.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Note {
    /// What lies above the table is passed over.
    #[error("the table starts in line {table}, below a title")]
    Title {
        /// Its first line, from 1.
        table: usize,
    },
    /// Among the rows, some have delimiters and nothing else. They count as empty lines.
    #[error("rows that have only empty cells are passed over, as is line {line}")]
    EmptyRow {
        /// The first such, from 1.
        line: usize,
    },
    /// A quoted cell has line breaks, and as many delimiters as a row.
    #[error(
        "a cell in line {line} runs over what look like further rows: is its quotation mark a stray one?"
    )]
    LongCell {
        /// The first such, from 1.
        line: usize,
    },
    /// The first row is data.
    #[error("the table has no header, so its columns go by their numbers, from 1")]
    NoHeader,
    /// No label was named, so it is in this column.
    #[error("the label is the last column, `{0}`")]
    LastIsLabel(String),
    /// The first column has no heading and never repeats, as pandas and R write their row names.
    #[error("the first column is left out: it has no heading, and seems to name the rows")]
    RowNames,
    /// A column has text.
    #[error("the column `{column}` has text, and gets a feature for each of its {values} values")]
    Text {
        /// Its heading.
        column: String,
        /// How many.
        values: usize,
    },
    /// A text column has many values, which hardly repeat or which start like numbers.
    #[error(
        "the column `{0}` has many different texts: is it an id, a date, or numbers with a unit?"
    )]
    ManyTexts(String),
    /// Two labels, or two values of a text column, differ only in letter case.
    #[error("in the column `{column}`, `{}` and `{}` count as different", values[0], values[1])]
    LetterCase {
        /// Its heading.
        column: String,
        /// The first such pair.
        values: [String; 2],
    },
    /// A text label occurs once among many rows, or the others are numbers.
    #[error(
        "the label `{label}` in line {line} is unlike the others: is it a slip, or a row of totals?"
    )]
    OddLabel {
        /// The first such.
        label: String,
        /// Its line, from 1.
        line: usize,
    },
    /// A text column has values that its schema lacks.
    #[error(
        "in the column `{column}`, {rows} of the rows have a value that training never saw, such as `{cell}`; it is taken as all zeros"
    )]
    Unseen {
        /// Its heading.
        column: String,
        /// The first such cell.
        cell: String,
        /// How many there are.
        rows: usize,
    },
    /// So many rows are left out.
    #[error("{0} of the rows have a missing cell, and cannot be used")]
    Dropped(usize),
    /// So many cells were filled in.
    #[error("{0} of the cells are missing, and take their column's mean")]
    Filled(usize),
}

impl Note {
    /// Whether the result may well not be what was meant.
    pub fn is_warning(&self) -> bool {
        matches!(
            self,
            Self::ManyTexts(_)
                | Self::LongCell { .. }
                | Self::LetterCase { .. }
                | Self::OddLabel { .. }
                | Self::Unseen { .. }
        )
    }
}

pub(super) fn shown(text: &str) -> String {
    quote(text.as_bytes())
}
