//! Why a file cannot be read.

mod table_fault;

use std::io;

pub use table_fault::TableFault;
use widemargin_core::memory::OutOfMemory;

use crate::{MAX_INDEX, MAX_LINE};

/// Why a file cannot be read: its name, the line, and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{name}{}: {cause}", .line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct Error {
    name: String,
    line: Option<usize>,
    cause: Cause,
}

impl Error {
    pub(crate) fn new(name: &str, line: Option<usize>, cause: impl Into<Cause>) -> Self {
        Self { name: name.to_owned(), line, cause: cause.into() }
    }

    /// The line, counted from 1, if the fault lies in a particular line.
    pub fn line(&self) -> Option<usize> {
        self.line
    }

    /// What is wrong.
    pub fn cause(&self) -> &Cause {
        &self.cause
    }
}

/// What is wrong with a file. The string in a variant is the offending item, shortened and escaped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The bytes could not be read or decompressed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The file has no rows of data.
    #[error("there are no data rows")]
    Empty,
    /// The bytes are not text.
    #[error(
        "this is not text: is it a model, UTF-16 without a byte-order mark, or compressed by something other than gzip? Unpack it first, as with `bzcat` or `xzcat`"
    )]
    NotText,
    /// A table is malformed, or lacks what was asked of it.
    #[error(transparent)]
    Table(#[from] TableFault),
    /// A line exceeds [`MAX_LINE`].
    #[error("the line is longer than the limit of {MAX_LINE} bytes")]
    LongLine,
    /// A row starts with a feature.
    #[error("the row has no label: it starts with `{0}`")]
    MissingLabel(String),
    /// A label is text, NaN or infinite.
    #[error(
        "the label `{0}` is not a finite number; rows are `label index:value ...`, and a title or header needs a `#` in front"
    )]
    Label(String),
    /// A row has a list of labels, or is CSV.
    #[error(
        "`{0}` is several labels, or a row of CSV; rows are `label index:value ...`, with one label and spaces between the items"
    )]
    SeveralLabels(String),
    /// A class label has a fraction.
    #[error(
        "the label {0} is not a whole number, so it cannot name a class; is this data for regression?"
    )]
    FractionalLabel(f64),
    /// A class label is so large that neighbouring integers parse to the same number.
    #[error("the label {0:e} is too large to name a class: the limit is 2^53 - 1")]
    HugeLabel(f64),
    /// An item is not `index:value`.
    #[error("`{0}` has no colon; a row has one label, and then only `index:value` items")]
    MissingColon(String),
    /// An item ends at its colon.
    #[error("`{0}` has no value after the colon")]
    MissingValue(String),
    /// A value is text, NaN, infinite or beyond `f64`.
    #[error("the value in `{0}` is not a finite number")]
    Value(String),
    /// A value has a comma in it.
    #[error(
        "`{0}` has a comma or semicolon; decimals take a point, and items are separated by spaces"
    )]
    Comma(String),
    /// An index is negative, or not a whole number.
    #[error("the index in `{0}` is negative, or not a whole number")]
    Index(String),
    /// An index exceeds [`MAX_INDEX`].
    #[error("the index in `{0}` is above the limit of {MAX_INDEX}")]
    HugeIndex(String),
    /// A row has an index twice.
    #[error("index {0} is repeated")]
    RepeatedIndex(u32),
    /// The bytes are of a known format that is not text.
    #[error("this is not text, but {format}; save it as CSV, as with {remedy}")]
    OtherFormat {
        /// The name of the format.
        format: &'static str,
        /// A way to convert it.
        remedy: &'static str,
    },
    /// The text is ARFF. The number is the line of its `@data`, if that was found.
    #[error(
        "this is Weka's ARFF; save it as CSV, or skip the lines down to `@data`{} and read the rest as a table",
        .0.map(|line| format!(", which is line {line},")).unwrap_or_default()
    )]
    Arff(Option<usize>),
    /// A buffer that grows with the data could not be allocated.
    #[error("{OutOfMemory}")]
    OutOfMemory,
}

impl From<OutOfMemory> for Cause {
    fn from(_: OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}

/// An [`Error`] without the name of its file, which is added once reading has failed.
pub(crate) struct UnnamedError {
    pub(crate) line: Option<usize>,
    pub(crate) cause: Cause,
}

pub(crate) type ReadResult<T> = Result<T, UnnamedError>;

impl UnnamedError {
    pub(crate) fn at(line: usize, fault: TableFault) -> Self {
        Self { line: Some(line), cause: fault.into() }
    }
}

impl<C: Into<Cause>> From<C> for UnnamedError {
    fn from(cause: C) -> Self {
        Self { line: None, cause: cause.into() }
    }
}

/// Shortens text from a file for a message, and escapes anything that a terminal would act on.
pub(crate) fn excerpt(text: impl AsRef<[u8]>) -> String {
    const MAX_BYTES: usize = 40;
    let text = text.as_ref();
    let start = String::from_utf8_lossy(&text[..text.len().min(MAX_BYTES)]);
    let escaped = start.escape_debug().to_string().replace("\\'", "'");
    escaped + if text.len() > MAX_BYTES { "..." } else { "" }
}
