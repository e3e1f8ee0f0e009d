//! A file's rows as a table: without any title, with headings, and with a reading for each number.

use super::cell::{DecimalMark, Readings, are_numbers, is_number};
use super::fault::shown;
use super::header::{self, Expected};
use super::records::Record;
use super::{Note, TableFault};
use crate::{Cause, Error};

/// What a column without a heading is called, before its number.
pub(super) const UNNAMED: &str = "column ";

pub(super) struct Sheet<'a> {
    pub(super) name: &'a str,
    pub(super) headings: Vec<Option<String>>,
    pub(super) has_header: bool,
    pub(super) rows: Vec<Record>,
    delimiter: u8,
    /// Each column's, where that is known.
    marks: Vec<Option<DecimalMark>>,
}

/// What the caller knows of a file.
pub(super) struct Hints {
    pub(super) has_header: Option<bool>,
    pub(super) may_have_title: bool,
    pub(super) mark: Option<DecimalMark>,
    pub(super) delimiter: u8,
    pub(super) expected: Expected,
}

impl<'a> Sheet<'a> {
    pub(super) fn new(
        name: &'a str,
        records: Vec<Record>,
        hints: &Hints,
        notes: &mut Vec<Note>,
    ) -> Result<Self, Error> {
        // In a single column, `""` is how a missing cell is kept apart from an empty line.
        let is_single = records.iter().all(|record| record.len() == 1);
        let (mut rows, blanks): (Vec<_>, Vec<_>) = records
            .into_iter()
            .partition(|row| row.reach() > 0 || is_single && row.is_quoted_nothing());
        if rows.is_empty() {
            return Err(Error::of(name, Cause::Empty));
        }
        let start = if hints.may_have_title { header::start(&rows, &hints.expected) } else { 0 };
        let has_header = hints.has_header.unwrap_or_else(|| {
            hints.expected.is_in(&rows[start]) || header::is_header(&rows[start..])
        });
        // What lies above a first row of data is a title only if it has no numbers, and few cells.
        let is_title = |row: &&Record| {
            has_header || 2 * row.filled() <= rows[start].len() && !row.cells().any(is_number)
        };
        let title = rows[..start].iter().take_while(is_title).count();
        rows.drain(..title);

        let top = &rows[0];
        let width = rows.iter().map(Record::reach).max().unwrap_or(0).min(top.len());
        let heading =
            |j| Some(top.cell(j)).filter(|cell| has_header && !cell.is_empty()).map(String::from);
        let headings = (0..width).map(heading).collect();
        let body = top.line..rows[rows.len() - 1].line;
        let swallows_rows = |row: &&Record| {
            row.cells().any(|cell| {
                cell.contains('\n')
                    && cell.matches(char::from(hints.delimiter)).count() + 1 >= width.max(2)
            })
        };
        let remarks = [
            (title > 0).then_some(Note::Title { table: top.line }),
            (!has_header).then_some(Note::NoHeader),
            blanks
                .iter()
                .find(|row| row.len() > 1 && body.contains(&row.line))
                .map(|row| Note::EmptyRow { line: row.line }),
            rows.iter().find(swallows_rows).map(|row| Note::LongCell { line: row.line }),
        ];
        notes.extend(remarks.into_iter().flatten());
        rows.drain(..usize::from(has_header));

        let sheet = Self {
            name,
            headings,
            has_header,
            rows,
            delimiter: hints.delimiter,
            marks: vec![hints.mark; width],
        };
        match sheet.rows.iter().find(|row| row.len() < width || row.reach() > width) {
            Some(row) => {
                Err(sheet.error(row, TableFault::Ragged { found: row.len(), expected: width }))
            }
            None if sheet.rows.is_empty() => Err(Error::of(name, Cause::Empty)),
            None => Ok(sheet),
        }
    }

    /// Gives each of these numeric columns the decimal mark that its own cells show, or else that the others do.
    pub(super) fn find_marks(&mut self, columns: &[usize]) {
        let of_column = |&column: &usize| {
            agreed(self.cells(column).filter_map(|cell| Readings::of(cell).mark()))
        };
        let own: Vec<_> = columns.iter().map(of_column).collect();
        let common = agreed(own.iter().flatten().copied());
        for (&column, own) in columns.iter().zip(own) {
            self.marks[column] = self.marks[column].or(own).or(common);
        }
    }

    pub(super) fn error(&self, row: &Record, fault: TableFault) -> Error {
        Error { line: Some(row.line), ..self.refuse(fault) }
    }

    pub(super) fn refuse(&self, fault: TableFault) -> Error {
        Error::of(self.name, fault)
    }

    pub(super) fn heading(&self, column: usize) -> String {
        self.headings[column].clone().unwrap_or_else(|| format!("{UNNAMED}{}", column + 1))
    }

    /// The heading, for a message.
    pub(super) fn shown(&self, column: usize) -> String {
        shown(&self.heading(column))
    }

    pub(super) fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().map(move |row| row.cell(column))
    }

    pub(super) fn is_numeric(&self, column: usize) -> bool {
        are_numbers(self.cells(column))
    }

    /// The number in a cell that is not missing. `mean` is the column's in training, if that is past.
    pub(super) fn number(
        &self,
        row: &Record,
        column: usize,
        mean: Option<f64>,
    ) -> Result<f64, Error> {
        let cell = row.cell(column);
        let readings = Readings::of(cell);
        let number = match (readings.point, readings.comma, self.marks[column]) {
            (Some(point), Some(comma), None) if point != comma => {
                let (as_fraction, as_thousands) =
                    if cell.contains(',') { (comma, point) } else { (point, comma) };
                // Semicolons go with decimal commas, and other delimiters with points.
                let is_usual = cell.contains(',') == (self.delimiter == b';');
                let is_likely = mean.map_or(is_usual, |mean| {
                    (as_fraction - mean).abs() <= (as_thousands - mean).abs()
                        || is_usual && self.delimiter == b','
                });
                is_likely
                    .then_some(as_fraction)
                    .ok_or_else(|| TableFault::AmbiguousNumber(shown(cell)))
            }
            (_, Some(comma), Some(DecimalMark::Comma)) => Ok(comma),
            _ => readings.either().ok_or_else(|| TableFault::StrayWord {
                column: self.shown(column),
                cell: shown(cell),
            }),
        };
        number.map_err(|fault| self.error(row, fault))
    }
}

fn agreed(mut marks: impl Iterator<Item = DecimalMark>) -> Option<DecimalMark> {
    marks.next().filter(|&first| marks.all(|mark| mark == first))
}
