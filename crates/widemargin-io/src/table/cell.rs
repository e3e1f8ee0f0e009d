//! What one cell of a table says.

use crate::libsvm::line::finite;

const USUAL_MARKERS: [&str; 6] = ["NA", "N/A", "#N/A", "NaN", "null", "?"];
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

/// The texts that stand for a missing cell, if not the usual ones.
#[derive(Clone, Copy)]
pub(crate) struct Markers<'a>(pub(crate) Option<&'a [String]>);

impl Markers<'_> {
    fn contain(self, cell: &str) -> bool {
        let is_cell = |marker: &str| marker.eq_ignore_ascii_case(cell);
        match self.0 {
            _ if cell.is_empty() => true,
            Some(markers) => markers.iter().any(|marker| is_cell(marker)),
            None => USUAL_MARKERS.into_iter().any(is_cell),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    Missing,
    Word,
    /// A number that is the same under either decimal mark.
    Unmarked,
    /// A number that can only have been written with this decimal mark.
    Marked(DecimalMark),
    /// As `1,234` is: a fraction if this is the decimal mark, and else a thousand times as much.
    Ambiguous(DecimalMark),
}

impl Kind {
    /// A cell's kind, and its number or else 0. An ambiguous one is taken as a fraction.
    #[inline]
    pub(crate) fn of(cell: &str, markers: Markers<'_>) -> (Self, f64) {
        number(cell).unwrap_or_else(|| {
            (if markers.contain(cell) { Self::Missing } else { Self::Word }, 0.0)
        })
    }

    pub(crate) fn is_number(self) -> bool {
        !matches!(self, Self::Missing | Self::Word)
    }

    pub(crate) fn has_mark(self) -> bool {
        matches!(self, Self::Marked(_) | Self::Ambiguous(_))
    }
}

pub(crate) fn is_number(cell: &str) -> bool {
    number(cell).is_some()
}

/// Whether any words in a column are strays: half of its cells are numbers, or two thirds of its values. Both
/// counts are of the numbers and of the words.
pub(crate) fn are_numbers<E>(
    [numbers, words]: [usize; 2],
    distinct: impl FnOnce() -> Result<[usize; 2], E>,
) -> Result<bool, E> {
    Ok(numbers > 0
        && (numbers >= words || distinct().map(|[numbers, words]| numbers > 2 * words)?))
}

#[inline]
fn number(cell: &str) -> Option<(Kind, f64)> {
    use DecimalMark::{Comma, Point};
    if let Some(value) = finite(cell.as_bytes()) {
        let kind = match cell.bytes().position(|byte| byte == b'.') {
            None => Kind::Unmarked,
            Some(at) if at + 4 == cell.len() && is_grouped(unsigned(cell), '.') => {
                Kind::Ambiguous(Point)
            }
            Some(_) => Kind::Marked(Point),
        };
        return Some((kind, value));
    }
    if !unsigned(cell).starts_with(|c: char| c.is_ascii_digit() || c == '.' || c == ',') {
        return None;
    }
    match (spelled(cell, '.', ','), spelled(cell, ',', '.')) {
        (Some(point), Some(comma)) if point == comma => Some((Kind::Unmarked, point)),
        (Some(_), Some(comma)) if cell.contains(',') => Some((Kind::Ambiguous(Comma), comma)),
        (Some(point), Some(_)) => Some((Kind::Ambiguous(Point), point)),
        (Some(point), None) => Some((Kind::Marked(Point), point)),
        (None, comma) => Some((Kind::Marked(Comma), comma?)),
    }
}

fn unsigned(cell: &str) -> &str {
    cell.strip_prefix(['-', '−', '+']).unwrap_or(cell)
}

/// Whether a whole number's digits are in threes.
fn is_grouped(whole: &str, spacer: char) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = whole.split(|c| c == spacer || SPACERS.contains(&c));
    groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3 && is_digits(group))
}

/// A number with this decimal mark, whose whole part may be grouped.
fn spelled(cell: &str, mark: char, spacer: char) -> Option<f64> {
    let digits = unsigned(cell);
    let (whole, fraction) = digits.split_once(mark).unwrap_or((digits, ""));
    let is_spacer = |c: char| c == spacer || SPACERS.contains(&c);
    if whole.contains(is_spacer) && !is_grouped(whole, spacer) {
        return None;
    }
    let mut plain = String::with_capacity(cell.len() + 1);
    plain.push(if cell.starts_with(['-', '−']) { '-' } else { '+' });
    plain.extend(whole.split(is_spacer));
    plain.extend([if whole.len() < digits.len() { "." } else { "" }, fraction]);
    finite(plain.as_bytes())
}
