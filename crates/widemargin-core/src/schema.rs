//! How a table's named columns become features.

use crate::{DataError, defaults};

/// What to do with a row that has a missing cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Missing {
    /// Fail, naming the cell.
    #[default]
    Refuse,
    /// Leave the row out.
    Drop,
    /// Fill the cell with its column's [means](Column::means).
    Mean,
}

impl Missing {
    /// A stable name for scripts and files: `refuse`, `drop` or `mean`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Refuse => "refuse",
            Self::Drop => "drop",
            Self::Mean => "mean",
        }
    }
}

/// Whether a cell is empty, or is one of the markers in any letter case.
#[doc(hidden)]
#[inline]
pub fn is_missing(cell: &str, markers: &[&str]) -> bool {
    cell.is_empty() || markers.iter().any(|marker| marker.eq_ignore_ascii_case(cell))
}

/// A column of a table. A numeric column is one feature, and a text column has a one-hot feature for each value.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    name: String,
    values: Vec<String>,
    means: Vec<f64>,
}

impl Column {
    /// A column of numbers with this mean.
    pub fn numeric(name: impl Into<String>, mean: f64) -> Self {
        Self { name: name.into(), values: Vec::new(), means: vec![mean] }
    }

    /// A column of text, from each value and its share of the rows. The values are sorted.
    pub fn text(name: impl Into<String>, shares: impl IntoIterator<Item = (String, f64)>) -> Self {
        let sorted: std::collections::BTreeMap<_, _> = shares.into_iter().collect();
        let (values, means) = sorted.into_iter().unzip();
        Self { name: name.into(), values, means }
    }

    /// The column's heading.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The values of a text column, each of which has a feature that is 1 where it occurs. `None` for numbers.
    pub fn values(&self) -> Option<&[String]> {
        (self.values.len() == self.means.len()).then_some(&self.values)
    }

    /// The mean of each of its features in the training rows.
    pub fn means(&self) -> &[f64] {
        &self.means
    }

    /// The index of a cell among the [values](Self::values). Letter case is ignored unless that matches several.
    pub fn position(&self, cell: &str) -> Option<usize> {
        self.values.binary_search_by(|value| value.as_str().cmp(cell)).ok().or_else(|| {
            let cell = cell.to_lowercase();
            let mut matches =
                (0..self.values.len()).filter(|&k| self.values[k].to_lowercase() == cell);
            matches.next().filter(|_| matches.next().is_none())
        })
    }

    /// Encodes a cell, which is `None` if it is missing, by calling `set` with the index and value of each of this
    /// column's features that may not be zero. Returns false for a text that is not among the values.
    #[doc(hidden)]
    #[inline]
    pub fn encode<C, T: AsRef<str>, E>(
        &self,
        cell: Option<C>,
        to_number: impl FnOnce(C) -> Result<f64, E>,
        to_text: impl FnOnce(C) -> T,
        mut set: impl FnMut(usize, f64),
    ) -> Result<bool, E> {
        match cell {
            None => self.means.iter().enumerate().for_each(|(k, &mean)| set(k, mean)),
            Some(cell) if self.values().is_none() => set(0, to_number(cell)?),
            Some(cell) => match self.position(to_text(cell).as_ref()) {
                Some(k) => set(k, 1.0),
                None => return Ok(false),
            },
        }
        Ok(true)
    }
}

/// The columns that a table's features come from, in order.
///
/// ```
/// use widemargin_core::{Column, Missing, Schema};
///
/// let sex = Column::text("sex", [("male".into(), 0.25), ("female".into(), 0.75)]);
/// let schema = Schema::new([Column::numeric("mass", 4.2), sex], None, Missing::Mean);
/// assert_eq!(schema.encode(&[("sex", "male"), ("mass", "3.5")])?, [3.5, 0.0, 1.0]);
/// assert_eq!(schema.encode(&[("mass", "3.5")])?, [3.5, 0.75, 0.25]);
/// # Ok::<(), widemargin_core::DataError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    columns: Vec<Column>,
    label: Option<String>,
    missing: Missing,
    missing_markers: Option<Vec<String>>,
    encoding: Option<String>,
}

impl Schema {
    /// Builds a schema from the feature columns, the label column's heading, and the treatment of missing cells.
    pub fn new(columns: impl Into<Vec<Column>>, label: Option<String>, missing: Missing) -> Self {
        Self { columns: columns.into(), label, missing, missing_markers: None, encoding: None }
    }

    /// Records the training file's encoding and missing markers, so that later files are read the same way.
    #[doc(hidden)]
    #[must_use]
    pub fn of_file(self, encoding: Option<String>, missing_markers: Option<Vec<String>>) -> Self {
        Self { encoding, missing_markers, ..self }
    }

    /// The feature columns.
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The heading of the column of labels or targets, if there was one.
    pub fn label(&self) -> Option<&str> {
        self.label.as_deref()
    }

    /// What was done with missing cells.
    pub fn missing(&self) -> Missing {
        self.missing
    }

    /// The texts that stood for a missing cell, if they were not the usual ones.
    pub fn missing_markers(&self) -> Option<&[String]> {
        self.missing_markers.as_deref()
    }

    /// The texts that stand for a missing cell: the [schema's own](Self::missing_markers), or the usual ones.
    #[doc(hidden)]
    pub fn markers(&self) -> Vec<&str> {
        let own = self.missing_markers.as_ref().map(|own| own.iter().map(String::as_str).collect());
        own.unwrap_or_else(|| defaults::MISSING_MARKERS.into())
    }

    /// The training file's encoding, such as `windows-1250`, if it was a legacy one.
    pub fn encoding(&self) -> Option<&str> {
        self.encoding.as_deref()
    }

    /// Each feature's column and, for a text column, its value.
    pub fn features(&self) -> impl Iterator<Item = (&Column, Option<&str>)> {
        self.columns.iter().flat_map(|column| {
            (0..column.means.len()).map(move |k| (column, column.values.get(k).map(String::as_str)))
        })
    }

    /// The features of each column.
    #[doc(hidden)]
    pub fn feature_ranges(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.columns.iter().scan(0, |end, column| {
            let start = std::mem::replace(end, *end + column.means.len());
            Some(start..*end)
        })
    }

    /// Encodes one record, given as `(heading, cell)` pairs in any order. A text that training never saw is
    /// all zeros. A column that the record lacks is an error, unless missing cells take the [mean](Missing::Mean).
    pub fn encode(&self, record: &[(&str, &str)]) -> Result<Vec<f64>, DataError> {
        let mut features = Vec::new();
        for (position, column) in self.columns.iter().enumerate() {
            let cell = record.iter().find(|(name, _)| *name == column.name).map(|it| it.1.trim());
            let (first, unusable) = (features.len(), DataError::Cell { column: position });
            if cell.is_none() && self.missing != Missing::Mean {
                return Err(unusable);
            }
            let parse =
                |cell: &str| cell.parse().ok().filter(|x: &f64| x.is_finite()).ok_or(unusable);
            features.resize(first + column.means.len(), 0.0);
            column.encode(cell, parse, |text| text, |k, value| features[first + k] = value)?;
        }
        Ok(features)
    }
}
