//! The steps from a source to a table.

use std::fs::File;
use std::io::{BufRead, Read};
use std::path::Path;

use encoding_rs::Encoding;
use widemargin_core::memory::{self, OutOfMemory};

use crate::error::table_fault::{Failure, shown};
use crate::format::arff;
use crate::table::cell::{Kind, Markers, is_number};
use crate::table::encode::{features as columns, warnings as doubts};
use crate::table::infer::dialect;
use crate::table::infer::header::Expected;
use crate::table::infer::roles::{Roles, Unnamed};
use crate::table::output::{Labels, Table};
use crate::table::parse::cell_store::{Cell, Grid};
use crate::table::parse::parsed_table::{COLUMN_BYTES, Sheet};
use crate::table::split::records::Records;
use crate::table::split::text::Text;
use crate::table::{Note, TableFault, TableReader};
use crate::{Cause, Column, Error, Missing, Schema};

impl TableReader {
    /// Reads a file.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Table, Error> {
        let name = path.as_ref().display().to_string();
        self.read(File::open(path).map_err(|error| Error::of(&name, error))?, &name)
    }

    /// Reads any source, such as standard input. Errors call it `name`.
    pub fn read(&self, source: impl Read, name: &str) -> Result<Table, Error> {
        self.table(source, name).map_err(|failure| failure.of_file(name))
    }

    fn table(&self, source: impl Read, name: &str) -> Result<Table, Failure> {
        let (expected, mut notes) = (Expected::new(self, self.markers()?), Vec::new());
        let (mut sheet, encoding) = self.sheet(source, &expected, &mut notes)?;
        memory::probe(sheet.grid.width() * COLUMN_BYTES)?;
        let unnamed = Unnamed {
            is_filled: &|column| sheet.grid.tallies[column].is_filled,
            has_row_names: sheet.has_row_names()?,
        };
        let mut roles = Roles::new(&sheet.outline, &unnamed, self)?;
        notes.append(&mut roles.notes);
        let label = roles.label.filter(|_| !self.ignores_labels);
        let are_numeric = self.numeric_columns_of(&sheet.grid, &roles, label)?;
        sheet.find_marks(&Vec::from_iter((0..are_numeric.len()).filter(|&j| are_numeric[j])));

        let missing =
            self.missing.or(self.schema.as_ref().map(Schema::missing)).unwrap_or_default();
        notes.extend(self.drop_unusable_rows(&mut sheet, &roles, label, missing)?);
        let weights = roles.weight.map(|column| weights(&sheet, column)).transpose()?;
        let schema = match &self.schema {
            Some(schema) => schema.clone(),
            None => {
                let learn =
                    |&j: &usize| columns::learn(&sheet, j, are_numeric[j], weights.as_deref());
                let columns = roles.features.iter().map(learn).collect::<Result<Vec<_>, _>>()?;
                self.doubt(&sheet, &roles, &columns, &are_numeric, &mut notes)?;
                Schema::new(columns, roles.label.map(|label| sheet.outline.heading(label)), missing)
                    .of_file(encoding.map(String::from), self.markers.clone())
            }
        };

        // The features take the place of the cells, so all else is copied first.
        let groups = roles.group.map(|column| texts(&sheet.grid, column)).transpose()?;
        let ids = label.map(|column| ids(&mut sheet.grid, column)).transpose()?;
        let encoded = columns::encode(&mut sheet, schema.columns(), &roles.features, &mut notes)?;
        let labels = match label.zip(ids) {
            Some((column, ids)) => labels(&mut sheet, column, ids, roles.texts.contains(&column))?,
            None => Labels::default(),
        };
        let (name, places) = (name.to_owned(), sheet.places);
        Ok(Table { name, schema, encoded, labels, weights, groups, places, notes })
    }

    fn markers(&self) -> Result<Markers<'_>, TableFault> {
        let markers = self.markers.as_deref().or_else(|| self.schema.as_ref()?.missing_markers());
        match markers.unwrap_or_default().iter().find(|marker| is_number(marker)) {
            Some(marker) => Err(TableFault::NumericMarker(shown(marker))),
            None => Ok(Markers(markers)),
        }
    }

    fn legacy_encoding(&self) -> Result<Option<&'static Encoding>, TableFault> {
        let find = |name: &str| Encoding::for_label_no_replacement(name.as_bytes());
        match &self.encoding {
            Some(name) => {
                find(name).map(Some).ok_or_else(|| TableFault::UnknownEncoding(shown(name)))
            }
            None => Ok(self.schema.as_ref().and_then(Schema::encoding).and_then(find)),
        }
    }

    /// With the file's legacy encoding, if it has one.
    fn sheet(
        &self,
        source: impl Read,
        expected: &Expected<'_>,
        notes: &mut Vec<Note>,
    ) -> Result<(Sheet, Option<&'static str>), Failure> {
        let (mut text, mut above) = (Text::new(source, self.legacy_encoding()?)?, 0);
        while above < self.skipped.unwrap_or(0) && text.skip_until(b'\n')? > 0 {
            above += 1;
        }
        let sample = text.sample()?;
        let (dialect, arff) = (dialect::of(sample, self, expected), arff(sample, above));
        if dialect.is_aligned {
            text.take_tabs_as_spaces();
        }
        let mut records = Records::new(text, dialect, above);
        let sheet = Sheet::read(&mut records, self, expected, notes);
        notes.splice(..0, records.text.notes());
        let sheet = match arff {
            // Simple declarations pass for a title, which does no harm.
            Some(data) => (sheet.ok())
                .filter(|sheet| data.is_some_and(|data| sheet.outline.line > data))
                .ok_or(Cause::Arff(data))?,
            None => sheet?,
        };
        Ok((sheet, records.text.legacy_encoding()))
    }

    /// Whether each of the file's columns is used, and as numbers.
    fn numeric_columns_of(
        &self,
        grid: &Grid,
        roles: &Roles,
        label: Option<usize>,
    ) -> Result<Vec<bool>, OutOfMemory> {
        let mut are_numeric = vec![false; grid.width()];
        for (k, &j) in roles.features.iter().enumerate() {
            are_numeric[j] = match &self.schema {
                Some(schema) => schema.columns()[k].values().is_none(),
                None => self.width.is_some() || !roles.texts.contains(&j) && grid.is_numeric(j)?,
            };
        }
        if let Some(label) = label {
            are_numeric[label] = grid.is_numeric(label)?;
        }
        roles.weight.inspect(|&weight| are_numeric[weight] = true);
        Ok(are_numeric)
    }

    fn is_learning(&self) -> bool {
        self.schema.is_none() && self.width.is_none()
    }

    fn drop_unusable_rows(
        &self,
        sheet: &mut Sheet,
        roles: &Roles,
        label: Option<usize>,
        missing: Missing,
    ) -> Result<Option<Note>, Failure> {
        let (grid, rows) = (&sheet.grid, sheet.grid.rows());
        let present = |j: usize| grid.tallies[j].numbers + grid.tallies[j].words;
        let features = roles.features.iter().copied().filter(|_| missing != Missing::Mean);
        let needed = [label, roles.weight, roles.group].into_iter().flatten().chain(features);
        let mut incomplete: Vec<usize> = needed.filter(|&j| present(j) < rows).collect();
        incomplete.sort_unstable();
        if incomplete.is_empty() {
            return Ok(None);
        }
        if let Some(&empty) = incomplete.iter().find(|&&j| self.is_learning() && present(j) == 0) {
            return Err(TableFault::EmptyColumn(sheet.outline.shown(empty)).into());
        }

        let mut kept = memory::with_capacity(rows)?;
        for row in 0..rows {
            match incomplete.iter().find(|&&j| grid.cell(row, j).is_missing()) {
                None => kept.push(row),
                Some(&j) if missing == Missing::Refuse => {
                    return Err(sheet.error(row, TableFault::MissingCell(sheet.outline.shown(j))));
                }
                Some(_) => {}
            }
        }
        // A file to predict may well have no usable row: each then gets no prediction.
        if kept.is_empty() && (self.schema.is_none() || label.is_some()) {
            return Err(TableFault::AllDropped.into());
        }
        let note = Note::Dropped(rows - kept.len());
        sheet.grid.retain(&kept);
        sheet.places.retain(kept);
        Ok(Some(note))
    }

    /// Notes what was learnt of the features' `columns` and of the labels.
    fn doubt(
        &self,
        sheet: &Sheet,
        roles: &Roles,
        columns: &[Column],
        are_numeric: &[bool],
        notes: &mut Vec<Note>,
    ) -> Result<(), OutOfMemory> {
        // The only feature is neither an id nor the label.
        let may_be_misplaced = self.is_learning() && columns.len() > 1;
        for (&j, column) in roles.features.iter().zip(columns) {
            let Some(values) = column.values() else {
                notes.extend(if may_be_misplaced { doubts::id(sheet, j)? } else { None });
                continue;
            };
            notes.push(Note::Text { column: sheet.outline.shown(j), values: values.len() });
            notes.extend(doubts::many_texts(sheet, j, values));
            notes.extend(doubts::letter_case(sheet, j));
            if may_be_misplaced && roles.label.is_none() && !roles.texts.contains(&j) {
                notes.extend(doubts::label_as_feature(sheet, j, roles.features.last() == Some(&j)));
            }
        }
        if let Some(label) = roles.label.filter(|_| !self.ignores_labels) {
            let odd = doubts::odd_label(sheet, label, are_numeric[label])?;
            notes.extend(doubts::letter_case(sheet, label).or(odd));
        }
        Ok(())
    }
}

fn weights(sheet: &Sheet, column: usize) -> Result<Vec<f64>, Failure> {
    let mut weights = memory::with_capacity(sheet.grid.rows())?;
    for (row, cell) in sheet.grid.column(column).enumerate() {
        match sheet.number(cell, column, None).map_err(|fault| sheet.error(row, fault))? {
            ..0.0 => return Err(sheet.error(row, TableFault::NegativeWeight(sheet.shown(cell)))),
            weight => weights.push(weight),
        }
    }
    Ok(weights)
}

fn texts(grid: &Grid, column: usize) -> Result<Vec<String>, OutOfMemory> {
    /// What an allocator adds to a short text.
    const OVERHEAD: usize = 32;
    let texts = || grid.column(column).map(|cell| grid.text(cell));
    memory::probe(texts().map(|text| size_of::<String>() + OVERHEAD + text.len()).sum())?;
    memory::collect(texts().map(String::from))
}

/// The id of each cell's text.
fn ids(grid: &mut Grid, column: usize) -> Result<Vec<u32>, OutOfMemory> {
    let mut ids = memory::with_capacity(grid.rows())?;
    for row in 0..grid.rows() {
        let cell = grid.cell(row, column);
        ids.push(match cell.id() {
            Some(id) => id,
            None => {
                let text = grid.text(cell).into_owned();
                grid.dictionary.insert(&text)?
            }
        });
    }
    Ok(ids)
}

fn labels(
    sheet: &mut Sheet,
    column: usize,
    ids: Vec<u32>,
    is_text: bool,
) -> Result<Labels, OutOfMemory> {
    let texts = || ids.iter().map(|&id| (id, sheet.grid.dictionary.texts.get(id)));
    let number = |(id, text)| {
        sheet.number(Cell::new(Kind::of(text, Markers(None)), Some(id)), column, None).ok()
    };
    let mut numbers = Vec::new();
    for number in texts().map_while(number) {
        numbers.try_reserve_exact(ids.len() - numbers.len()).or(Err(OutOfMemory))?;
        numbers.push(number);
    }
    let is_code = |(_, text): (u32, &str)| matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
    Ok(Labels {
        heading: sheet.outline.shown(column),
        are_text: is_text || numbers.len() < ids.len() || texts().any(is_code),
        texts: std::mem::take(&mut sheet.grid.dictionary).texts,
        ids,
        numbers,
        strings: Default::default(),
    })
}
