//! Reads a table's width and headings from its first rows, and finds columns by name.

use std::collections::HashMap;

use super::header::{repair_header_width, starts_with_header, table_start};
use super::hints::{Hints, normalize};
use crate::error::excerpt;
use crate::table::cell::is_number;
use crate::table::split::Record;
use crate::{Note, TableFault};

/// A column without a heading is called this, followed by its number.
pub(super) const UNNAMED_PREFIX: &str = "column ";

pub(crate) struct Headings {
    /// Each column's heading, if it has one. The columns beyond `width` are empty in the first rows.
    pub(crate) of_column: Vec<Option<String>>,
    /// The number of cells that each row must have.
    pub(crate) width: usize,
    pub(crate) has_header: bool,
    /// Whether the header was one cell short, as R writes it above row names.
    pub(crate) has_short_header: bool,
    /// The line of the header, or else of the first row.
    pub(crate) first_line: usize,
    by_normalized_name: HashMap<String, Vec<usize>>,
}

impl Headings {
    /// Infers the headings from the first `rows`, which must not all be empty, and removes any title from them.
    pub(crate) fn infer(rows: &mut Vec<Record>, hints: &Hints, notes: &mut Vec<Note>) -> Self {
        let options = hints.options;
        let may_have_header = options.has_header != Some(false);
        let short_header_line = may_have_header.then(|| repair_header_width(rows, hints)).flatten();
        let start = match short_header_line {
            _ if options.skipped_lines.is_some() => 0,
            Some(line) => rows.partition_point(|row| row.line < line),
            None => table_start(rows, hints),
        };
        let has_short_header = short_header_line == Some(rows[start].line);
        let has_header = (options.has_header)
            .unwrap_or_else(|| has_short_header || starts_with_header(&rows[start..], hints));
        // Without a header, a row is dropped as a title only if it is a comment, or has few cells and no numbers.
        let is_title = |row: &&Record| {
            has_header
                || row.cell(0).split(' ').next() == Some("#")
                || 2 * row.filled_cells() <= rows[start].len() && !row.cells().any(is_number)
        };
        let title_rows = rows[..start].iter().take_while(is_title).count();
        rows.drain(..title_rows);

        let top = &rows[0];
        notes.extend((title_rows > 0).then_some(Note::Title { table: top.line }));
        notes.extend((!has_header).then_some(Note::NoHeader));
        let may_be_data = has_header && options.has_header.is_none() && top.cells().all(is_number);
        notes.extend(may_be_data.then_some(Note::NumbersAsHeader));

        let width = rows.iter().map(Record::trimmed_len).max().unwrap_or(0).min(top.len()).max(1);
        let columns = rows.iter().map(Record::len).min().unwrap_or(0).max(width);
        let heading = |j| Some(heading(top, j)).filter(|cell| has_header && !cell.is_empty());
        let mut headings = Self {
            of_column: (0..columns).map(|j| heading(j).map(String::from)).collect(),
            width,
            has_header,
            has_short_header,
            first_line: top.line,
            by_normalized_name: HashMap::with_capacity(columns),
        };
        for j in 0..columns {
            headings.by_normalized_name.entry(normalize(&headings.name(j))).or_default().push(j);
        }
        headings
    }

    pub(crate) fn name(&self, column: usize) -> String {
        self.of_column[column].clone().unwrap_or_else(|| format!("{UNNAMED_PREFIX}{}", column + 1))
    }

    /// Whether there is a header whose first cell is empty, as it is above row names.
    pub(crate) fn first_is_blank(&self) -> bool {
        self.has_header && self.of_column[0].is_none()
    }

    /// The column's name as a message shows it.
    pub(crate) fn excerpt(&self, column: usize) -> String {
        excerpt(self.name(column))
    }

    /// Finds a column by its exact name, or else by its normalized name, or else by its number from 1.
    pub(crate) fn find(&self, name: &str) -> Result<usize, TableFault> {
        let similar = self.by_normalized_name.get(&normalize(name)).map_or(&[][..], Vec::as_slice);
        let exact = Vec::from_iter(similar.iter().copied().filter(|&j| self.name(j) == name));
        match (if exact.is_empty() { similar } else { &exact }, name.trim().parse()) {
            (&[column], _) => Ok(column),
            ([], Ok(number)) if (1..=self.of_column.len()).contains(&number) => Ok(number - 1),
            ([], _) => Err(TableFault::NoColumn { name: excerpt(name), found: self.list() }),
            _ => Err(TableFault::RepeatedHeading(excerpt(name))),
        }
    }

    /// Lists the first few names for a message.
    fn list(&self) -> String {
        const MAX_LISTED: usize = 12;
        let names = (0..self.width.min(MAX_LISTED)).map(|j| format!("`{}`", self.excerpt(j)));
        Vec::from_iter(names).join(", ") + if self.width > MAX_LISTED { ", ..." } else { "" }
    }
}

/// A header's cell, without the `# ` that NumPy puts first. The `#` stays where it means "number", as in `# of rooms`.
fn heading(header: &Record, column: usize) -> &str {
    let cell = header.cell(column);
    let is_comment = |rest: &&str| {
        column == 0
            && !rest.starts_with("of ")
            && header.cells().skip(1).all(|other| other != *rest && !other.starts_with('#'))
    };
    cell.strip_prefix("# ").map(str::trim).filter(is_comment).unwrap_or(cell)
}
