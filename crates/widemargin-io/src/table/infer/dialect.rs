//! Which dialect a table is in: the one that splits its first rows most evenly.
//!
//! General sniffers are tuned to narrow tables of text. They take decimal commas for delimiters, and stray on rows of a
//! hundred numbers, which are ordinary here.

use crate::Column;
use crate::table::TableReader;
use crate::table::cell::{DecimalMark, is_number};
use crate::table::infer::header::{Expected, SAMPLE_ROWS, typical};
use crate::table::split::records::{Dialect, Record, Records};
use crate::table::split::text::replace_tabs;

/// In the order that settles a tie.
const DELIMITERS: [u8; 4] = *b"\t;,|";

pub(crate) fn of(sample: &[u8], asked: &TableReader, expected: &Expected) -> Dialect {
    let columns = asked.schema.as_ref().map_or(&[][..], |schema| schema.columns());
    let plain = |delimiter| Dialect {
        delimiter,
        is_aligned: false,
        quote: b'"',
        strips_single_quotes: delimiter != b'\'' && !columns.iter().any(has_single_quotes),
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
    // If all of a model's columns are there, spaces are within its texts, unless headings show otherwise.
    let is_complete = best.width >= columns.len()
        && best.is_even_from(0)
        && columns.iter().any(|it| it.values().is_some());
    let may_be_lone = asked.ignores_labels && columns.len().max(asked.width.unwrap_or(0)) < 2;
    let is_better = |other: &Split| {
        other.beats(&best, may_be_lone)
            && (other.has_headings || !other.dialect.is_aligned || !is_complete)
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
    filled: usize,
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
            filled: row.filled(),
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

    fn is_even_from(&self, first: usize) -> bool {
        self.rows.iter().skip(first).all(|row| row.cells == self.width)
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
            share(sum(&|row| row.unsplit), sum(&|row| row.filled)),
        )
    }

    /// Whether a rarer dialect reads the sample plainly better than the `usual` one. `may_be_lone` says that a single
    /// column would do.
    fn beats(&self, usual: &Self, may_be_lone: bool) -> bool {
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
            // `1 234` may be one number, and `New York` one text.
            return if most(usual, &|row| row.numbers > 0) {
                self.is_even_from(0) && (self.width > 2 || !may_be_lone)
            } else {
                self.width > 2 && self.is_even_from(1) || most(self, &|row| row.numbers > 0)
            };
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
