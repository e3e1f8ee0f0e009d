//! Warns about columns of a training table that are probably not what the user meant.

use std::collections::{HashMap, HashSet};

use widemargin_core::memory::{self, OutOfMemory};

use crate::error::ReadResult;
use crate::table::cell::CellKind;
use crate::table::parse::{ParsedTable, StoredCell};
use crate::{Column, Note};

/// Fewer values or rows than this are too little evidence for a warning.
const MIN_EVIDENCE: usize = 10;
const LABEL_HEADINGS: [&str; 9] =
    ["label", "class", "target", "y", "outcome", "species", "kind", "anomaly", "outlier"];

/// Returns the notes about the features, whose learnt `columns` these are, and about the labels.
pub(super) fn review_columns(table: &ParsedTable, columns: &[Column]) -> ReadResult<Vec<Note>> {
    let (roles, rows, mut notes) = (&table.roles, table.cells.rows(), Vec::new());
    // If there is only one feature, the user must have meant it.
    let may_be_unintended = table.options.is_training() && columns.len() > 1;
    for (&j, column) in roles.features.iter().zip(columns) {
        let name = || table.headings.excerpt(j);
        let Some(values) = column.values() else {
            notes.extend((may_be_unintended && looks_like_id(table, j)?).then(|| Note::Id(name())));
            continue;
        };
        notes.push(Note::Text { column: name(), values: values.len() });
        notes.extend(looks_like_free_text(values, rows).then(|| Note::ManyTexts(name())));
        notes.extend(mixed_letter_case(table, j));
        let may_be_label =
            may_be_unintended && roles.label.is_none() && !roles.forced_text.contains(&j);
        let is_last = roles.features.last() == Some(&j);
        if may_be_label && (is_last || has_word(column.name(), &LABEL_HEADINGS)) {
            notes.push(Note::LabelAsFeature(name()));
        }
    }
    if let Some(label) = roles.kept_label {
        notes.extend(mixed_letter_case(table, label).or(odd_label(table, label)?));
    }
    Ok(notes)
}

/// Whether a text column's values hardly repeat, or all start like numbers.
fn looks_like_free_text(values: &[String], rows: usize) -> bool {
    let starts_as_number = |value: &String| {
        value.trim_start_matches(['-', '$', '€', '£', ' ']).starts_with(char::is_numeric)
    };
    values.len() >= MIN_EVIDENCE
        && (3 * values.len() >= rows || values.iter().all(starts_as_number))
}

/// `AA` and `Aa` may be a typing mistake or two genotypes, so they stay distinct but get a warning.
fn mixed_letter_case(table: &ParsedTable, column: usize) -> Option<Note> {
    const MAX_WORDS_COMPARED: usize = 1 << 12;
    let (mut seen, mut by_lower_case) = (HashSet::new(), HashMap::new());
    let words = table.cells.column(column).filter(|cell| cell.kind() == CellKind::Word);
    words.filter(|cell| seen.insert(cell.tag)).take(MAX_WORDS_COMPARED).find_map(|cell| {
        let earlier = by_lower_case.insert(table.cells.text(cell).to_lowercase(), cell)?;
        let values = [earlier, cell].map(|cell| table.cells.excerpt(cell));
        Some(Note::LetterCase { column: table.headings.excerpt(column), values })
    })
}

/// Finds a word among numeric labels, or a word that occurs only once although the classes have many rows.
fn odd_label(table: &ParsedTable, column: usize) -> Result<Option<Note>, OutOfMemory> {
    let (cells, summary) = (&table.cells, &table.cells.columns[column]);
    if summary.words == 0 {
        return Ok(None);
    }
    let id = |cell: StoredCell| cell.text_id().unwrap_or(0) as usize;
    let mut counts = memory::filled(0_u8, cells.dictionary.texts.len() + 1)?;
    cells.column(column).for_each(|cell| counts[id(cell)] = counts[id(cell)].saturating_add(1));
    let has_many_rows = cells.rows() >= MIN_EVIDENCE * counts.iter().filter(|&&n| n > 0).count();
    let odd = cells.column(column).enumerate().find(|&(_, cell)| {
        cell.kind() == CellKind::Word
            && (summary.is_numeric || has_many_rows && counts[id(cell)] == 1)
    });
    let odd = odd.map(|(row, cell)| (cells.excerpt(cell), table.row_map.line(row)));
    Ok(odd.map(|(label, line)| Note::OddLabel { label, line }))
}

/// Whether a column of whole numbers is called an id and hardly repeats, or never repeats although its range is so
/// narrow that measurements would.
fn looks_like_id(table: &ParsedTable, column: usize) -> Result<bool, OutOfMemory> {
    const YEARS: std::ops::Range<f64> = 1500.0..2200.0;
    const QUICK_CHECK_ROWS: usize = 100;
    let (cells, heading) = (&table.cells, table.headings.name(column));
    let numbers = || cells.column(column).filter(|cell| !cell.is_missing()).map(|cell| cell.number);
    let stem = heading.strip_suffix("Id").or(heading.strip_suffix("ID"));
    let is_called_id =
        stem.is_some_and(|stem| stem.ends_with(char::is_lowercase)) || has_word(&heading, &["id"]);
    // The first rows rule out most columns, which saves sorting them.
    let mut seen = HashSet::new();
    let starts_as_id =
        is_called_id || numbers().take(QUICK_CHECK_ROWS).all(|x| seen.insert(x.to_bits()));
    if cells.rows() < MIN_EVIDENCE || !starts_as_id || numbers().any(|x| x.fract() != 0.0) {
        return Ok(false);
    }
    let (rows, distinct) = (cells.rows() as f64, cells.count_distinct(column)?[0] as f64);
    if is_called_id {
        return Ok(2.0 * distinct > rows);
    }
    let [min, max] = [f64::min, f64::max].map(|pick| numbers().reduce(pick).unwrap_or(0.0));
    // n draws from r values are all different with a probability of about exp(−n² / 2r).
    let is_narrow = max - min < rows.max(rows * rows / 20.0);
    let are_years = YEARS.contains(&min) && YEARS.contains(&max);
    // A short table may step through ages or temperatures.
    let are_steps = min > 1.0 && max < 200.0 && rows < 100.0;
    Ok(distinct == rows && is_narrow && !are_years && !are_steps)
}

fn has_word(heading: &str, words: &[&str]) -> bool {
    let is_listed = |part: &str| words.iter().any(|word| word.eq_ignore_ascii_case(part));
    heading.split([' ', '_', '.', '-']).any(is_listed)
}
