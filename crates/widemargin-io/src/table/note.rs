//! What a table's reader has to tell. Texts from the file are shortened and escaped.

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
    /// The first row has only numbers, and is a header.
    #[error("the first row is taken for the header, although it has only numbers")]
    NumbersAsHeader,
    /// No label was named, so it is in this column.
    #[error("the label is the last column, `{0}`")]
    LastIsLabel(String),
    /// The first column has no heading and numbers or names the rows, as pandas and R write their row names.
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
    /// The text is not UTF-8, and neither the caller nor the schema names its encoding. This is the guess.
    #[error("the text is not UTF-8, and seems to be {0}")]
    GuessedEncoding(&'static str),
    /// Some bytes mean nothing in the file's encoding, which this is.
    #[error("some bytes are not {0}, as the rest of the text is, and are read as `�`")]
    Undecodable(&'static str),
    /// A later file's columns cannot be matched by their headings, and not all of them are features.
    #[error(
        "the columns go by position, and the features are {columns}{}",
        if *is_doubtful { ", as in training; that is wrong if the last one is the label" } else { "" }
    )]
    ByPosition {
        /// Their numbers, from 1.
        columns: String,
        /// Whether the file could as well be the features and a label.
        is_doubtful: bool,
    },
    /// A numeric feature gives each row a whole number of its own.
    #[error(
        "the column `{0}` seems to be an id: a model that learns from it scores well here, and badly on new rows"
    )]
    Id(String),
    /// No labels are wanted, and a text column that seems to have them is a feature.
    #[error("the column `{0}` seems to have labels, but is taken as a feature")]
    LabelAsFeature(String),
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
                | Self::Undecodable(_)
                | Self::ByPosition { is_doubtful: true, .. }
                | Self::Id(_)
                | Self::LabelAsFeature(_)
        )
    }
}
