//! A table's headings, from its first rows, and how to find a column by name.

use std::collections::HashMap;

use crate::Cause;
use crate::error::table_fault::{Failure, shown};
use crate::table::cell::is_number;
use crate::table::infer::header::{self, Expected, UNNAMED, folded};
use crate::table::split::records::Record;
use crate::table::{Note, TableFault, TableReader};

pub(crate) struct Outline {
    /// One for each column. Those past `width` are empty in the first rows.
    pub(crate) headings: Vec<Option<String>>,
    /// The cells that each row must have.
    pub(crate) width: usize,
    pub(crate) has_header: bool,
    /// Whether the header was a cell short, as R writes it above row names.
    pub(crate) has_short_header: bool,
    /// The line of the header, or else of the first row.
    pub(crate) line: usize,
    by_folded: HashMap<String, Vec<usize>>,
}

impl Outline {
    /// Takes any title and header off the first `rows`.
    pub(crate) fn new(
        rows: &mut Vec<Record>,
        asked: &TableReader,
        expected: &Expected<'_>,
        notes: &mut Vec<Note>,
    ) -> Result<Self, Failure> {
        if rows.iter().all(|row| row.reach() == 0) {
            return Err(Cause::Empty.into());
        }
        let short =
            (asked.has_header != Some(false)).then(|| header::align(rows, expected)).flatten();
        let start = match short {
            _ if asked.skipped.is_some() => 0,
            Some(line) => rows.partition_point(|row| row.line < line),
            None => header::start(rows, expected),
        };
        let has_short_header = short == Some(rows[start].line);
        let has_header = (asked.has_header)
            .unwrap_or_else(|| has_short_header || header::is_header(&rows[start..], expected));
        // What lies above a first row of data is a title only if it is a comment, or has few cells and no numbers.
        let is_title = |row: &&Record| {
            has_header
                || row.cell(0).split(' ').next() == Some("#")
                || 2 * row.filled() <= rows[start].len() && !row.cells().any(is_number)
        };
        let title = rows[..start].iter().take_while(is_title).count();
        rows.drain(..title);

        let top = &rows[0];
        notes.extend((title > 0).then_some(Note::Title { table: top.line }));
        notes.extend((!has_header).then_some(Note::NoHeader));
        let may_be_data = has_header && asked.has_header.is_none() && top.cells().all(is_number);
        notes.extend(may_be_data.then_some(Note::NumbersAsHeader));
        let width = rows.iter().map(Record::reach).max().unwrap_or(0).min(top.len()).max(1);
        let columns = rows.iter().map(Record::len).min().unwrap_or(0).max(width);
        let heading = |j| {
            Some(heading(top, j)).filter(|cell| has_header && !cell.is_empty()).map(String::from)
        };
        let mut outline = Self {
            headings: (0..columns).map(heading).collect(),
            width,
            has_header,
            has_short_header,
            line: top.line,
            by_folded: HashMap::with_capacity(columns),
        };
        for column in 0..columns {
            outline.by_folded.entry(folded(&outline.heading(column))).or_default().push(column);
        }
        Ok(outline)
    }

    pub(crate) fn heading(&self, column: usize) -> String {
        self.headings[column].clone().unwrap_or_else(|| format!("{UNNAMED}{}", column + 1))
    }

    /// The heading, for a message.
    pub(crate) fn shown(&self, column: usize) -> String {
        shown(&self.heading(column))
    }

    /// Looks up a column by its heading, in any letter case if none matches exactly, or else by its number.
    pub(crate) fn find(&self, name: &str) -> Result<usize, TableFault> {
        const LISTED: usize = 12;
        let alike = self.by_folded.get(&folded(name)).map_or(&[][..], Vec::as_slice);
        let exact: Vec<usize> =
            alike.iter().copied().filter(|&j| self.heading(j) == name).collect();
        let numbered: Option<usize> =
            name.trim().parse().ok().filter(|number| (1..=self.headings.len()).contains(number));
        match if exact.is_empty() { alike } else { &exact } {
            &[column] => Ok(column),
            [] => numbered.map(|number| number - 1).ok_or_else(|| {
                let listed: Vec<_> =
                    (0..self.width.min(LISTED)).map(|j| format!("`{}`", self.shown(j))).collect();
                let found = listed.join(", ") + if self.width > LISTED { ", ..." } else { "" };
                TableFault::NoColumn { name: shown(name), found }
            }),
            _ => Err(TableFault::RepeatedHeading(shown(name))),
        }
    }
}

/// NumPy starts its header with `# `, but so does a count such as `# of rooms`.
fn heading(header: &Record, column: usize) -> &str {
    let cell = header.cell(column);
    let is_comment = |rest: &&str| {
        column == 0
            && !rest.starts_with("of ")
            && header.cells().skip(1).all(|other| other != *rest && !other.starts_with('#'))
    };
    cell.strip_prefix("# ").map(str::trim).filter(is_comment).unwrap_or(cell)
}
