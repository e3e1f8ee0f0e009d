//! What one cell of a table says.

use std::collections::HashSet;

use crate::parse::finite;

const MISSING: [&str; 7] = ["", "NA", "N/A", "#N/A", "NaN", "null", "?"];
/// Beside the mark that is not the decimal one, these may stand between thousands.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// What stands before a number's fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DecimalMark {
    /// `1,234.5`
    Point,
    /// `1.234,5`
    Comma,
}

pub(super) fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// A cell as a finite number under each decimal mark. Only the likes of `1,234` differ under the two.
#[derive(Clone, Copy)]
pub(super) struct Readings {
    pub(super) point: Option<f64>,
    pub(super) comma: Option<f64>,
}

impl Readings {
    pub(super) fn of(cell: &str) -> Self {
        match finite(cell.as_bytes()) {
            point @ Some(_) if !cell.contains('.') => Self { point, comma: point },
            point => Self {
                point: point.or_else(|| spelled(cell, '.', ',')),
                comma: spelled(cell, ',', '.'),
            },
        }
    }

    pub(super) fn either(self) -> Option<f64> {
        self.point.or(self.comma)
    }

    /// The mark that this cell must have been written with.
    pub(super) fn mark(self) -> Option<DecimalMark> {
        match (self.point, self.comma) {
            (Some(_), None) => Some(DecimalMark::Point),
            (None, Some(_)) => Some(DecimalMark::Comma),
            _ => None,
        }
    }
}

pub(super) fn is_number(cell: &str) -> bool {
    Readings::of(cell).either().is_some()
}

/// Whether any words among these cells are strays: half of the cells are numbers, or two thirds of the values.
pub(super) fn are_numbers<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let (numbers, words): (Vec<_>, Vec<_>) =
        cells.filter(|cell| !is_missing(cell)).partition(|cell| is_number(cell));
    let distinct = |cells: Vec<&str>| cells.into_iter().collect::<HashSet<_>>().len();
    !numbers.is_empty() && (numbers.len() >= words.len() || distinct(numbers) > 2 * distinct(words))
}

/// A number with this decimal mark, whose whole part may be grouped in threes.
fn spelled(cell: &str, mark: char, spacer: char) -> Option<f64> {
    let digits = cell.strip_prefix(['-', '−', '+']).unwrap_or(cell);
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let is_spacer = |c: char| c == spacer || SPACERS.contains(&c);
    let mut groups = whole.split(is_spacer);
    let first = groups.next()?;
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && groups.all(|group| group.len() == 3);
    if first.len() < whole.len() && !is_grouped {
        return None;
    }
    let sign = if cell.starts_with(['-', '−']) { "-" } else { "+" };
    let point = if whole.len() < digits.len() { "." } else { "" };
    finite([sign, &whole.replace(is_spacer, ""), point, fraction].concat().as_bytes())
}
