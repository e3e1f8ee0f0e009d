//! Classifies one cell as missing, a number or a word. A word is any other text, even one with spaces in it.

use widemargin_core::is_missing;
use widemargin_core::memory::OutOfMemory;

use crate::number::parse_finite;

/// These may separate thousands, as may whichever of the point and the comma is not the decimal mark.
const THOUSANDS_SEPARATORS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// The character before a number's fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum CellKind {
    Missing,
    Word,
    /// A number that is the same under either decimal mark, such as `12`.
    Unmarked,
    /// A number that can only have been written with a decimal point, such as `1.5`.
    Point,
    Comma,
    /// A number such as `1.234`: a fraction if the point is the decimal mark, and otherwise 1234.
    AmbiguousPoint,
    AmbiguousComma,
}

use CellKind::{AmbiguousComma, AmbiguousPoint, Comma, Missing, Point, Unmarked, Word};

impl CellKind {
    /// Every kind, at the index of its discriminant.
    pub(super) const ALL: [Self; 7] =
        [Missing, Word, Unmarked, Point, Comma, AmbiguousPoint, AmbiguousComma];

    pub(super) fn is_number(self) -> bool {
        !matches!(self, Missing | Word)
    }

    pub(super) fn has_decimal_mark(self) -> bool {
        !matches!(self, Missing | Word | Unmarked)
    }
}

/// Returns the cell's kind, and its value if it is a number or else 0.
#[inline]
pub(super) fn classify(cell: &str, missing_markers: &[&str]) -> (CellKind, f64) {
    let non_number = || (if is_missing(cell, missing_markers) { Missing } else { Word }, 0.0);
    parse_number(cell).unwrap_or_else(non_number)
}

pub(super) fn is_number(cell: &str) -> bool {
    parse_number(cell).is_some()
}

pub(super) fn is_fraction(cell: &str) -> bool {
    parse_number(cell).is_some_and(|(kind, _)| kind.has_decimal_mark())
}

/// Whether a column is numeric, so that any words in it are errors: at least half of its cells are numbers, or more
/// than two thirds of its distinct values. Counting those is costly, so it is done only if needed.
pub(super) fn is_numeric_column(
    [numbers, words]: [usize; 2],
    count_distinct: impl FnOnce() -> Result<[usize; 2], OutOfMemory>,
) -> Result<bool, OutOfMemory> {
    Ok(numbers > 0
        && (numbers >= words || count_distinct().map(|[numbers, words]| numbers > 2 * words)?))
}

/// Parses a number with either decimal mark. The value of an ambiguous one is that of the fraction.
#[inline]
pub(super) fn parse_number(cell: &str) -> Option<(CellKind, f64)> {
    if let Some(value) = parse_finite(cell.as_bytes()) {
        let kind = match cell.bytes().position(|byte| byte == b'.') {
            None => Unmarked,
            Some(at) if at + 4 == cell.len() && is_grouped(unsigned(cell), '.') => AmbiguousPoint,
            Some(_) => Point,
        };
        return Some((kind, value));
    }
    if !unsigned(cell).starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == ',') {
        return None;
    }
    match (parse_localized(cell, '.', ','), parse_localized(cell, ',', '.')) {
        (Some(point), Some(comma)) if point == comma => Some((Unmarked, point)),
        (Some(_), Some(comma)) if cell.contains(',') => Some((AmbiguousComma, comma)),
        (Some(point), Some(_)) => Some((AmbiguousPoint, point)),
        (Some(point), None) => Some((Point, point)),
        (None, comma) => Some((Comma, comma?)),
    }
}

fn unsigned(cell: &str) -> &str {
    cell.strip_prefix(['-', '−', '+']).unwrap_or(cell)
}

/// Whether the digits of a whole number are in groups of three, as in `12,345,678`.
fn is_grouped(whole: &str, separator: char) -> bool {
    let mut groups = whole.split(|c| c == separator || THOUSANDS_SEPARATORS.contains(&c));
    groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Parses a number that has this decimal mark, and may have this or another separator between its thousands.
fn parse_localized(cell: &str, decimal_mark: char, separator: char) -> Option<f64> {
    let digits = unsigned(cell);
    let (whole, fraction) = digits.split_once(decimal_mark).unwrap_or((digits, ""));
    let is_separator = |c: char| c == separator || THOUSANDS_SEPARATORS.contains(&c);
    if whole.contains(is_separator) && !is_grouped(whole, separator) {
        return None;
    }
    let mut plain = String::with_capacity(cell.len() + 1);
    plain.push(if cell.starts_with(['-', '−']) { '-' } else { '+' });
    plain.extend(whole.split(is_separator));
    plain.extend([if whole.len() < digits.len() { "." } else { "" }, fraction]);
    parse_finite(plain.as_bytes())
}
