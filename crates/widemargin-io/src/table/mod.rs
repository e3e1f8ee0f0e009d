//! CSV and TSV: from bytes to `records`, to a `sheet` with headings, to `roles`, to the features of `columns`.

mod cell;
mod columns;
mod fault;
mod header;
mod reader;
mod records;
mod roles;
mod sheet;

use widemargin_core::DataError;

pub use self::cell::DecimalMark;
use self::columns::{Body, Encoded};
pub use self::fault::{Note, TableFault};
pub use self::reader::TableReader;
use crate::{AsFeatures, Cause, Error, Features, Schema, parse};

/// The usable rows of a table: their features, in CSR form without zeros, and their labels.
#[derive(Clone, Debug)]
pub struct Table {
    name: String,
    schema: Schema,
    encoded: Encoded,
    labels: Labels,
    weights: Option<Vec<f64>>,
    groups: Option<Vec<String>>,
    kept: Vec<usize>,
    file_rows: usize,
    notes: Vec<Note>,
}

#[derive(Clone, Debug, Default)]
struct Labels {
    heading: String,
    texts: Vec<String>,
    lines: Vec<usize>,
    /// As far as they are numbers.
    numbers: Vec<f64>,
    are_text: bool,
}

impl Labels {
    fn new(body: &Body<'_>, column: Option<usize>, is_text: bool) -> Self {
        let Some(column) = column else { return Self::default() };
        let texts: Vec<String> = body.rows.iter().map(|row| row.cell(column).to_owned()).collect();
        let numbers: Vec<f64> =
            body.rows.iter().map_while(|row| body.sheet.number(row, column, None).ok()).collect();
        let is_code = |text: &String| matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
        Self {
            heading: body.sheet.shown(column),
            lines: body.rows.iter().map(|row| row.line).collect(),
            are_text: is_text || numbers.len() < texts.len() || texts.iter().any(is_code),
            texts,
            numbers,
        }
    }
}

impl Table {
    /// The features. They carry the [schema](Self::schema), and so does a model that trains on them.
    pub fn features(&self) -> Features<'_> {
        let (Encoded { offsets, indices, values }, width) =
            (&self.encoded, self.schema.features().count());
        Features::checked_csr(offsets, indices, values, width).described_by(&self.schema)
    }

    /// How the columns became features. [Later files](TableReader::schema) must be read with it.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// One label for each row, as typed; none if the reader [ignored](TableReader::ignore_labels) them.
    pub fn labels(&self) -> &[String] {
        &self.labels.texts
    }

    /// Whether the labels are better kept as text: one is no number, or a code such as `007`.
    pub fn has_text_labels(&self) -> bool {
        self.labels.are_text
    }

    /// The labels as numbers, for regression.
    pub fn targets(&self) -> Result<&[f64], Error> {
        let Labels { heading, texts, numbers, .. } = &self.labels;
        let Some(text) = texts.get(numbers.len()) else { return Ok(numbers) };
        let (column, cell) = (heading.clone(), fault::shown(text));
        let fault = if cell::is_number(text) {
            TableFault::AmbiguousNumber(cell)
        } else {
            TableFault::Target { column, cell }
        };
        Err(self.error(numbers.len(), fault.into()))
    }

    /// The labels as numbered classes, so that `+1`, `1` and `1.0` are one. Fractions are refused.
    pub fn class_labels(&self) -> Result<Vec<i64>, Error> {
        let class = |(row, &label)| parse::class(label).map_err(|cause| self.error(row, cause));
        self.targets()?.iter().enumerate().map(class).collect()
    }

    fn error(&self, row: usize, cause: Cause) -> Error {
        Error { name: self.name.clone(), line: Some(self.labels.lines[row]), cause }
    }

    /// Each row's weight, if a column was [named](TableReader::weight).
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// Each row's group, if a column was [named](TableReader::group).
    pub fn groups(&self) -> Option<&[String]> {
        self.groups.as_deref()
    }

    /// Each row's place among the [file's rows](Self::file_rows), from 0.
    pub fn kept_rows(&self) -> &[usize] {
        &self.kept
    }

    /// How many rows of data the file has, with those that were dropped.
    pub fn file_rows(&self) -> usize {
        self.file_rows
    }

    /// What the reader decided for itself, or doubts.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }
}

impl AsFeatures for Table {
    fn as_features(&self) -> Result<Features<'_>, DataError> {
        Ok(self.features())
    }
}
