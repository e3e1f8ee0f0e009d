//! Infers the dialect by trying several on the first rows, and choosing the one that splits them most evenly.
//!
//! General-purpose CSV sniffers are tuned to narrow tables of text. They mistake decimal commas for delimiters, and
//! fail on rows of a hundred numbers, which are ordinary here.

use super::Hints;
use super::header::{SAMPLE_ROWS, typical};
use crate::table::cell::is_number;
use crate::table::split::{DecodedText, Dialect, Record, RecordReader};
use crate::{Column, DecimalMark};

/// The earlier delimiter wins a tie.
const DELIMITERS: [u8; 4] = *b"\t;,|";

pub(crate) fn infer_dialect(sample: &[u8], hints: &Hints) -> Dialect {
    let (options, columns) = (hints.options, hints.options.schema_columns());
    let plain = |delimiter| Dialect {
        delimiter,
        is_aligned: false,
        quote: b'"',
        strips_single_quotes: delimiter != b'\'' && !columns.iter().any(has_single_quotes),
    };
    let try_dialect = |dialect| TrialSplit::new(sample, dialect, hints);
    let has_decimal_commas =
        options.decimal_mark == Some(DecimalMark::Comma) && !sample.contains(&b'"');

    // First choose among the common dialects.
    let delimiters = DELIMITERS.into_iter().filter(|&it| it != b',' || !has_decimal_commas);
    let delimiters = options.delimiter.map_or(delimiters.collect(), |it| vec![it]);
    let common = delimiters.into_iter().map(plain).map(try_dialect).min_by_key(TrialSplit::badness);
    let common = common.expect("at most one of the delimiters is left out");

    // Then see whether single quotes or aligned columns read the sample clearly better.
    let single_quoted = (common.dialect.strips_single_quotes && sample.contains(&b'\''))
        .then_some(Dialect { quote: b'\'', ..common.dialect });
    let aligned = matches!(options.delimiter, None | Some(b' '))
        .then_some(Dialect { is_aligned: true, ..plain(b' ') });
    // If the schema's columns are all there already, spaces belong to its texts, unless headings show otherwise.
    let spaces_are_text = common.width >= columns.len()
        && common.is_even_from(0)
        && columns.iter().any(|column| column.values().is_some());
    let allows_one_column =
        options.ignores_labels && columns.len().max(options.numeric_columns.unwrap_or(0)) < 2;
    let is_better = |rare: &TrialSplit| {
        rare.beats(&common, allows_one_column)
            && (rare.has_schema_headings || !rare.dialect.is_aligned || !spaces_are_text)
    };
    match single_quoted.into_iter().chain(aligned).map(try_dialect).find(is_better) {
        Some(rare) => rare.dialect,
        None if common.width > 1 || options.delimiter.is_some() => common.dialect,
        // A single column has no delimiter, and its decimal commas must not be mistaken for one.
        None if common.has_schema_headings || has_decimal_commas => plain(b';'),
        None => plain(b','),
    }
}

/// If a schema has learnt `'a'` with its quotes, later files must keep their quotes too.
fn has_single_quotes(column: &Column) -> bool {
    let is_quoted = |text: &str| text.len() > 1 && text.starts_with('\'') && text.ends_with('\'');
    is_quoted(column.name()) || column.values().unwrap_or_default().iter().any(|it| is_quoted(it))
}

/// The sample as one dialect splits it.
struct TrialSplit {
    dialect: Dialect,
    rows: Vec<RowShape>,
    /// The typical number of cells in a row.
    width: usize,
    has_schema_headings: bool,
}

struct RowShape {
    line: usize,
    cells: usize,
    filled_cells: usize,
    has_number: bool,
    /// The cells that look as if another dialect would have split them or unquoted them.
    unsplit_cells: usize,
}

impl RowShape {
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
            filled_cells: row.filled_cells(),
            has_number: row.cells().any(is_number),
            unsplit_cells: row.unquoted_cells().filter(is_unsplit).count(),
        }
    }
}

impl TrialSplit {
    fn new(sample: &[u8], dialect: Dialect, hints: &Hints) -> Self {
        let mut records = RecordReader::new(DecodedText::from_sample(sample), dialect, 1);
        let mut rows = Vec::new();
        // The rows before an error are evidence enough, and the error is reported when the file is really read.
        let _ = records.read_many(SAMPLE_ROWS, usize::MAX, &mut rows);
        Self {
            dialect,
            width: typical(&rows, Record::len),
            has_schema_headings: rows.iter().any(|row| hints.has_all_schema_headings(row)),
            rows: rows.iter().map(RowShape::of).collect(),
        }
    }

    fn is_even_from(&self, first_row: usize) -> bool {
        self.rows.iter().skip(first_row).all(|row| row.cells == self.width)
    }

    fn has_mostly_numeric_rows(&self) -> bool {
        2 * self.rows.iter().filter(|row| row.has_number).count() >= self.rows.len()
    }

    /// The line of the first row of typical width. A title above it fits no dialect, or the wrong one by chance.
    fn first_table_line(&self) -> usize {
        self.rows.iter().find(|row| row.cells == self.width).map_or(0, |row| row.line)
    }

    /// The penalty of each row from this line on: 2 for a wrong width, and 1 for any unsplit cells.
    fn penalties(&self, first_line: usize) -> impl Iterator<Item = usize> + Clone {
        let rows = self.rows.iter().filter(move |row| row.line >= first_line);
        rows.map(|row| 2 * usize::from(row.cells != self.width) + row.unsplit_cells.min(1))
    }

    /// The criteria for choosing among the common dialects, in order of importance. Lower is better.
    fn badness(&self) -> impl Ord + use<> {
        let sum = |count: fn(&RowShape) -> usize| self.rows.iter().map(count).sum::<usize>();
        let share = |part: usize, whole: usize| (part as u64 * 1_000_000) / whole.max(1) as u64;
        let penalties = self.penalties(self.first_table_line());
        (
            !self.has_schema_headings,
            !self.has_schema_headings && self.width < 2,
            share(penalties.clone().sum(), penalties.count()),
            // Commas occur inside text far more often than tabs do.
            self.dialect.delimiter != b'\t',
            share(sum(|row| row.unsplit_cells), sum(|row| row.filled_cells)),
        )
    }

    /// Whether this rare dialect reads the sample clearly better than the best `common` one.
    fn beats(&self, common: &Self, allows_one_column: bool) -> bool {
        if self.has_schema_headings != common.has_schema_headings {
            return self.has_schema_headings;
        }
        if self.width < 2 || self.rows.len() != common.rows.len() {
            return false;
        }
        if common.width < 2 {
            // The table may really have one column: `1 234` can be one number, and `New York` one text.
            return if common.has_mostly_numeric_rows() {
                self.is_even_from(0) && (self.width > 2 || !allows_one_column)
            } else {
                self.width > 2 && self.is_even_from(1) || self.has_mostly_numeric_rows()
            };
        }
        let table_line = common.first_table_line();
        // A title may have as many words as the table has columns, which must not count for aligned columns.
        let first_line = if self.dialect.is_aligned { table_line } else { 0 };
        self.rows.iter().all(|row| row.line <= table_line || row.cells == self.width)
            && self.penalties(first_line).sum::<usize>() < common.penalties(first_line).sum()
    }
}
