//! How a table's named columns become features.

use crate::DataError;

/// What to do with a row that has a missing cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Missing {
    /// Fail, naming the cell.
    #[default]
    Refuse,
    /// Leave the row out.
    Drop,
    /// Take the column's [means](Column::means).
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

/// A column of numbers, which is one feature, or of text, which has a feature for each of its values.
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

    /// Its heading.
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

    /// Which of the [values](Self::values) a cell is. Letter case counts only where it tells two apart.
    pub fn position(&self, cell: &str) -> Option<usize> {
        self.values.binary_search_by(|value| value.as_str().cmp(cell)).ok().or_else(|| {
            let cell = cell.to_lowercase();
            let mut alike =
                (0..self.values.len()).filter(|&k| self.values[k].to_lowercase() == cell);
            alike.next().filter(|_| alike.next().is_none())
        })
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
    /// From the features' columns, the heading of the labels, and the treatment of missing cells.
    pub fn new(columns: impl Into<Vec<Column>>, label: Option<String>, missing: Missing) -> Self {
        Self { columns: columns.into(), label, missing, missing_markers: None, encoding: None }
    }

    /// Records how the training file was written, for the crates that read it and that store the schema.
    #[doc(hidden)]
    #[must_use]
    pub fn of_file(self, encoding: Option<String>, missing_markers: Option<Vec<String>>) -> Self {
        Self { encoding, missing_markers, ..self }
    }

    /// The features' columns.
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

    /// The features of one record, from `(heading, cell)` in any order. A text that training never saw is
    /// all zeros. A column that the record lacks is an error, unless missing cells take the [mean](Missing::Mean).
    pub fn encode(&self, record: &[(&str, &str)]) -> Result<Vec<f64>, DataError> {
        let mut features = Vec::new();
        for (position, column) in self.columns.iter().enumerate() {
            let cell =
                record.iter().find(|(name, _)| *name == column.name).map(|(_, cell)| cell.trim());
            let unusable = DataError::Cell { column: position };
            match (cell, column.values()) {
                (None, _) if self.missing == Missing::Mean => features.extend(&column.means),
                (None, _) => return Err(unusable),
                (Some(cell), None) => {
                    features
                        .push(cell.parse().ok().filter(|x: &f64| x.is_finite()).ok_or(unusable)?);
                }
                (Some(cell), Some(values)) => {
                    let found = column.position(cell);
                    features.extend((0..values.len()).map(|k| f64::from(found == Some(k))));
                }
            }
        }
        Ok(features)
    }
}
