//! What in a training table is probably not as it was meant.

use std::collections::{HashMap, HashSet};

use widemargin_core::memory::{self, OutOfMemory};

use crate::table::Note;
use crate::table::cell::Kind;
use crate::table::parse::cell_store::Cell;
use crate::table::parse::parsed_table::Sheet;

/// Fewer values, or rows, than this give no ground for doubt.
const FEW: usize = 10;
/// The most words of a column that are compared for their letter case.
const COMPARED: usize = 1 << 12;
const LABEL_HEADINGS: [&str; 9] =
    ["label", "class", "target", "y", "outcome", "species", "kind", "anomaly", "outlier"];

/// Whether a text column's `values` hardly repeat, or all start like numbers.
pub(crate) fn many_texts(sheet: &Sheet, column: usize, values: &[String]) -> Option<Note> {
    let starts_as_number = |value: &String| {
        value.trim_start_matches(['-', '$', '€', '£', ' ']).starts_with(char::is_numeric)
    };
    let is_odd = 3 * values.len() >= sheet.grid.rows() || values.iter().all(starts_as_number);
    (values.len() >= FEW && is_odd).then(|| Note::ManyTexts(sheet.outline.shown(column)))
}

/// `AA` and `Aa` may be a slip or two genotypes, so they stay apart, with a warning.
pub(crate) fn letter_case(sheet: &Sheet, column: usize) -> Option<Note> {
    let (mut seen, mut first_spelling) = (HashSet::new(), HashMap::new());
    let words = sheet.grid.column(column).filter(|cell| cell.kind() == Kind::Word);
    words.filter(|cell| seen.insert(cell.tag)).take(COMPARED).find_map(|cell| {
        let first = first_spelling.insert(sheet.grid.text(cell).to_lowercase(), cell)?;
        let values = [first, cell].map(|cell| sheet.shown(cell));
        Some(Note::LetterCase { column: sheet.outline.shown(column), values })
    })
}

/// A word among labels that are numbers, or one that occurs once among many rows.
pub(crate) fn odd_label(
    sheet: &Sheet,
    column: usize,
    is_numeric: bool,
) -> Result<Option<Note>, OutOfMemory> {
    let grid = &sheet.grid;
    if grid.tallies[column].words == 0 {
        return Ok(None);
    }
    let id = |cell: Cell| cell.id().unwrap_or(0) as usize;
    let mut counts = memory::filled(0_u8, grid.dictionary.texts.len() + 1)?;
    grid.column(column).for_each(|cell| counts[id(cell)] = counts[id(cell)].saturating_add(1));
    let has_many_rows = grid.rows() >= FEW * counts.iter().filter(|&&count| count > 0).count();
    let is_odd = |&(_, cell): &(usize, Cell)| {
        cell.kind() == Kind::Word && (is_numeric || has_many_rows && counts[id(cell)] == 1)
    };
    let odd = grid.column(column).enumerate().find(is_odd);
    Ok(odd.map(|(row, cell)| Note::OddLabel {
        label: sheet.shown(cell),
        line: sheet.places.line(row),
    }))
}

/// A numeric column of whole numbers that is called an id and hardly repeats, or that never repeats although
/// its range is so narrow that measurements would.
pub(crate) fn id(sheet: &Sheet, column: usize) -> Result<Option<Note>, OutOfMemory> {
    const YEARS: std::ops::Range<f64> = 1500.0..2200.0;
    let (grid, heading) = (&sheet.grid, sheet.outline.heading(column));
    let numbers = || grid.column(column).filter(|cell| !cell.is_missing()).map(|cell| cell.number);
    let stem = heading.strip_suffix("Id").or(heading.strip_suffix("ID"));
    let is_called_id =
        stem.is_some_and(|stem| stem.ends_with(char::is_lowercase)) || has_word(&heading, &["id"]);
    // Most columns are cleared by their first rows.
    let mut seen = HashSet::new();
    let starts_as_id = numbers()
        .take(FEW * FEW)
        .all(|x| x.fract() == 0.0 && (is_called_id || seen.insert(x.to_bits())));
    if grid.rows() < FEW || !starts_as_id || numbers().any(|x| x.fract() != 0.0) {
        return Ok(None);
    }
    let (rows, distinct) = (grid.rows() as f64, grid.distinct(column)?[0] as f64);
    let [least, most] = [f64::min, f64::max].map(|pick| numbers().reduce(pick).unwrap_or(0.0));
    // n draws from r values are all different with a probability of about exp(−n² / 2r).
    let is_narrow = most - least < rows.max(rows * rows / 20.0);
    let are_years = YEARS.contains(&least) && YEARS.contains(&most);
    // A short table may step through ages or temperatures.
    let are_steps = least > 1.0 && most < 200.0 && rows < 100.0;
    let is_id = if is_called_id {
        2.0 * distinct > rows
    } else {
        distinct == rows && is_narrow && !are_years && !are_steps
    };
    Ok(is_id.then(|| Note::Id(sheet.outline.shown(column))))
}

/// For a text column of a table that is read without labels: whether it is where they would be, or is so called.
pub(crate) fn label_as_feature(sheet: &Sheet, column: usize, is_last: bool) -> Option<Note> {
    (is_last || has_word(&sheet.outline.heading(column), &LABEL_HEADINGS))
        .then(|| Note::LabelAsFeature(sheet.outline.shown(column)))
}

fn has_word(heading: &str, words: &[&str]) -> bool {
    let is_among = |part: &str| words.iter().any(|word| word.eq_ignore_ascii_case(part));
    heading.split([' ', '_', '.', '-']).any(is_among)
}
