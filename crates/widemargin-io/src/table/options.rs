//! What the caller says of a table.

use crate::table::DecimalMark;
use crate::{Missing, Schema};

/// Reads CSV and TSV, plain or gzipped.
///
/// A column is named by its heading, in any letter case, or by its number from 1. The
/// encoding, the delimiter, the decimal mark, a title and the header are found from the file.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableReader {
    pub(crate) label: Option<String>,
    pub(crate) ignores_labels: bool,
    pub(crate) ignored: Vec<String>,
    pub(crate) texts: Vec<String>,
    pub(crate) weight: Option<String>,
    pub(crate) group: Option<String>,
    pub(crate) schema: Option<Schema>,
    pub(crate) width: Option<usize>,
    pub(crate) missing: Option<Missing>,
    pub(crate) markers: Option<Vec<String>>,
    pub(crate) encoding: Option<String>,
    pub(crate) delimiter: Option<u8>,
    pub(crate) mark: Option<DecimalMark>,
    pub(crate) has_header: Option<bool>,
    pub(crate) skipped: Option<usize>,
}

impl TableReader {
    /// A reader for a training file: the last column has the labels, and all others are features.
    pub fn new() -> Self {
        Self::default()
    }

    /// The column of labels or targets.
    pub fn label(self, column: impl Into<String>) -> Self {
        Self { label: Some(column.into()), ..self }
    }

    /// Keeps no labels, and needs no column of them. One that is [named](Self::label) is still no feature.
    pub fn ignore_labels(self) -> Self {
        Self { ignores_labels: true, ..self }
    }

    /// Leaves out one more column, such as an id.
    pub fn ignore(mut self, column: impl Into<String>) -> Self {
        self.ignored.push(column.into());
        self
    }

    /// Takes one more column as text, even if it has numbers.
    pub fn text(mut self, column: impl Into<String>) -> Self {
        self.texts.push(column.into());
        self
    }

    /// The column of [weights](crate::Table::weights).
    pub fn weight(self, column: impl Into<String>) -> Self {
        Self { weight: Some(column.into()), ..self }
    }

    /// The column of [groups](crate::Table::groups).
    pub fn group(self, column: impl Into<String>) -> Self {
        Self { group: Some(column.into()), ..self }
    }

    /// What to do with a cell that is empty, or has one of the [markers](Self::missing_markers). The
    /// default is the [schema](Self::schema)'s, or else to refuse it. No mean can stand in for a label, a
    /// weight or a group: such a row is dropped.
    pub fn missing(self, missing: Missing) -> Self {
        Self { missing: Some(missing), ..self }
    }

    /// The texts that stand for a missing cell, in any letter case. None may be a number. The default is the
    /// [schema](Self::schema)'s, or else `NA`, `N/A`, `#N/A`, `NaN`, `null` and `?`.
    pub fn missing_markers(self, markers: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let markers = markers.into_iter().map(|marker| marker.as_ref().trim().to_owned());
        Self { markers: Some(markers.filter(|marker| !marker.is_empty()).collect()), ..self }
    }

    /// Makes the features as an earlier table's were made. The columns may come in any order, among others.
    pub fn schema(self, schema: &Schema) -> Self {
        Self { schema: Some(schema.clone()), ..self }
    }

    /// For a model without a schema: the features are this many numeric columns, in the file's order.
    pub fn numeric_columns(self, count: usize) -> Self {
        Self { width: Some(count), ..self }
    }

    /// The encoding of a file that has no byte-order mark and is not UTF-8, such as `windows-1250`. The default
    /// is the [schema](Self::schema)'s, or else a guess.
    pub fn encoding(self, name: impl Into<String>) -> Self {
        Self { encoding: Some(name.into()), ..self }
    }

    /// Fixes the byte between cells. A space also serves for columns that are aligned by several.
    pub fn delimiter(self, delimiter: u8) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// Fixes how the likes of `1,234` and `1.234` are read.
    pub fn decimal_mark(self, mark: DecimalMark) -> Self {
        Self { mark: Some(mark), ..self }
    }

    /// Fixes whether the table's first row has headings.
    pub fn header(self, has_header: bool) -> Self {
        Self { has_header: Some(has_header), ..self }
    }

    /// Fixes how many lines come before the table.
    pub fn skip_lines(self, lines: usize) -> Self {
        Self { skipped: Some(lines), ..self }
    }
}
