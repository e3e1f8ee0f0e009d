//! Where a table starts, and whether its first row is a header.

use std::collections::HashSet;
use std::convert::Infallible;

use crate::table::TableReader;
use crate::table::cell::{Kind, Markers, are_numbers, is_number};
use crate::table::split::records::Record;

/// What a column without a heading is called, before its number.
pub(crate) const UNNAMED: &str = "column ";
/// The rows that the table's shape is told from.
pub(crate) const SAMPLE_ROWS: usize = 200;
/// The most rows of a title that have the table's own shape.
const LONGEST_TITLE: usize = 10;
/// A row of data may well have so few given numbers by chance.
const FEW_NUMBERS: usize = 3;

/// A heading as it is compared when none matches exactly. NumPy starts its header with `# `, and Weka quotes with `'`.
pub(crate) fn folded(heading: &str) -> String {
    let heading = heading.trim();
    heading.strip_prefix("# ").unwrap_or(heading).trim().trim_matches('\'').to_lowercase()
}

/// The median among the lower half of the first rows, which a title does not reach. 0 if there are no rows.
pub(crate) fn typical(rows: &[Record], measure: fn(&Record) -> usize) -> usize {
    let sample = &rows[..rows.len().min(SAMPLE_ROWS)];
    let mut values: Vec<usize> = sample[sample.len() / 2..].iter().map(measure).collect();
    values.sort_unstable();
    values.get(values.len() / 2).copied().unwrap_or(0)
}

/// What the caller and the schema say that a file has.
pub(crate) struct Expected<'a> {
    pub(crate) markers: Markers<'a>,
    learnt: Vec<String>,
    /// The headings, named or learnt, that are no numbers. A number that the caller names is a position.
    words: HashSet<String>,
    /// Those of the schema's text columns.
    values: HashSet<&'a str>,
}

impl<'a> Expected<'a> {
    pub(crate) fn new(asked: &'a TableReader, markers: Markers<'a>) -> Self {
        let named = [&asked.label, &asked.weight, &asked.group].into_iter().flatten();
        let named = named.chain(&asked.ignored).map(|name| folded(name));
        let columns = || asked.schema.iter().flat_map(|schema| schema.columns());
        let learnt: Vec<String> = columns().map(|column| folded(column.name())).collect();
        Self {
            markers,
            words: named.chain(learnt.iter().cloned()).filter(|name| !is_number(name)).collect(),
            learnt,
            values: columns()
                .flat_map(|it| it.values().unwrap_or_default())
                .map(String::as_str)
                .collect(),
        }
    }

    pub(crate) fn has_all_learnt(&self, row: &Record) -> bool {
        (1..=row.len()).contains(&self.learnt.len()) && has_all(row, self.learnt.iter())
    }

    fn numbers(&self) -> impl Iterator<Item = &String> {
        self.learnt.iter().filter(|heading| is_number(heading))
    }

    /// Whether a row has headings that data would hardly have.
    fn is_in(&self, row: &Record) -> bool {
        !self.words.is_empty() && row.cells().any(|cell| self.words.contains(&folded(cell)))
            || self.numbers().nth(FEW_NUMBERS).is_some() && has_all(row, self.numbers())
    }

    /// For the table's first row two numbers are enough.
    fn is_in_first(&self, row: &Record) -> bool {
        self.is_in(row) || self.numbers().nth(1).is_some() && has_all(row, self.numbers())
    }
}

fn has_all<'a>(row: &Record, mut headings: impl Iterator<Item = &'a String>) -> bool {
    let cells: HashSet<String> = row.cells().map(folded).collect();
    headings.all(|heading| cells.contains(heading))
}

/// Gives a header the table's width, if it is off by one. NumPy puts `#` before it, and R has no heading for the
/// row names. Returns the line of a header of R's.
pub(crate) fn align(rows: &mut [Record], expected: &Expected<'_>) -> Option<usize> {
    let reach = typical(rows, Record::reach);
    let first = rows.iter().position(|row| row.len() >= reach && row.cell(0) != "#")?;
    let ([.., above], body) = rows.split_at_mut(first) else { return None };
    if above.cell(0) == "#" && above.reach() == reach + 1 {
        above.remove_first_cell();
        return None;
    }
    // A single cell is more likely a title.
    let is_short = [above.len(), above.filled()] == [reach - 1; 2]
        && (above.len() > 1 || expected.is_in(above))
        && !above.cell(0).starts_with('#')
        && !above.unquoted_cells().any(is_number);
    (is_short && are_names(body, expected) && !is_header(body, expected)).then(|| {
        above.prepend_empty_cell();
        above.line
    })
}

/// Whether the rows' first cells all differ, and are mostly no measurements. One plain number shows nothing.
fn are_names(rows: &[Record], expected: &Expected<'_>) -> bool {
    let names = || rows.iter().map(|row| row.cell(0));
    let fractions = names().filter(|name| Kind::of(name, expected.markers).0.has_mark()).count();
    let is_lone_number = matches!(rows, [row] if is_number(row.cell(0)) && !row.is_quoted(0));
    !is_lone_number
        && 2 * fractions <= rows.len()
        && names().collect::<HashSet<_>>().len() == rows.len()
}

/// The first row that has the shape of those further down, unless a better header follows it.
pub(crate) fn start(rows: &[Record], expected: &Expected<'_>) -> usize {
    let sample = &rows[..rows.len().min(SAMPLE_ROWS)];
    let (reach, len) = (typical(rows, Record::reach), typical(rows, Record::len));
    let is_wide = |row: &Record| row.len() >= reach && row.reach() <= len;
    let fits = |row: &Record| is_wide(row) && 2 * row.filled() > reach;
    // Of two columns, one may be the row names.
    let is_named = |row: &Record| {
        (fits(row) || is_wide(row) && [row.reach(), reach] == [2; 2]) && expected.is_in(row)
    };
    if let Some(named) = sample.iter().position(is_named) {
        return named;
    }

    let first = sample.iter().position(fits).unwrap_or(0);
    let has_gap = |row: &Record| (1..reach).any(|column| row.cell(column).is_empty());
    let is_title =
        |row: &Record| has_gap(row) || row.reach() != reach || !row.cells().any(is_number);
    let is_better = |&k: &usize| {
        let top = Top::of(&rows[k..], expected.markers);
        let is_all_new = top.words.len() == reach && !top.has_recurring_word();
        fits(&rows[k]) && is_all_new && (top.has_word_above_numbers() || has_gap(&rows[first]))
    };
    let later = (first + 1..sample.len() - 1).take(LONGEST_TITLE);
    later.take_while(|&k| is_title(&rows[k - 1])).find(is_better).unwrap_or(first)
}

/// Whether the first row is unlike the others. In doubt it is data, so that no row is lost.
pub(crate) fn is_header(rows: &[Record], expected: &Expected<'_>) -> bool {
    let top = Top::of(rows, expected.markers);
    let is_new = !top.has_recurring_word()
        && !top.words.iter().any(|(_, word)| expected.values.contains(word));
    expected.is_in_first(top.row)
        || top.has_word_above_numbers()
        || is_new && !top.words.is_empty() && top.has_only_outlying_numbers()
        || is_new && top.counts_columns(expected)
}

/// A row, beside those below it.
struct Top<'a> {
    row: &'a Record,
    below: &'a [Record],
    markers: Markers<'a>,
    words: Vec<(usize, &'a str)>,
}

impl<'a> Top<'a> {
    fn of(rows: &'a [Record], markers: Markers<'a>) -> Self {
        let words = rows[0].cells().enumerate();
        let words = words.filter(|(_, cell)| Kind::of(cell, markers).0 == Kind::Word).collect();
        Self { row: &rows[0], below: &rows[1..], markers, words }
    }

    /// The cells below, with their kinds and numbers, unless they are missing.
    fn sample(&self, column: usize) -> impl Iterator<Item = (&'a str, Kind, f64)> {
        self.below.iter().take(SAMPLE_ROWS).filter_map(move |row| {
            let (kind, number) = Kind::of(row.cell(column), self.markers);
            (kind != Kind::Missing).then_some((row.cell(column), kind, number))
        })
    }

    fn has_word_above_numbers(&self) -> bool {
        self.words.iter().any(|&(column, _)| {
            let cells = [true, false].map(|is_number| {
                let alike =
                    self.sample(column).filter(|(_, kind, _)| kind.is_number() == is_number);
                alike.map(|(cell, ..)| cell).collect::<Vec<_>>()
            });
            let distinct = || Ok::<_, Infallible>(cells.each_ref().map(|cells| distinct(cells)));
            are_numbers(cells.each_ref().map(Vec::len), distinct) == Ok(true)
        })
    }

    fn has_recurring_word(&self) -> bool {
        self.words
            .iter()
            .any(|&(column, word)| self.below.iter().any(|row| row.cell(column) == word))
    }

    /// As wavelengths or years are, above their measurements.
    fn has_only_outlying_numbers(&self) -> bool {
        let is_outlying = |(column, own): (usize, f64)| {
            let numbers = self.sample(column).filter(|(_, kind, _)| kind.is_number());
            let below: Vec<f64> = numbers.map(|(.., number)| number).collect();
            let [least, most] =
                [f64::min, f64::max].map(|pick| below.iter().copied().reduce(pick).unwrap_or(own));
            below.len() >= 5 && (own - least.midpoint(most)).abs() > 2.0 * (most - least)
        };
        self.numbers().all(is_outlying)
    }

    fn numbers(&self) -> impl Iterator<Item = (usize, f64)> {
        let contents = self.row.cells().map(|cell| Kind::of(cell, self.markers)).enumerate();
        contents.filter(|(_, (kind, _))| kind.is_number()).map(|(column, (_, own))| (column, own))
    }

    /// Whether its numbers are 0, 1, 2 and so on, as pandas heads the columns of an array.
    fn counts_columns(&self, expected: &Expected<'_>) -> bool {
        let numbered: Vec<usize> = self.numbers().map(|(column, _)| column).collect();
        let counts = |columns: &[usize]| {
            columns.iter().zip(0..).take_while(|&(&j, k)| self.row.cell(j).parse() == Ok(k)).count()
        };
        let (count, len) = (counts(&numbered), self.row.len());
        if count == len && count > FEW_NUMBERS {
            return true;
        }
        // A model without such headings has no use for them. And `0,1` is as often a point as a header.
        let is_foreign = !expected.learnt.is_empty() && expected.numbers().next().is_none();
        if count == 0 || is_foreign || [count, len] == [2; 2] {
            return false;
        }
        let has_only_fractions = |column: &&usize| {
            self.sample(**column).next().is_some()
                && self.sample(**column).all(|it| it.1.has_mark())
        };
        let is_above_fractions = numbered.iter().filter(has_only_fractions).nth(1).is_some();
        if count < numbered.len() {
            // Arrays that were joined each count from 0.
            let restarts = count + counts(&numbered[count..]) == numbered.len();
            return restarts && count > FEW_NUMBERS && is_above_fractions;
        }
        let is_above_classes = |&(column, _): &(usize, &str)| {
            let below: Vec<&str> = self.sample(column).map(|(cell, ..)| cell).collect();
            below.len() > 2 * distinct(&below)
        };
        let has_index = self.row.cell(0).is_empty() && self.below.len() > 1;
        let last = (len - 1, self.row.cell(len - 1));
        let is_lone_class = count == len
            && is_above_classes(&last)
            && self.below.iter().all(|row| row.cell(last.0) != last.1);
        is_above_fractions
            || is_lone_class
            || has_index && (count > FEW_NUMBERS || are_names(self.below, expected))
            || !self.words.is_empty()
                && (count > FEW_NUMBERS || self.words.iter().all(is_above_classes))
    }
}

fn distinct(cells: &[&str]) -> usize {
    cells.iter().collect::<HashSet<_>>().len()
}
