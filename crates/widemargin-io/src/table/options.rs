//! The caller's options for reading a table.

use crate::{Column, DecimalMark, Missing, Schema};

/// Reads CSV and TSV, plain or gzipped.
///
/// A column is named by its heading, in any letter case, or by its number from 1. The
/// encoding, the delimiter, the decimal mark, a title and the header are detected from the file.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableReader {
    pub(super) label: Option<String>,
    pub(super) ignores_labels: bool,
    pub(super) ignored: Vec<String>,
    pub(super) text_columns: Vec<String>,
    pub(super) weight: Option<String>,
    pub(super) group: Option<String>,
    pub(super) schema: Option<Schema>,
    /// Whether the schema only names the columns, whose values and means are learnt again.
    pub(super) relearns_schema: bool,
    pub(super) copied: Vec<String>,
    pub(super) numeric_columns: Option<usize>,
    pub(super) missing: Option<Missing>,
    pub(super) missing_markers: Option<Vec<String>>,
    pub(super) encoding: Option<String>,
    pub(super) delimiter: Option<u8>,
    pub(super) decimal_mark: Option<DecimalMark>,
    pub(super) has_header: Option<bool>,
    pub(super) skipped_lines: Option<usize>,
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

    /// Keeps no labels, and needs no column of them. A [named](Self::label) one is still left out of the features.
    pub fn ignore_labels(self) -> Self {
        Self { ignores_labels: true, ..self }
    }

    /// Leaves out a column, such as an id. Call it once for each such column.
    pub fn ignore(mut self, column: impl Into<String>) -> Self {
        self.ignored.push(column.into());
        self
    }

    /// Reads a column as text, even if it has numbers. Call it once for each such column.
    pub fn text(mut self, column: impl Into<String>) -> Self {
        self.text_columns.push(column.into());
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
    /// default is the [schema](Self::schema)'s, or else to refuse it. Under [`Missing::Mean`], a row that
    /// lacks its label, weight or group is dropped.
    pub fn missing(self, missing: Missing) -> Self {
        Self { missing: Some(missing), ..self }
    }

    /// The texts that stand for a missing cell, in any letter case. None may be a number. The default is the
    /// [schema](Self::schema)'s, or else `NA`, `N/A`, `#N/A`, `NaN`, `null` and `?`.
    pub fn missing_markers(self, markers: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let markers = markers.into_iter().map(|marker| marker.as_ref().trim().to_owned());
        let missing_markers = Some(markers.filter(|marker| !marker.is_empty()).collect());
        Self { missing_markers, ..self }
    }

    /// Encodes the features as an earlier table's were. The columns may come in any order, and others are skipped.
    pub fn schema(self, schema: &Schema) -> Self {
        Self { schema: Some(schema.clone()), relearns_schema: false, ..self }
    }

    /// For training again on new rows: takes the same columns as an earlier table, each as numbers or text as
    /// before, but learns their values and means from this one.
    pub fn columns_of(self, schema: &Schema) -> Self {
        Self { relearns_schema: true, ..self.schema(schema) }
    }

    /// Also keeps a column's [cells as they were typed](crate::Table::copied_cells), whatever its role.
    #[doc(hidden)]
    pub fn copy(mut self, column: impl Into<String>) -> Self {
        self.copied.push(column.into());
        self
    }

    /// For a model without a schema: the features are this many numeric columns, in the file's order.
    pub fn numeric_columns(self, count: usize) -> Self {
        Self { numeric_columns: Some(count), ..self }
    }

    /// The encoding of a file that has no byte-order mark and is not UTF-8, such as `windows-1250`. The default
    /// is the [schema](Self::schema)'s, or else a guess.
    pub fn encoding(self, name: impl Into<String>) -> Self {
        Self { encoding: Some(name.into()), ..self }
    }

    /// Sets the byte between cells. A space also covers columns that are aligned with runs of spaces.
    pub fn delimiter(self, delimiter: u8) -> Self {
        Self { delimiter: Some(delimiter), ..self }
    }

    /// Sets the decimal mark, which decides how ambiguous numbers such as `1,234` and `1.234` are read.
    pub fn decimal_mark(self, mark: DecimalMark) -> Self {
        Self { decimal_mark: Some(mark), ..self }
    }

    /// Sets whether the table's first row has headings.
    pub fn header(self, has_header: bool) -> Self {
        Self { has_header: Some(has_header), ..self }
    }

    /// Sets how many lines come before the table.
    pub fn skip_lines(self, lines: usize) -> Self {
        Self { skipped_lines: Some(lines), ..self }
    }

    /// Whether the file defines its own features, rather than having to match a model's.
    pub(super) fn is_training(&self) -> bool {
        self.schema.is_none() && self.numeric_columns.is_none()
    }

    pub(super) fn schema_columns(&self) -> &[Column] {
        self.schema.as_ref().map_or(&[], Schema::columns)
    }

    pub(super) fn missing_policy(&self) -> Missing {
        self.missing.or(self.schema.as_ref().map(Schema::missing)).unwrap_or_default()
    }
}
