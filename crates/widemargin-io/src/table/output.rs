//! A table that has been read.

use std::sync::OnceLock;

use widemargin_core::{DataError, memory};

use crate::error::table_fault as fault;
use crate::libsvm::line as parse;
use crate::table::encode::features::Encoded;
use crate::table::parse::dictionary::Texts;
use crate::table::parse::row_map::Places;
use crate::table::{Note, TableFault, cell};
use crate::{AsFeatures, Cause, Error, Features, Schema};

/// The usable rows of a table: their features, in CSR form without zeros, and their labels.
#[derive(Clone, Debug)]
pub struct Table {
    pub(crate) name: String,
    pub(crate) schema: Schema,
    pub(crate) encoded: Encoded,
    pub(crate) labels: Labels,
    pub(crate) weights: Option<Vec<f64>>,
    pub(crate) groups: Option<Vec<String>>,
    pub(crate) places: Places,
    pub(crate) notes: Vec<Note>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Labels {
    pub(crate) heading: String,
    pub(crate) texts: Texts,
    /// Each row's text.
    pub(crate) ids: Vec<u32>,
    /// As far as they are numbers.
    pub(crate) numbers: Vec<f64>,
    pub(crate) are_text: bool,
    /// Made on demand, since a string takes more memory than several features.
    pub(crate) strings: OnceLock<Vec<String>>,
}

impl Table {
    /// The features. They carry the [schema](Self::schema), and so does a model that trains on them.
    pub fn features(&self) -> Features<'_> {
        let (Encoded { offsets, indices, values }, width) =
            (&self.encoded, self.schema.features().count());
        Features::checked_csr(offsets, indices, values, width).described_by(&self.schema)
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

    /// Whether the labels are better kept as text: one is no number, or a code such as `007`.
    pub fn has_text_labels(&self) -> bool {
        self.labels.are_text
    }

    /// The labels as numbers, for regression.
    pub fn targets(&self) -> Result<&[f64], Error> {
        let Labels { heading, numbers, .. } = &self.labels;
        let Some(text) = self.label_texts().nth(numbers.len()) else { return Ok(numbers) };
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
        let targets = self.targets()?;
        let mut classes =
            memory::with_capacity(targets.len()).map_err(|error| Error::of(&self.name, error))?;
        for (row, &label) in targets.iter().enumerate() {
            classes.push(parse::class(label).map_err(|cause| self.error(row, cause))?);
        }
        Ok(classes)
    }

    fn error(&self, row: usize, cause: Cause) -> Error {
        Error { name: self.name.clone(), line: Some(self.places.line(row)), cause }
    }

    /// Each row's weight, if a column was [named](crate::TableReader::weight).
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// Each row's group, if a column was [named](crate::TableReader::group).
    pub fn groups(&self) -> Option<&[String]> {
        self.groups.as_deref()
    }

    /// Each row's place among the [file's rows](Self::file_rows), from 0.
    pub fn kept_rows(&self) -> &[usize] {
        self.places.kept()
    }

    /// One of the [kept rows](Self::kept_rows), without a list of them all.
    #[doc(hidden)]
    pub fn place(&self, row: usize) -> usize {
        self.places.place(row)
    }

    /// How many rows of data the file has, with those that were dropped.
    pub fn file_rows(&self) -> usize {
        self.places.file_rows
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
