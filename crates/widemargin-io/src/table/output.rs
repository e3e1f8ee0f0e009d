//! The result of reading a table.

use widemargin_core::{Csr, DataError};

use super::cell::is_number;
use super::encode::LabelColumn;
use super::parse::{CopiedColumns, RowMap};
use crate::error::excerpt;
use crate::number::to_classes;
use crate::{AsFeatures, Error, Features, Note, Schema, TableFault};

/// The usable rows of a table: their features, in CSR form without zeros, and their labels.
#[derive(Clone, Debug)]
pub struct Table {
    pub(super) name: String,
    pub(super) schema: Schema,
    pub(super) features: Csr,
    /// The row and the schema's column of each missing cell that means stand in for, in order.
    pub(super) filled: Vec<[usize; 2]>,
    pub(super) labels: LabelColumn,
    pub(super) weights: Option<Vec<f64>>,
    pub(super) groups: Option<Vec<String>>,
    pub(super) copied: CopiedColumns,
    pub(super) row_map: RowMap,
    pub(super) notes: Vec<Note>,
}

impl Table {
    /// The features. They carry the [schema](Self::schema), and so does a model that trains on them.
    pub fn features(&self) -> Features<'_> {
        self.features.view(self.schema.features().count()).described_by(&self.schema)
    }

    /// How the columns became features. [Later files](crate::TableReader::schema) must be read with it.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// One label for each row, as typed; none if the reader [ignored](crate::TableReader::ignore_labels) them.
    pub fn labels(&self) -> &[String] {
        self.labels.strings.get_or_init(|| self.label_texts().map(String::from).collect())
    }

    /// The [labels](Self::labels), without a copy.
    #[doc(hidden)]
    pub fn label_texts(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.labels.ids.iter().map(|&id| self.labels.texts.get(id))
    }

    /// Whether the labels are better kept as text: one of them is not a number, or is a code such as `007`.
    pub fn has_text_labels(&self) -> bool {
        self.labels.are_text
    }

    /// The labels as numbers, for regression.
    pub fn targets(&self) -> Result<&[f64], Error> {
        let LabelColumn { heading, numbers, .. } = &self.labels;
        let Some(text) = self.label_texts().nth(numbers.len()) else { return Ok(numbers) };
        let fault = if is_number(text) {
            TableFault::AmbiguousNumber(excerpt(text))
        } else {
            TableFault::Target { column: heading.clone(), cell: excerpt(text) }
        };
        Err(Error::new(&self.name, Some(self.row_map.line(numbers.len())), fault))
    }

    /// The labels as numbered classes, so that `+1`, `1` and `1.0` are the same class. Fractions are refused.
    pub fn class_labels(&self) -> Result<Vec<i64>, Error> {
        to_classes(self.targets()?, &self.name, |row| Some(self.row_map.line(row)))
    }

    /// Each row's weight, if a column was [named](crate::TableReader::weight).
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// Each row's group, if a column was [named](crate::TableReader::group).
    pub fn groups(&self) -> Option<&[String]> {
        self.groups.as_deref()
    }

    /// Each row's position among the [file's rows](Self::file_rows), counted from 0.
    pub fn kept_rows(&self) -> &[usize] {
        self.row_map.kept.get_or_init(|| (0..self.file_rows()).collect())
    }

    /// One entry of [`kept_rows`](Self::kept_rows), without building the whole list.
    #[doc(hidden)]
    pub fn place(&self, row: usize) -> usize {
        self.row_map.file_row(row)
    }

    /// How many rows of data the file has, including those that were dropped.
    pub fn file_rows(&self) -> usize {
        self.row_map.file_rows
    }

    /// The headings of the [copied](crate::TableReader::copy) columns.
    #[doc(hidden)]
    pub fn copied_headings(&self) -> &[String] {
        &self.copied.headings
    }

    /// Their cells in one of the [file's rows](Self::file_rows).
    #[doc(hidden)]
    pub fn copied_cells(&self, file_row: usize) -> impl Iterator<Item = &str> {
        self.copied.row(file_row)
    }

    /// The decisions that the reader made by itself, and its warnings.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }
}

impl AsFeatures for Table {
    fn as_features(&self) -> Result<Features<'_>, DataError> {
        Ok(self.features())
    }
}
