//! A file's rows as a table: without any title, with headings, and with a reading for each number.

use std::io::BufRead;

use widemargin_core::memory::{self, OutOfMemory};

use crate::Cause;
use crate::error::table_fault::{Failure, shown};
use crate::table::cell::{DecimalMark, Kind};
use crate::table::infer::header::Expected;
use crate::table::infer::headings::Outline;
use crate::table::infer::roles::{Roles, Unnamed};
use crate::table::parse::cell_store::{Cell, Grid, Keep};
use crate::table::parse::row_map::Places;
use crate::table::split::records::{Record, Records};
use crate::table::{Note, TableFault, TableReader};

/// The most rows, and bytes, that the outline is told from.
const HEAD: (usize, usize) = (2000, 1 << 22);
/// About the most that one column takes in headings, schemas and lists, whose allocations cannot fail softly.
pub(crate) const COLUMN_BYTES: usize = 400;

pub(crate) struct Sheet {
    pub(crate) outline: Outline,
    pub(crate) grid: Grid,
    pub(crate) places: Places,
    delimiter: u8,
    /// Each column's, where that is known.
    marks: Vec<Option<DecimalMark>>,
}

impl Sheet {
    pub(crate) fn read(
        records: &mut Records<impl BufRead>,
        asked: &TableReader,
        expected: &Expected<'_>,
        notes: &mut Vec<Note>,
    ) -> Result<Self, Failure> {
        let mut head = Vec::new();
        records.read_some(HEAD, &mut head)?;
        let widest = head.iter().map(Record::len).max().unwrap_or(0);
        memory::probe(widest * COLUMN_BYTES)?;
        let is_row = |row: &Record| widest == 1 || row.reach() > 0;
        head.retain(is_row);
        let outline = Outline::new(&mut head, asked, expected, notes)?;

        // The roles are final only once every row is read, but these show what is worth keeping.
        let unnamed = Unnamed {
            is_filled: &|column| head.iter().any(|row| !row.cell(column).is_empty()),
            has_row_names: outline.has_header && outline.headings[0].is_none(),
        };
        let needs = match Roles::new(&outline, &unnamed, asked) {
            Ok(roles) => roles.needs(&outline, asked.schema.as_ref()),
            Err(_) => vec![Keep::Values; outline.headings.len()],
        };
        let mut sheet = Self {
            grid: Grid::new(&needs)?,
            places: Places::default(),
            delimiter: records.dialect.delimiter,
            marks: vec![asked.mark; needs.len()],
            outline,
        };

        let mut remarks = [None, None];
        let mut push = |row: &Record| {
            sheet.remark(row, &mut remarks);
            sheet.push(row, expected)
        };
        head.into_iter().try_for_each(|row| push(&row))?;
        let mut row = Record::default();
        while records.read(&mut row)? {
            if is_row(&row) {
                push(&row)?;
            }
        }
        notes.extend(remarks.into_iter().flatten());
        if sheet.places.file_rows == 0 { Err(Cause::Empty.into()) } else { Ok(sheet) }
    }

    /// Notes the first empty row within the table, and the first cell that may have swallowed rows.
    fn remark(&self, row: &Record, [empty, long]: &mut [Option<Note>; 2]) {
        if let Some(line) = row.empty_row.filter(|&line| line > self.outline.line) {
            empty.get_or_insert(Note::EmptyRow { line });
        }
        let swallows_rows = |cell: &str| {
            cell.contains('\n')
                && cell.matches(char::from(self.delimiter)).count() + 1 >= self.outline.width.max(2)
        };
        if row.has_line_breaks && row.cells().any(swallows_rows) {
            long.get_or_insert(Note::LongCell { line: row.line });
        }
    }

    fn push(&mut self, row: &Record, expected: &Expected<'_>) -> Result<(), Failure> {
        let Outline { width, has_header, line, .. } = self.outline;
        if has_header && row.line == line {
            return Ok(());
        }
        if row.len() < width || row.reach() > self.grid.width() {
            return Err(Failure::at(
                row.line,
                TableFault::Ragged { found: row.len(), expected: width },
            ));
        }
        self.places.push(row.line)?;
        Ok(self.grid.push(row, expected.markers)?)
    }

    /// Whether the first column has no heading, and names or numbers the rows.
    pub(crate) fn has_row_names(&self) -> Result<bool, OutOfMemory> {
        let Self { outline, grid, .. } = self;
        let is_name = |cell: Cell| !cell.is_missing() && !cell.kind().has_mark();
        if !outline.has_header || outline.headings[0].is_some() || !grid.column(0).all(is_name) {
            return Ok(outline.has_short_header);
        }
        let ([numbers, words], rows) = (grid.distinct(0)?, grid.rows());
        // The index of frames that were joined, or sampled with replacement, repeats.
        let index = || grid.column(0).map(|cell| cell.number);
        let rises = index().zip(index().skip(1)).filter(|(a, b)| a < b).count();
        let is_index =
            numbers + words > 2 && (2 * (numbers + words) >= rows || 3 * rises >= 2 * rows);
        Ok(outline.has_short_header || numbers + words == rows || is_index)
    }

    /// Gives each of these numeric columns the decimal mark that its own cells show, or else that the others do.
    pub(crate) fn find_marks(&mut self, columns: &[usize]) {
        let own = |&column: &usize| self.grid.tallies[column].mark();
        let mut shown = columns.iter().filter_map(own);
        let common = shown.next().filter(|&first| shown.all(|mark| mark == first));
        for column in columns {
            self.marks[*column] = self.marks[*column].or(own(column)).or(common);
        }
    }

    pub(crate) fn error(&self, row: usize, fault: TableFault) -> Failure {
        Failure::at(self.places.line(row), fault)
    }

    /// A cell's text, for a message.
    pub(crate) fn shown(&self, cell: Cell) -> String {
        shown(&self.grid.text(cell))
    }

    /// The number in a cell that is not missing. `mean` is the column's in training, if that is past.
    #[inline]
    pub(crate) fn number(
        &self,
        cell: Cell,
        column: usize,
        mean: Option<f64>,
    ) -> Result<f64, TableFault> {
        let own = match cell.kind() {
            Kind::Unmarked | Kind::Marked(_) => return Ok(cell.number),
            Kind::Ambiguous(own) => own,
            Kind::Missing | Kind::Word => {
                let column = self.outline.shown(column);
                return Err(TableFault::StrayWord { column, cell: self.shown(cell) });
            }
        };
        let (as_fraction, as_thousands) = (cell.number, || (1e3 * cell.number).round());
        if let Some(mark) = self.marks[column] {
            return Ok(if mark == own { as_fraction } else { as_thousands() });
        }
        // Semicolons go with decimal commas, and other delimiters with points.
        let is_usual = (own == DecimalMark::Comma) == (self.delimiter == b';');
        let is_likely = mean.map_or(is_usual, |mean| {
            (as_fraction - mean).abs() <= (as_thousands() - mean).abs()
                || is_usual && self.delimiter == b','
        });
        is_likely
            .then_some(as_fraction)
            .ok_or_else(|| TableFault::AmbiguousNumber(self.shown(cell)))
    }
}
