//! The decisions and warnings that come with a table.

/// A decision that the table's reader made by itself, or a [warning](Self::is_warning). It prints as a sentence, in
/// which text from the file is shortened and escaped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Note {
    /// The lines above the table were skipped as a title.
    #[error("the table starts in line {table}, below a title")]
    Title {
        /// The table's first line, counted from 1.
        table: usize,
    },
    /// Some rows have delimiters and nothing else. They count as empty lines.
    #[error("rows that have only empty cells are passed over, as is line {line}")]
    EmptyRow {
        /// The first such line, counted from 1.
        line: usize,
    },
    /// A quoted cell has line breaks, and as many delimiters as a row.
    #[error(
        "a cell in line {line} runs over what look like further rows: is its quotation mark a stray one?"
    )]
    LongCell {
        /// The first such line, counted from 1.
        line: usize,
    },
    /// The first row is data.
    #[error("the table has no header, so its columns go by their numbers, from 1")]
    NoHeader,
    /// The first row has only numbers, and is a header.
    #[error("the first row is taken for the header, although it has only numbers")]
    NumbersAsHeader,
    /// No label was named, so the last column is used. The string is its heading.
    #[error("the label is the last column, `{0}`")]
    LastIsLabel(String),
    /// The first column has no heading and numbers or names the rows, as pandas and R write their row names.
    #[error("the first column is left out: it has no heading, and seems to name the rows")]
    RowNames,
    /// A column has text.
    #[error("the column `{column}` has text, and gets a feature for each of its {values} values")]
    Text {
        /// The column's heading.
        column: String,
        /// The number of distinct values.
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
        /// The column's heading.
        column: String,
        /// The first such pair.
        values: [String; 2],
    },
    /// A text label occurs once among many rows, or the others are numbers.
    #[error(
        "the label `{label}` in line {line} is unlike the others: is it a slip, or a row of totals?"
    )]
    OddLabel {
        /// The first such label.
        label: String,
        /// Its line, counted from 1.
        line: usize,
    },
    /// A text column has values that its schema lacks.
    #[error(
        "in the column `{column}`, {rows} of the rows have a value that training never saw, such as `{cell}`; it is taken as all zeros"
    )]
    Unseen {
        /// The column's heading.
        column: String,
        /// The first such cell.
        cell: String,
        /// The number of rows with such a value.
        rows: usize,
    },
    /// This many rows have a missing cell, and were left out.
    #[error("{0} of the rows have a missing cell, and cannot be used")]
    Dropped(usize),
    /// This many missing cells were filled in with their column's mean.
    #[error("{0} of the cells are missing, and take their column's mean")]
    Filled(usize),
    /// The text is not UTF-8, and neither the caller nor the schema names its encoding. The string is the guess.
    #[error("the text is not UTF-8, and seems to be {0}")]
    GuessedEncoding(&'static str),
    /// Some bytes are invalid in the file's encoding. The string names that encoding.
    #[error("some bytes are not {0}, as the rest of the text is, and are read as `�`")]
    Undecodable(&'static str),
    /// A later file's columns cannot be matched by their headings, and not all of them are features.
    #[error(
        "the columns go by position, and the features are {columns}{}",
        if *is_doubtful { ", as in training; that is wrong if the last one is the label" } else { "" }
    )]
    ByPosition {
        /// The numbers of the feature columns, counted from 1.
        columns: String,
        /// Whether the file could equally consist of the features followed by a label.
        is_doubtful: bool,
    },
    /// A numeric feature has a different whole number in each row, as an id does.
    #[error(
        "the column `{0}` seems to be an id: a model that learns from it scores well here, and badly on new rows"
    )]
    Id(String),
    /// No labels are wanted, and a text column that seems to have them is a feature.
    #[error("the column `{0}` seems to have labels, but is taken as a feature")]
    LabelAsFeature(String),
}

impl Note {
    /// Whether the result may not be what the user meant.
    pub fn is_warning(&self) -> bool {
        matches!(
            self,
            Self::ManyTexts(_)
                | Self::LongCell { .. }
                | Self::LetterCase { .. }
                | Self::OddLabel { .. }
                | Self::Unseen { .. }
                | Self::Undecodable(_)
                | Self::ByPosition { is_doubtful: true, .. }
                | Self::Id(_)
                | Self::LabelAsFeature(_)
        )
    }
}
