//! Splits a table into training rows and test rows, with a schema that owes nothing to the test rows.

use std::ops::Range;

use widemargin_core::{Csr, memory};

use crate::error::{ReadResult, excerpt};
use crate::{Column, Error, Schema, Table, TableFault};

impl Table {
    /// Two tables of these rows. The text values and the means of their schema are learnt from the
    /// `training` rows alone, just as if the file had no others.
    ///
    /// ```
    /// use widemargin_io::{Missing, TableReader};
    ///
    /// let text = "mass,label\n1,a\n3,b\n100,a\nNA,b\n";
    /// let table = TableReader::new().missing(Missing::Mean).read(text.as_bytes(), "birds")?;
    /// let (training, test) = table.split(&[0, 1], &[2, 3])?;
    /// assert_eq!((training.labels().len(), test.features().row(1).get(0)), (2, 2.0));
    /// # Ok::<(), widemargin_io::Error>(())
    /// ```
    ///
    /// # Panics
    /// If there is no such row.
    pub fn split(&self, training: &[usize], test: &[usize]) -> Result<(Self, Self), Error> {
        let split = || {
            let schema = self.schema_of(training)?;
            Ok((self.select(training, &schema)?, self.select(test, &schema)?))
        };
        let outcome: ReadResult<_> = split();
        outcome.map_err(|error| Error::new(&self.name, None, error.cause))
    }

    /// A row's non-zero features, each with its column, apart from those that stand in for a missing cell.
    fn cells<'a>(
        &'a self,
        row: usize,
        columns: &'a [Range<usize>],
    ) -> impl Iterator<Item = (usize, usize, f64)> {
        let with_column = |(j, value)| (columns.partition_point(|it| it.end <= j), j, value);
        self.features.row(row).map(with_column).filter(move |cell| !self.is_filled(row, cell.0))
    }

    fn is_filled(&self, row: usize, column: usize) -> bool {
        self.filled.binary_search(&[row, column]).is_ok()
    }

    fn schema_of(&self, rows: &[usize]) -> ReadResult<Schema> {
        let (old, ranges) = (&self.schema, Vec::from_iter(self.schema.feature_ranges()));
        let weight = |row: usize| self.weights.as_ref().map_or(1.0, |weights| weights[row]);
        let mut totals = Vec::new();
        for (k, column) in old.columns().iter().enumerate() {
            let mut present = rows.iter().filter(|&&row| !self.is_filled(row, k)).peekable();
            present.peek().ok_or_else(|| TableFault::EmptyInTraining(excerpt(column.name())))?;
            totals.push(present.map(|&row| weight(row)).sum::<f64>().max(f64::MIN_POSITIVE));
        }
        // A text value that no row has is left without a mean.
        let mut means: Vec<Option<f64>> = memory::filled(None, old.features().count())?;
        for &row in rows {
            for (column, j, value) in self.cells(row, &ranges) {
                *means[j].get_or_insert(0.0) += weight(row) / totals[column] * value;
            }
        }
        let learn =
            |(column, range): (&Column, Range<usize>)| match (column.values(), &means[range]) {
                (None, mean) => {
                    Column::numeric(column.name(), mean[0].unwrap_or(0.0).clamp(f64::MIN, f64::MAX))
                }
                (Some(values), shares) => {
                    let shares = values
                        .iter()
                        .zip(shares)
                        .filter_map(|(it, &share)| Some((it.clone(), share?)));
                    Column::text(column.name(), shares)
                }
            };
        let columns = Vec::from_iter(old.columns().iter().zip(ranges).map(learn));
        let schema = Schema::new(columns, old.label().map(String::from), old.missing());
        Ok(schema
            .of_file(old.encoding().map(String::from), old.missing_markers().map(<[_]>::to_vec)))
    }

    /// These rows, encoded by a schema of the same columns.
    fn select(&self, rows: &[usize], schema: &Schema) -> ReadResult<Self> {
        let x = self.features();
        memory::probe(3 * Csr::bytes(rows.iter().map(|&row| x.row(row))))?;
        let [old, new] = [&self.schema, schema].map(|it| Vec::from_iter(it.feature_ranges()));
        let values: Vec<Option<&str>> = self.schema.features().map(|(_, value)| value).collect();
        let (mut features, mut filled) = (Csr::default(), Vec::new());
        for (place, &row) in rows.iter().enumerate() {
            let moved = |(k, j, value): (usize, usize, f64)| {
                let offset =
                    values[j].map_or(Some(0), |text| schema.columns()[k].position(text))?;
                Some((new[k].start + offset, value))
            };
            let mut entries = Vec::from_iter(self.cells(row, &old).filter_map(moved));
            let from = self.filled.partition_point(|cell| cell[0] < row);
            for &[_, k] in self.filled[from..].iter().take_while(|cell| cell[0] == row) {
                let means = new[k].clone().zip(schema.columns()[k].means().iter().copied());
                entries.extend(means.filter(|&(_, mean)| mean != 0.0));
                filled.push([place, k]);
            }
            entries.sort_by_key(|&(j, _)| j);
            features.push(entries);
        }
        Ok(Self {
            name: self.name.clone(),
            schema: schema.clone(),
            features,
            filled,
            labels: self.labels.select(rows),
            weights: self.weights.as_ref().map(|all| rows.iter().map(|&row| all[row]).collect()),
            groups: self
                .groups
                .as_ref()
                .map(|all| rows.iter().map(|&row| all[row].clone()).collect()),
            copied: self.copied.clone(),
            row_map: self.row_map.select(rows)?,
            notes: Vec::new(),
        })
    }
}
