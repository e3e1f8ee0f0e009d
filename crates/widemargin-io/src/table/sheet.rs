//! Finds the table in a file's rows: below any title, with or without a header.

use std::collections::HashSet;

use super::TableFault;
use super::cell::{DecimalMark, Readings, is_missing, is_number};
use super::fault::shown;
use super::records::Record;
use crate::{Cause, Error};

/// The rows that the table's shape is told from.
const SAMPLE_ROWS: usize = 200;

pub(super) struct Sheet<'a> {
    pub(super) name: &'a str,
    /// A column without one goes by its number.
    pub(super) headings: Vec<Option<String>>,
    pub(super) has_header: bool,
    pub(super) rows: Vec<Record>,
    /// What `1.234` and `1,234` are read with, where that is known.
    marks: [Option<DecimalMark>; 2],
}

/// What the caller knows of a file.
pub(super) struct Hints<'a> {
    pub(super) has_header: Option<bool>,
    pub(super) has_title: bool,
    pub(super) mark: Option<DecimalMark>,
    pub(super) delimiter: u8,
    /// Headings that it should have.
    pub(super) headings: Vec<&'a str>,
}

impl<'a> Sheet<'a> {
    pub(super) fn new(
        name: &'a str,
        mut rows: Vec<Record>,
        hints: &Hints<'_>,
    ) -> Result<Self, Error> {
        if rows.is_empty() {
            return Err(Error::of(name, Cause::Empty));
        }
        let expected: HashSet<String> = hints
            .headings
            .iter()
            .filter(|heading| !is_number(heading))
            .map(|heading| folded(heading))
            .collect();
        let is_expected = |row: &Record| row.cells().any(|cell| expected.contains(&folded(cell)));
        let start = if hints.has_title { start(&rows, is_expected) } else { 0 };
        let has_header = hints
            .has_header
            .unwrap_or_else(|| is_expected(&rows[start]) || is_header(&rows[start..]));
        // What lies above a first row of data is a title only if it has no numbers, and few cells.
        let is_title = |row: &Record| {
            has_header || 2 * filled(row) <= rows[start].len() && !row.cells().any(is_number)
        };
        rows.drain(..rows[..start].iter().take_while(|row| is_title(row)).count());

        let top = &rows[0];
        let width = rows.iter().map(Record::reach).max().unwrap_or(0).min(top.len());
        let heading =
            |j| Some(top.cell(j)).filter(|cell| has_header && !cell.is_empty()).map(String::from);
        let headings = (0..width).map(heading).collect();
        rows.drain(..usize::from(has_header));

        let mark = hints.mark.or_else(|| evident_mark(&rows));
        let of_semicolons = (hints.delimiter == b';').then_some(DecimalMark::Comma);
        let marks = [mark.or(Some(DecimalMark::Point)), mark.or(of_semicolons)];
        let sheet = Self { name, headings, has_header, rows, marks };
        match sheet.rows.iter().find(|row| row.len() < width || row.reach() > width) {
            Some(row) => {
                Err(sheet.error(row, TableFault::Ragged { found: row.len(), expected: width }))
            }
            None if sheet.rows.is_empty() => Err(Error::of(name, Cause::Empty)),
            None => Ok(sheet),
        }
    }

    pub(super) fn error(&self, row: &Record, fault: TableFault) -> Error {
        Error { line: Some(row.line), ..self.refuse(fault) }
    }

    pub(super) fn refuse(&self, fault: TableFault) -> Error {
        Error::of(self.name, fault)
    }

    pub(super) fn heading(&self, column: usize) -> String {
        self.headings[column].clone().unwrap_or_else(|| (column + 1).to_string())
    }

    /// The heading, for a message.
    pub(super) fn shown(&self, column: usize) -> String {
        shown(&self.heading(column))
    }

    pub(super) fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows.iter().map(move |row| row.cell(column))
    }

    /// The number in a cell that is not missing.
    pub(super) fn number(&self, row: &Record, column: usize) -> Result<f64, Error> {
        let cell = row.cell(column);
        let Readings { point, comma } = Readings::of(cell);
        match (point, comma, self.marks[usize::from(cell.contains(','))]) {
            (None, None, _) => {
                Err(TableFault::StrayWord { column: self.shown(column), cell: shown(cell) })
            }
            (Some(point), Some(comma), None) if point != comma => {
                Err(TableFault::AmbiguousNumber(shown(cell)))
            }
            (_, Some(number), Some(DecimalMark::Comma))
            | (Some(number), ..)
            | (_, Some(number), _) => Ok(number),
        }
        .map_err(|fault| self.error(row, fault))
    }

    pub(super) fn is_numeric(&self, column: usize) -> bool {
        are_numbers(self.cells(column))
    }
}

/// A heading as it is compared when none matches exactly.
pub(super) fn folded(heading: &str) -> String {
    heading.trim().to_lowercase()
}

/// Whether any words among these cells are strays: at least half are numbers, by rows or by values.
fn are_numbers<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let (numbers, words): (Vec<_>, Vec<_>) =
        cells.filter(|cell| !is_missing(cell)).partition(|cell| is_number(cell));
    let distinct = |cells: Vec<&str>| cells.into_iter().collect::<HashSet<_>>().len();
    !numbers.is_empty() && (numbers.len() >= words.len() || distinct(numbers) > 2 * distinct(words))
}

fn filled(row: &Record) -> usize {
    row.cells().filter(|cell| !cell.is_empty()).count()
}

/// The first row that has the shape of those further down, and if possible an expected heading.
fn start(rows: &[Record], is_expected: impl Fn(&Record) -> bool) -> usize {
    let sample = &rows[..rows.len().min(SAMPLE_ROWS)];
    let typical = |measure: fn(&Record) -> usize| {
        let mut values: Vec<usize> = sample[sample.len() / 2..].iter().map(measure).collect();
        values.sort_unstable();
        values[values.len() / 2]
    };
    let (reach, len) = (typical(Record::reach), typical(Record::len));
    let fits = |row: &Record| row.len() >= reach && row.reach() <= len && 2 * filled(row) > reach;
    let named = sample.iter().position(|row| fits(row) && is_expected(row));
    named.or_else(|| sample.iter().position(fits)).unwrap_or(0)
}

/// Whether the first row is unlike the others: it has a word above numbers, or texts that never recur,
/// or counts the columns as pandas does.
fn is_header(rows: &[Record]) -> bool {
    let (top, below) = (&rows[0], &rows[1..]);
    let sample = |column: usize| below.iter().take(SAMPLE_ROWS).map(move |row| row.cell(column));
    let mut words =
        top.cells().enumerate().filter(|(_, cell)| !is_missing(cell) && !is_number(cell));
    let recurs = |(column, word): (usize, &str)| below.iter().any(|row| row.cell(column) == word);
    let counts =
        top.len() > 3 && top.cells().zip(0..).all(|(cell, number)| cell.parse() == Ok(number));
    match words.next() {
        None => counts,
        Some(_) if below.is_empty() => !top.cells().any(is_number),
        Some(first) => {
            let words: Vec<_> = std::iter::once(first).chain(words).collect();
            words.iter().any(|&(column, _)| are_numbers(sample(column)))
                || !words.into_iter().any(recurs)
        }
    }
}

/// The decimal mark, if the cells that allow only one agree on it.
fn evident_mark(rows: &[Record]) -> Option<DecimalMark> {
    if !rows.iter().flat_map(Record::cells).any(|cell| cell.contains(',')) {
        return None;
    }
    let mut marks =
        rows.iter().flat_map(Record::cells).filter_map(|cell| Readings::of(cell).mark());
    marks.next().filter(|&first| marks.all(|mark| mark == first))
}
