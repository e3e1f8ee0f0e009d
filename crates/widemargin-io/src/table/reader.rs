use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::cell::is_missing;
use super::columns::Body;
use super::fault::shown;
use super::header::{Expected, folded};
use super::records::{self, Record};
use super::roles::Roles;
use super::sheet::{Hints, Sheet};
use super::{DecimalMark, Labels, Note, Table, TableFault};
use crate::format::{SAMPLE, decode, is_binary};
use crate::{Cause, Error, Missing, Schema};

/// Reads CSV and TSV, plain or gzipped.
///
/// A column is named by its heading, in any letter case, or by its number from 1. The
/// encoding, the delimiter, the decimal mark, a title and the header are found from the file.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableReader {
    pub(super) label: Option<String>,
    pub(super) ignores_labels: bool,
    pub(super) ignored: Vec<String>,
    pub(super) texts: Vec<String>,
    pub(super) weight: Option<String>,
    pub(super) group: Option<String>,
    pub(super) schema: Option<Schema>,
    pub(super) width: Option<usize>,
    missing: Option<Missing>,
    delimiter: Option<u8>,
    mark: Option<DecimalMark>,
    has_header: Option<bool>,
    skipped: Option<usize>,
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

    /// The column of [weights](Table::weights).
    pub fn weight(self, column: impl Into<String>) -> Self {
        Self { weight: Some(column.into()), ..self }
    }

    /// The column of [groups](Table::groups).
    pub fn group(self, column: impl Into<String>) -> Self {
        Self { group: Some(column.into()), ..self }
    }

    /// What to do with a cell that is empty, `NA`, `N/A`, `#N/A`, `NaN`, `null` or `?`, in any letter case. The
    /// default is the [schema](Self::schema)'s, or else to refuse it. No mean can stand in for a label, a
    /// weight or a group: such a row is dropped.
    pub fn missing(self, missing: Missing) -> Self {
        Self { missing: Some(missing), ..self }
    }

    /// Makes the features as an earlier table's were made. The columns may come in any order, among others.
    pub fn schema(self, schema: &Schema) -> Self {
        Self { schema: Some(schema.clone()), ..self }
    }

    /// For a model without a schema: the features are this many numeric columns, in the file's order.
    pub fn numeric_columns(self, count: usize) -> Self {
        Self { width: Some(count), ..self }
    }

    /// Fixes the byte between cells.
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

    /// Reads a file.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Table, Error> {
        let name = path.as_ref().display().to_string();
        self.read(File::open(path).map_err(|error| Error::of(&name, error))?, &name)
    }

    /// Reads any source, such as standard input. Errors call it `name`.
    pub fn read(&self, source: impl Read, name: &str) -> Result<Table, Error> {
        let mut notes = Vec::new();
        let mut sheet = self.sheet(source, name, &mut notes)?;
        let roles = Roles::new(&sheet, self, &mut notes)?;
        let is_numeric = |(k, &j): (usize, &usize)| match &self.schema {
            Some(schema) => schema.columns()[k].values().is_none(),
            None => self.width.is_some() || !roles.texts.contains(&j) && sheet.is_numeric(j),
        };
        let are_numeric: Vec<bool> = roles.features.iter().enumerate().map(is_numeric).collect();
        let features = || roles.features.iter().copied().zip(are_numeric.iter().copied());
        let label = roles.label.filter(|_| !self.ignores_labels);
        let numeric =
            features().filter(|&(_, is_numeric)| is_numeric).map(|(j, _)| j).chain(roles.weight);
        sheet.find_marks(&Vec::from_iter(
            numeric.chain(label.filter(|&label| sheet.is_numeric(label))),
        ));
        let missing =
            self.missing.or(self.schema.as_ref().map(Schema::missing)).unwrap_or_default();

        let kept = self.usable_rows(&sheet, &roles, label, missing)?;
        notes.extend(
            (kept.len() < sheet.rows.len()).then_some(Note::Dropped(sheet.rows.len() - kept.len())),
        );
        let rows: Vec<&Record> = kept.iter().map(|&k| &sheet.rows[k]).collect();
        let weights = roles.weight.map(|column| weights(&sheet, &rows, column)).transpose()?;
        let body = Body { sheet: &sheet, rows, weights: weights.as_deref() };

        let schema =
            match &self.schema {
                Some(schema) => schema.clone(),
                None => {
                    let columns =
                        features().map(|(j, is_numeric)| body.learn(j, is_numeric, &mut notes));
                    let columns = columns.collect::<Result<Vec<_>, _>>()?;
                    notes.extend(label.and_then(|label| {
                        body.letter_case(label).or_else(|| body.odd_label(label))
                    }));
                    Schema::new(columns, roles.label.map(|label| sheet.heading(label)), missing)
                }
            };
        let encoded = body.encode(schema.columns(), &roles.features, &mut notes)?;
        let texts = |column| body.rows.iter().map(|row| row.cell(column).to_owned()).collect();
        Ok(Table {
            labels: Labels::new(
                &body,
                label,
                label.is_some_and(|label| roles.texts.contains(&label)),
            ),
            groups: roles.group.map(texts),
            file_rows: sheet.rows.len(),
            name: name.to_owned(),
            schema,
            encoded,
            weights,
            kept,
            notes,
        })
    }

    fn sheet<'a>(
        &self,
        source: impl Read,
        name: &'a str,
        notes: &mut Vec<Note>,
    ) -> Result<Sheet<'a>, Error> {
        let mut bytes = Vec::new();
        decode(source)
            .and_then(|mut text| text.read_to_end(&mut bytes))
            .map_err(|error| Error::of(name, error))?;
        if is_binary(&bytes[..bytes.len().min(SAMPLE)]) {
            return Err(Error::of(name, Cause::NotText));
        }
        let text = records::text(&bytes, self.skipped.unwrap_or(0));
        let delimiter = self.delimiter.unwrap_or_else(|| self.delimiter_of(&text));
        let rows = records::split(&text, delimiter)
            .map_err(|(line, fault)| Error { line: Some(line), ..Error::of(name, fault) })?;

        let named =
            [&self.label, &self.weight, &self.group].into_iter().flatten().chain(&self.ignored);
        let learnt = self.schema.iter().flat_map(Schema::columns).map(|column| column.name());
        let expected = Expected::new(named.map(String::as_str), learnt);
        let Self { has_header, mark, .. } = *self;
        Sheet::new(
            name,
            rows,
            &Hints {
                has_header,
                may_have_title: self.skipped.is_none(),
                mark,
                delimiter,
                expected,
            },
            notes,
        )
    }

    /// A single column has no delimiter to find, and its decimal commas would pass for one.
    fn delimiter_of(&self, text: &str) -> u8 {
        let is_alone = match self.schema.as_ref().map(Schema::columns) {
            Some([only]) => {
                let (heading, mut lines) = (folded(only.name()), text.lines().map(folded));
                lines
                    .rfind(|line| line.contains(&heading))
                    .is_some_and(|line| line.trim_matches('"') == heading)
            }
            _ => false,
        };
        match records::delimiter(text) {
            b',' if is_alone || self.mark == Some(DecimalMark::Comma) && !text.contains('"') => {
                b';'
            }
            found => found,
        }
    }

    fn usable_rows(
        &self,
        sheet: &Sheet<'_>,
        roles: &Roles,
        label: Option<usize>,
        missing: Missing,
    ) -> Result<Vec<usize>, Error> {
        let mut needed: Vec<usize> =
            [label, roles.weight, roles.group].into_iter().flatten().collect();
        needed.extend(roles.features.iter().filter(|_| missing != Missing::Mean));
        needed.sort_unstable();
        let is_learning = self.schema.is_none() && self.width.is_none();
        if let Some(&empty) =
            needed.iter().find(|&&j| is_learning && sheet.cells(j).all(is_missing))
        {
            return Err(sheet.refuse(TableFault::EmptyColumn(sheet.shown(empty))));
        }

        let mut kept = Vec::new();
        for (k, row) in sheet.rows.iter().enumerate() {
            match needed.iter().find(|&&j| is_missing(row.cell(j))) {
                None => kept.push(k),
                Some(&j) if missing == Missing::Refuse => {
                    return Err(sheet.error(row, TableFault::MissingCell(sheet.shown(j))));
                }
                Some(_) => {}
            }
        }
        // A file to predict may well have no usable row: each then gets no prediction.
        if kept.is_empty() && (self.schema.is_none() || label.is_some()) {
            return Err(sheet.refuse(TableFault::AllDropped));
        }
        Ok(kept)
    }
}

fn weights(sheet: &Sheet<'_>, rows: &[&Record], column: usize) -> Result<Vec<f64>, Error> {
    let weight = |row: &&Record| match sheet.number(row, column, None)? {
        ..0.0 => Err(sheet.error(row, TableFault::NegativeWeight(shown(row.cell(column))))),
        weight => Ok(weight),
    };
    rows.iter().map(weight).collect()
}
