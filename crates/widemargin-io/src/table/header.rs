//! Where a table starts, and whether its first row is a header.

use std::collections::HashSet;

use super::cell::{Readings, are_numbers, is_missing, is_number};
use super::records::Record;

/// The rows that the table's shape is told from.
const SAMPLE_ROWS: usize = 200;
/// The most rows of a title that have the table's own shape.
const LONGEST_TITLE: usize = 10;

/// A heading as it is compared when none matches exactly.
pub(super) fn folded(heading: &str) -> String {
    heading.trim().to_lowercase()
}

/// Headings that a file should have.
pub(super) struct Expected {
    words: HashSet<String>,
    /// Data may well have one of these, so they count only together.
    numbers: HashSet<String>,
}

impl Expected {
    /// A number that the caller has `named` is a position.
    pub(super) fn new<'a>(
        named: impl Iterator<Item = &'a str>,
        learnt: impl Iterator<Item = &'a str>,
    ) -> Self {
        let all = named.filter(|name| !is_number(name)).chain(learnt).map(folded);
        let (numbers, words) = all.partition(|heading| is_number(heading));
        Self { words, numbers }
    }

    pub(super) fn is_in(&self, row: &Record) -> bool {
        let cells: HashSet<String> = row.cells().map(folded).collect();
        !self.words.is_disjoint(&cells) || self.numbers.len() > 1 && self.numbers.is_subset(&cells)
    }
}

/// The first row that has the shape of those further down, unless a better header follows it.
pub(super) fn start(rows: &[Record], expected: &Expected) -> usize {
    let sample = &rows[..rows.len().min(SAMPLE_ROWS)];
    let typical = |measure: fn(&Record) -> usize| {
        let mut values: Vec<usize> = sample[sample.len() / 2..].iter().map(measure).collect();
        values.sort_unstable();
        values[values.len() / 2]
    };
    let (reach, len) = (typical(Record::reach), typical(Record::len));
    let fits = |row: &Record| row.len() >= reach && row.reach() <= len && 2 * row.filled() > reach;
    if let Some(named) = sample.iter().position(|row| fits(row) && expected.is_in(row)) {
        return named;
    }

    let first = sample.iter().position(fits).unwrap_or(0);
    let has_gap = |row: &Record| (1..reach).any(|column| row.cell(column).is_empty());
    let is_title =
        |row: &Record| has_gap(row) || row.reach() != reach || !row.cells().any(is_number);
    let is_better = |&k: &usize| {
        let top = Top::of(&rows[k..]);
        let is_all_new = top.words.len() == reach && !top.has_recurring_word();
        fits(&rows[k]) && is_all_new && (top.has_word_above_numbers() || has_gap(&rows[first]))
    };
    let later = (first + 1..sample.len() - 1).take(LONGEST_TITLE);
    later.take_while(|&k| is_title(&rows[k - 1])).find(is_better).unwrap_or(first)
}

/// Whether the first row is unlike the others. In doubt it is data, so that no row is lost.
pub(super) fn is_header(rows: &[Record]) -> bool {
    let top = Top::of(rows);
    let counts_columns =
        top.row.len() > 3 && top.row.cells().zip(0..).all(|(cell, k)| cell.parse() == Ok(k));
    let is_new = !top.words.is_empty() && !top.has_recurring_word();
    counts_columns || top.has_word_above_numbers() || is_new && top.has_only_outlying_numbers()
}

/// A row, beside those below it.
struct Top<'a> {
    row: &'a Record,
    below: &'a [Record],
    words: Vec<(usize, &'a str)>,
}

impl<'a> Top<'a> {
    fn of(rows: &'a [Record]) -> Self {
        let words =
            rows[0].cells().enumerate().filter(|(_, cell)| !is_missing(cell) && !is_number(cell));
        Self { row: &rows[0], below: &rows[1..], words: words.collect() }
    }

    fn sample(&self, column: usize) -> impl Iterator<Item = &'a str> {
        self.below.iter().take(SAMPLE_ROWS).map(move |row| row.cell(column))
    }

    fn has_word_above_numbers(&self) -> bool {
        self.words.iter().any(|&(column, _)| are_numbers(self.sample(column)))
    }

    fn has_recurring_word(&self) -> bool {
        self.words
            .iter()
            .any(|&(column, word)| self.below.iter().any(|row| row.cell(column) == word))
    }

    /// As wavelengths or years are, above their measurements.
    fn has_only_outlying_numbers(&self) -> bool {
        let number = |cell: &str| Readings::of(cell).either();
        let is_outlying = |(column, own): (usize, f64)| {
            let below: Vec<f64> = self.sample(column).filter_map(number).collect();
            let [least, most] =
                [f64::min, f64::max].map(|pick| below.iter().copied().reduce(pick).unwrap_or(own));
            below.len() >= 5 && (own - least.midpoint(most)).abs() > 2.0 * (most - least)
        };
        self.row
            .cells()
            .enumerate()
            .filter_map(|(column, cell)| Some((column, number(cell)?)))
            .all(is_outlying)
    }
}
