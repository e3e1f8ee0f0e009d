use widemargin_core::{AsFeatures, DataError, Features, IndexBase, memory};

use crate::Error;
use crate::libsvm::line as parse;

/// The rows of a file, in CSR form without zeros, and their labels.
#[derive(Clone, Debug)]
pub struct Dataset {
    pub(crate) name: String,
    pub(crate) labels: Vec<f64>,
    pub(crate) serials: Vec<f64>,
    /// The line of the first label that cannot name a class.
    pub(crate) odd_label: Option<usize>,
    pub(crate) offsets: Vec<u64>,
    pub(crate) indices: Vec<u32>,
    pub(crate) values: Vec<f64>,
    pub(crate) columns: usize,
    pub(crate) base: IndexBase,
    pub(crate) has_index_below_base: bool,
}

impl Dataset {
    /// The features, as wide as the file's largest index. They suit a model of any width.
    pub fn features(&self) -> Features<'_> {
        Features::checked_csr(&self.offsets, &self.indices, &self.values, self.columns)
            .indexed_from(self.base)
    }

    /// One label for each row; none if the reader [ignored](crate::Reader::ignore_labels) them.
    pub fn labels(&self) -> &[f64] {
        &self.labels
    }

    /// Each row's value at index 0, or 0, if the reader [took those apart](crate::Reader::serial_numbers).
    pub fn serial_numbers(&self) -> &[f64] {
        &self.serials
    }

    /// The labels as classes, so that `+1`, `1` and `1.0` are one. Fractions are refused.
    pub fn class_labels(&self) -> Result<Vec<i64>, Error> {
        let mut classes = memory::with_capacity(self.labels.len())
            .map_err(|error| Error::of(&self.name, error))?;
        let refuse = |cause| Error { name: self.name.clone(), line: self.odd_label, cause };
        for &label in &self.labels {
            classes.push(parse::class(label).map_err(refuse)?);
        }
        Ok(classes)
    }

    /// The index that column 0 has in the file.
    pub fn index_base(&self) -> IndexBase {
        self.base
    }

    /// Whether index 0 occurs in a file that was read as counting from 1. Its values are kept as
    /// a feature that no such file can have had, in column [`MAX_INDEX`](crate::MAX_INDEX).
    pub fn has_index_below_base(&self) -> bool {
        self.has_index_below_base
    }
}

impl AsFeatures for Dataset {
    fn as_features(&self) -> Result<Features<'_>, DataError> {
        Ok(self.features())
    }
}
