//! Learns a schema from a table's columns, and turns their cells into features by one.

use std::collections::{BTreeMap, HashMap};

use super::cell::{is_missing, is_number};
use super::fault::shown;
use super::header::folded;
use super::records::Record;
use super::sheet::Sheet;
use super::{Note, TableFault};
use crate::{Column, Error, MAX_VALUES};

/// Fewer values, or rows, than this give no ground for doubt.
const FEW: usize = 10;

/// Features in CSR form, without zeros.
#[derive(Clone, Debug)]
pub(super) struct Encoded {
    pub(super) offsets: Vec<u64>,
    pub(super) indices: Vec<u32>,
    pub(super) values: Vec<f64>,
}

/// The rows that are kept, with their weights.
pub(super) struct Body<'a> {
    pub(super) sheet: &'a Sheet<'a>,
    pub(super) rows: Vec<&'a Record>,
    pub(super) weights: Option<&'a [f64]>,
}

impl Body<'_> {
    pub(super) fn learn(
        &self,
        column: usize,
        is_numeric: bool,
        notes: &mut Vec<Note>,
    ) -> Result<Column, Error> {
        let sheet = self.sheet;
        let present = || {
            let weighted = self
                .rows
                .iter()
                .enumerate()
                .map(|(k, &row)| (row, self.weights.map_or(1.0, |weights| weights[k])));
            weighted.filter(|(row, _)| !is_missing(row.cell(column)))
        };
        if present().next().is_none() {
            return Err(sheet.refuse(TableFault::EmptyColumn(sheet.shown(column))));
        }
        let total = present().map(|(_, weight)| weight).sum::<f64>().max(f64::MIN_POSITIVE);
        if is_numeric {
            let terms = present()
                .map(|(row, weight)| Ok(weight / total * sheet.number(row, column, None)?));
            let mean: f64 = terms.sum::<Result<_, Error>>()?;
            return Ok(Column::numeric(sheet.heading(column), mean.clamp(f64::MIN, f64::MAX)));
        }

        let mut shares: BTreeMap<&str, f64> = BTreeMap::new();
        for (row, weight) in present() {
            *shares.entry(row.cell(column)).or_default() += weight / total;
            if shares.len() > MAX_VALUES {
                let (column, cell) = (sheet.shown(column), shown(row.cell(column)));
                return Err(sheet.refuse(TableFault::TooManyValues { column, cell }));
            }
        }
        notes.push(Note::Text { column: sheet.shown(column), values: shares.len() });
        let starts_as_number = |value: &&str| {
            value.trim_start_matches(['-', '$', '€', '£', ' ']).starts_with(char::is_numeric)
        };
        if shares.len() >= FEW
            && (3 * shares.len() >= self.rows.len() || shares.keys().all(starts_as_number))
        {
            notes.push(Note::ManyTexts(sheet.shown(column)));
        }
        notes.extend(self.letter_case(column));
        Ok(Column::text(
            sheet.heading(column),
            shares.into_iter().map(|(value, share)| (value.to_owned(), share)),
        ))
    }

    /// `AA` and `Aa` may be a slip or two genotypes, so they stay apart, with a warning.
    pub(super) fn letter_case(&self, column: usize) -> Option<Note> {
        let mut first_spelling = HashMap::new();
        self.rows.iter().map(|row| row.cell(column)).filter(|cell| !is_missing(cell)).find_map(
            |cell| {
                let first = *first_spelling.entry(folded(cell)).or_insert(cell);
                (first != cell).then(|| Note::LetterCase {
                    column: self.sheet.shown(column),
                    values: [first, cell].map(shown),
                })
            },
        )
    }

    pub(super) fn odd_label(&self, column: usize) -> Option<Note> {
        let mut counts: HashMap<&str, usize> = HashMap::new();
        self.rows.iter().for_each(|row| *counts.entry(row.cell(column)).or_default() += 1);
        let (has_many_rows, has_numbers) =
            (self.rows.len() >= FEW * counts.len(), self.sheet.is_numeric(column));
        let is_odd =
            |cell: &str| !is_number(cell) && (has_numbers || has_many_rows && counts[cell] == 1);
        let row = self.rows.iter().find(|row| is_odd(row.cell(column)))?;
        Some(Note::OddLabel { label: shown(row.cell(column)), line: row.line })
    }

    /// The features of the file's columns at `positions`.
    pub(super) fn encode(
        &self,
        columns: &[Column],
        positions: &[usize],
        notes: &mut Vec<Note>,
    ) -> Result<Encoded, Error> {
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        let (mut filled, mut unseen) = (0, BTreeMap::new());
        for row in &self.rows {
            let mut first = 0;
            for (column, &position) in columns.iter().zip(positions) {
                let cell = row.cell(position);
                let mut set = |k: usize, value: f64| {
                    if value != 0.0 {
                        indices.push((first + k) as u32);
                        values.push(value);
                    }
                };
                if is_missing(cell) {
                    column.means().iter().enumerate().for_each(|(k, &mean)| set(k, mean));
                    filled += 1;
                } else if column.values().is_none() {
                    set(0, self.sheet.number(row, position, Some(column.means()[0]))?);
                } else if let Some(k) = column.position(cell) {
                    set(k, 1.0);
                } else {
                    unseen.entry(position).or_insert((cell, 0)).1 += 1;
                }
                first += column.means().len();
            }
            offsets.push(values.len() as u64);
        }
        notes.extend((filled > 0).then_some(Note::Filled(filled)));
        notes.extend(unseen.into_iter().map(|(position, (cell, rows))| Note::Unseen {
            column: self.sheet.shown(position),
            cell: shown(cell),
            rows,
        }));
        Ok(Encoded { offsets, indices, values })
    }
}
