//! Finds where a table starts below any title, and whether its first row is a header.

use std::collections::HashSet;

use widemargin_core::is_missing;

use super::Hints;
use crate::table::cell::{is_fraction, is_number, is_numeric_column, parse_number};
use crate::table::split::Record;

/// The table's shape is inferred from this many rows.
pub(super) const SAMPLE_ROWS: usize = 200;
/// At most this many rows that have the table's own shape can be a title.
const MAX_TITLE_ROWS: usize = 10;
/// A row of data may match this many numeric headings by chance.
const CHANCE_MATCHES: usize = 3;

/// The median of `measure` over the second half of the sample, which a title does not reach. It is 0 without rows.
pub(super) fn typical(rows: &[Record], measure: fn(&Record) -> usize) -> usize {
    let sample = &rows[..rows.len().min(SAMPLE_ROWS)];
    let mut values: Vec<usize> = sample[sample.len() / 2..].iter().map(measure).collect();
    values.sort_unstable();
    values.get(values.len() / 2).copied().unwrap_or(0)
}

/// Repairs a header whose width is off by one cell. NumPy's is too long, because it starts with `#`. R's is too
/// short, because it has no heading for the row names. Returns the header's line if it was too short.
pub(super) fn repair_header_width(rows: &mut [Record], hints: &Hints) -> Option<usize> {
    let width = typical(rows, Record::trimmed_len);
    let first = rows.iter().position(|row| row.len() >= width && row.cell(0) != "#")?;
    let ([.., above], body) = rows.split_at_mut(first) else { return None };
    if above.cell(0) == "#" && above.trimmed_len() == width + 1 {
        above.remove_first_cell();
        return None;
    }
    // A single cell is more likely to be a title, unless it is a known heading.
    let is_short = [above.len(), above.filled_cells()] == [width - 1; 2]
        && (above.len() > 1 || hints.has_known_headings(above, CHANCE_MATCHES))
        && !above.cell(0).starts_with('#')
        && !above.unquoted_cells().any(is_number);
    (is_short && start_with_row_names(body) && !starts_with_header(body, hints)).then(|| {
        above.prepend_empty_cell();
        above.line
    })
}

/// Whether the rows' first cells all differ, and at most half are fractions. One unquoted number is no evidence.
fn start_with_row_names(rows: &[Record]) -> bool {
    let names: Vec<&str> = rows.iter().map(|row| row.cell(0)).collect();
    !matches!(rows, [row] if is_number(row.cell(0)) && !row.is_quoted(0))
        && 2 * names.iter().filter(|name| is_fraction(name)).count() <= rows.len()
        && count_distinct(&names) == rows.len()
}

/// The index of the table's first row: the one with known headings, or else the first that has the shape of the
/// rows further down, unless a more convincing header follows it.
pub(super) fn table_start(rows: &[Record], hints: &Hints) -> usize {
    let sample = &rows[..rows.len().min(SAMPLE_ROWS)];
    let (width, padded_width) = (typical(rows, Record::trimmed_len), typical(rows, Record::len));
    let has_width = |row: &Record| row.len() >= width && row.trimmed_len() <= padded_width;
    let fits = |row: &Record| has_width(row) && 2 * row.filled_cells() > width;
    // A header of two columns is only half filled if the first column holds the row names.
    let is_known_header = |row: &Record| {
        (fits(row) || has_width(row) && [row.trimmed_len(), width] == [2; 2])
            && hints.has_known_headings(row, CHANCE_MATCHES)
    };
    if let Some(header) = sample.iter().position(is_known_header) {
        return header;
    }

    let first = sample.iter().position(fits).unwrap_or(0);
    let has_gap = |row: &Record| (1..width).any(|column| row.cell(column).is_empty());
    let may_be_title =
        |row: &Record| has_gap(row) || row.trimmed_len() != width || !row.cells().any(is_number);
    let is_better_header = |&k: &usize| {
        let header = HeaderCandidate::new(&rows[k..], hints);
        fits(&rows[k])
            && header.words.len() == width
            && !header.has_recurring_word()
            && (header.has_word_above_numbers() || has_gap(&rows[first]))
    };
    let later = (first + 1..sample.len() - 1).take(MAX_TITLE_ROWS);
    later.take_while(|&k| may_be_title(&rows[k - 1])).find(is_better_header).unwrap_or(first)
}

/// Whether the first row is unlike the others. An unclear case counts as data, so that no row is lost.
pub(super) fn starts_with_header(rows: &[Record], hints: &Hints) -> bool {
    let header = HeaderCandidate::new(rows, hints);
    let has_no_data_word = !header.has_recurring_word()
        && !header.words.iter().any(|(_, word)| hints.text_values.contains(word));
    // A header is likely in the first row, so two numeric headings are evidence enough.
    hints.has_known_headings(header.row, 1)
        || header.has_word_above_numbers()
        || has_no_data_word && !header.words.is_empty() && header.has_only_outlying_numbers()
        || has_no_data_word && header.numbers_the_columns()
}

/// A row that may be a header, and the rows below it.
struct HeaderCandidate<'a> {
    row: &'a Record,
    below: &'a [Record],
    hints: &'a Hints<'a>,
    /// The row's cells that are neither numbers nor missing, with their columns.
    words: Vec<(usize, &'a str)>,
}

impl<'a> HeaderCandidate<'a> {
    fn new(rows: &'a [Record], hints: &'a Hints) -> Self {
        let is_word = |cell| !is_number(cell) && !is_missing(cell, &hints.missing_markers);
        let words = rows[0].cells().enumerate().filter(|&(_, cell)| is_word(cell)).collect();
        Self { row: &rows[0], below: &rows[1..], hints, words }
    }

    /// A sample of the column's cells below the row, without the missing ones.
    fn cells_below(&self, column: usize) -> impl Iterator<Item = &'a str> {
        let cells = self.below.iter().take(SAMPLE_ROWS).map(move |row| row.cell(column));
        cells.filter(|cell| !is_missing(cell, &self.hints.missing_markers))
    }

    fn has_word_above_numbers(&self) -> bool {
        self.words.iter().any(|&(column, _)| {
            let (numbers, words): (Vec<_>, Vec<_>) =
                self.cells_below(column).partition(|cell| is_number(cell));
            let distinct = || Ok([count_distinct(&numbers), count_distinct(&words)]);
            is_numeric_column([numbers.len(), words.len()], distinct) == Ok(true)
        })
    }

    fn has_recurring_word(&self) -> bool {
        self.words.iter().any(|&(j, word)| self.below.iter().any(|row| row.cell(j) == word))
    }

    /// Whether each of the row's numbers lies far outside its column's range, as a year does above measurements.
    fn has_only_outlying_numbers(&self) -> bool {
        self.row.cells().enumerate().all(|(column, cell)| {
            let Some((_, number)) = parse_number(cell) else { return true };
            let below = self.cells_below(column).filter_map(parse_number).map(|(_, x)| x);
            let below: Vec<f64> = below.collect();
            let [min, max] =
                [f64::min, f64::max].map(|pick| below.iter().copied().reduce(pick).unwrap_or(0.0));
            below.len() >= 5 && (number - min.midpoint(max)).abs() > 2.0 * (max - min)
        })
    }

    /// Whether the row's numbers are 0, 1, 2 and so on, as pandas heads the columns of an array. Data can count by
    /// chance, so a short run needs support from the rows below.
    fn numbers_the_columns(&self) -> bool {
        let Self { row, below, hints, words } = self;
        let numbered = Vec::from_iter((0..row.len()).filter(|&j| is_number(row.cell(j))));
        let run_from_zero = |columns: &[usize]| {
            columns.iter().zip(0..).take_while(|&(&j, k)| row.cell(j).parse() == Ok(k)).count()
        };
        let run = run_from_zero(&numbered);
        let (is_long, fills_row) = (run > CHANCE_MATCHES, run == row.len());
        if is_long && fills_row {
            return true;
        }
        // A schema without numeric headings has no use for them, and `0,1` is as often a data point as a header.
        let schema_has_only_words =
            !hints.options.schema_columns().is_empty() && hints.numeric_headings().count() == 0;
        if run == 0 || schema_has_only_words || fills_row && run == 2 {
            return false;
        }
        let has_only_fractions =
            |&&j: &&usize| self.cells_below(j).count() > 0 && self.cells_below(j).all(is_fraction);
        let is_above_fractions = numbered.iter().filter(has_only_fractions).nth(1).is_some();
        if run < numbered.len() {
            // Two arrays that were joined side by side each count from 0.
            let restarts = run + run_from_zero(&numbered[run..]) == numbered.len();
            return restarts && is_long && is_above_fractions;
        }
        let is_above_classes = |column: usize| {
            let cells: Vec<&str> = self.cells_below(column).collect();
            cells.len() > 2 * count_distinct(&cells)
        };
        let last = row.len() - 1;
        let last_is_unique = || below.iter().all(|other| other.cell(last) != row.cell(last));
        let has_index_column = row.cell(0).is_empty() && below.len() > 1;
        is_above_fractions
            || fills_row && is_above_classes(last) && last_is_unique()
            || has_index_column && (is_long || start_with_row_names(below))
            || !words.is_empty() && (is_long || words.iter().all(|&(j, _)| is_above_classes(j)))
    }
}

fn count_distinct(cells: &[&str]) -> usize {
    cells.iter().collect::<HashSet<_>>().len()
}
