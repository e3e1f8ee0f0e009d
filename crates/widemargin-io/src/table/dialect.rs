//! Which dialect a table is in: the one that splits its first rows most evenly.
//!
//! General sniffers are tuned to narrow tables of text. They take decimal commas for delimiters, and stray on rows of a
//! hundred numbers, which are ordinary here.

use super::TableReader;
use super::cell::{DecimalMark, is_number};
use super::header::{Expected, typical};
use super::records::{Dialect, Record, Records};
use super::text::replace_tabs;
use crate::Column;

/// The bytes that a dialect is told from.
pub(super) const SAMPLE: usize = 1 << 19;
const SAMPLE_ROWS: usize = 200;
/// In the order that settles a tie.
const DELIMITERS: [u8; 4] = *b"\t;,|";

pub(super) fn of(sample: &[u8], asked: &TableReader, expected: &Expected) -> Dialect {
    let columns = asked.schema.as_ref().map_or(&[][..], |schema| schema.columns());
    let plain = |delimiter| Dialect {
        delimiter,
        is_aligned: false,
        quote: b'"',
        strips_single_quotes: !columns.iter().any(has_single_quotes),
    };
    let split = |dialect| Split::new(sample, dialect, expected);
    let has_decimal_commas = asked.mark == Some(DecimalMark::Comma) && !sample.contains(&b'"');

    let delimiters = DELIMITERS.into_iter().filter(|&it| it != b',' || !has_decimal_commas);
    let sniff = || delimiters.map(|it| split(plain(it))).min_by_key(Split::rank);
    let best = asked.delimiter.map(|it| split(plain(it))).or_else(sniff);
    let best = best.expect("only one of the delimiters is ever left out");

    let aligned = Some(Dialect { is_aligned: true, ..plain(b' ') })
        .filter(|_| asked.delimiter.is_none_or(|delimiter| delimiter == b' '));
    let single_quoted = (best.dialect.strips_single_quotes && sample.contains(&b'\''))
        .then_some(Dialect { quote: b'\'', ..best.dialect });
    // The spaces in a model's only text column are within its cells, unless headings show otherwise.
    let is_one_text = matches!(columns, [only] if only.values().is_some());
    let is_better = |other: &Split| {
        other.beats(&best) && (other.has_headings || !other.dialect.is_aligned || !is_one_text)
    };
    match single_quoted.into_iter().chain(aligned).map(split).find(is_better) {
        Some(other) => other.dialect,
        None if best.width > 1 || asked.delimiter.is_some() => best.dialect,
        // A single column has no delimiter to find, and its decimal commas must not pass for one.
        None if best.has_headings || has_decimal_commas => plain(b';'),
        None => plain(b','),
    }
}

/// A model that has learnt `'a'` with its quotes needs later files read that way.
fn has_single_quotes(column: &Column) -> bool {
    let values = column.values().unwrap_or_default().iter().map(String::as_str);
    values
        .chain([column.name()])
        .any(|text| text.len() > 1 && text.starts_with('\'') && text.ends_with('\''))
}

/// The sample, as one dialect reads it.
struct Split {
    dialect: Dialect,
    rows: Vec<Shape>,
    width: usize,
    /// Whether a row has all of the schema's headings.
    has_headings: bool,
}

struct Shape {
    line: usize,
    cells: usize,
    numbers: usize,
    /// The cells that look as if another dialect would have split them or unquoted them.
    unsplit: usize,
}

impl Shape {
    fn of(row: &Record) -> Self {
        let is_unsplit = |cell: &&str| {
            cell.ends_with([',', '\''])
                || cell.contains("  ") && cell.split_ascii_whitespace().all(is_number)
                || cell.bytes().any(|byte| byte == b'"' || DELIMITERS.contains(&byte))
                    && !is_number(cell)
        };
        Self {
            line: row.line,
            cells: row.len(),
            numbers: row.cells().filter(|cell| is_number(cell)).count(),
            unsplit: row.unquoted_cells().filter(is_unsplit).count(),
        }
    }

    fn misfit(&self, width: usize) -> usize {
        2 * usize::from(self.cells != width) + usize::from(self.unsplit > 0)
    }
}

impl Split {
    fn new(sample: &[u8], dialect: Dialect, expected: &Expected) -> Self {
        let (mut sample, mut rows) = (sample.to_vec(), Vec::new());
        if dialect.is_aligned {
            replace_tabs(&mut sample);
        }
        // The rows before a fault are evidence enough, and the reader proper will name it.
        let _ =
            Records::new(&sample[..], dialect, 0).read_some((SAMPLE_ROWS, usize::MAX), &mut rows);
        Self {
            dialect,
            width: typical(&rows, Record::len),
            has_headings: rows.iter().any(|row| expected.has_all_learnt(row)),
            rows: rows.iter().map(Shape::of).collect(),
        }
    }

    /// The lower, the better.
    fn rank(&self) -> impl Ord + use<> {
        let sum = |count: &dyn Fn(&Shape) -> usize| self.rows.iter().map(count).sum::<usize>();
        let share = |part: usize, whole: usize| (part as u64 * 1_000_000) / whole.max(1) as u64;
        // A title fits no dialect, or the wrong one by chance.
        let table =
            &self.rows[self.rows.iter().take_while(|row| row.cells != self.width).count()..];
        (
            !self.has_headings,
            !self.has_headings && self.width < 2,
            share(table.iter().map(|row| row.misfit(self.width)).sum(), table.len()),
            // Text has commas far more often than tabs.
            self.dialect.delimiter != b'\t',
            share(sum(&|row| row.unsplit), sum(&|row| row.cells)),
        )
    }

    /// Whether a rarer dialect reads the sample plainly better than the `usual` one.
    fn beats(&self, usual: &Self) -> bool {
        if self.has_headings != usual.has_headings {
            return self.has_headings;
        }
        if self.width < 2 || self.rows.len() != usual.rows.len() {
            return false;
        }
        if usual.width < 2 {
            let most = |split: &Self, test: &dyn Fn(&Shape) -> bool| {
                2 * split.rows.iter().filter(|row| test(row)).count() >= split.rows.len()
            };
            // `1 234` is one number, and `New York` one text.
            let is_even = self.rows[1..].iter().all(|row| row.cells == self.width);
            return !most(usual, &|row| row.numbers > 0)
                && (self.width > 2 && is_even || most(self, &|row| row.numbers > 0));
        }
        let top = usual.rows.iter().find(|row| row.cells == usual.width).map_or(0, |row| row.line);
        // A title may have as many words as the table has columns.
        let first = if self.dialect.is_aligned { top } else { 0 };
        let misfit = |split: &Self| -> usize {
            split
                .rows
                .iter()
                .filter(|row| row.line >= first)
                .map(|row| row.misfit(split.width))
                .sum()
        };
        self.rows.iter().all(|row| row.line <= top || row.cells == self.width)
            && misfit(self) < misfit(usual)
    }
}
