//! The rows that have been read from LIBSVM text.

use widemargin_core::{AsFeatures, Csr, DataError, Features, IndexBase};

use crate::Error;
use crate::number::to_classes;

/// The rows of a file, in CSR form without zeros, and their labels.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(super) name: String,
    pub(super) labels: Vec<f64>,
    pub(super) serial_numbers: Vec<f64>,
    /// The line of the first label that cannot name a class.
    pub(super) first_non_class_line: Option<usize>,
    pub(super) rows: Csr,
    pub(super) columns: usize,
    pub(super) base: IndexBase,
    pub(super) has_index_below_base: bool,
}

impl Dataset {
    /// The features, as wide as the file's largest index. They suit a model of any width.
    pub fn features(&self) -> Features<'_> {
        self.rows.view(self.columns).indexed_from(self.base)
    }

    /// One label for each row; none if the reader [ignored](crate::Reader::ignore_labels) them.
    pub fn labels(&self) -> &[f64] {
        &self.labels
    }

    /// Each row's value at index 0 (0 if absent), if the reader was [asked for them](crate::Reader::serial_numbers).
    pub fn serial_numbers(&self) -> &[f64] {
        &self.serial_numbers
    }

    /// The labels as classes, so that `+1`, `1` and `1.0` are the same class. Fractions are refused.
    pub fn class_labels(&self) -> Result<Vec<i64>, Error> {
        to_classes(&self.labels, &self.name, |_| self.first_non_class_line)
    }

    /// A copy of these rows, as wide as their own largest index.
    ///
    /// # Panics
    /// If there is no such row.
    #[must_use]
    pub fn select(&self, rows: &[usize]) -> Self {
        let pick = |all: &[f64]| rows.iter().filter_map(|&row| all.get(row).copied()).collect();
        let copy = Csr::from_rows(rows.iter().map(|&row| self.rows.row(row)));
        Self {
            name: self.name.clone(),
            labels: pick(&self.labels),
            serial_numbers: pick(&self.serial_numbers),
            columns: copy.indices.iter().max().map_or(0, |&last| last as usize + 1),
            rows: copy,
            ..*self
        }
    }

    /// The index that column 0 has in the file.
    pub fn index_base(&self) -> IndexBase {
        self.base
    }

    /// Whether index 0 occurs in a file that was read as counting from 1. Its values are kept in
    /// column [`MAX_INDEX`](crate::MAX_INDEX), which no other index of such a file maps to.
    pub fn has_index_below_base(&self) -> bool {
        self.has_index_below_base
    }
}

impl AsFeatures for Dataset {
    fn as_features(&self) -> Result<Features<'_>, DataError> {
        Ok(self.features())
    }
}
