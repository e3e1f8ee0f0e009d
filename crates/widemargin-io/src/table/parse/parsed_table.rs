//! A table whose rows have all been parsed, and the decisions that need every row: roles, types and decimal marks.

use widemargin_core::memory::{self, OutOfMemory};

use super::cell_store::{CellStore, ColumnSummary, StoredCell};
use super::{CopiedColumns, RowMap};
use crate::error::UnnamedError;
use crate::table::cell::CellKind;
use crate::table::infer::{ColumnRoles, Headings};
use crate::{Cause, DecimalMark, Note, TableFault, TableReader};

/// Roughly the most memory that one column takes in headings, schemas and lists. Those would abort if an allocation
/// failed, so this much is probed for first.
pub(crate) const COLUMN_BYTES: usize = 400;

pub(crate) struct ParsedTable<'a> {
    pub(crate) options: &'a TableReader,
    pub(crate) headings: Headings,
    /// Empty until [`assign_roles`](Self::assign_roles) is called.
    pub(crate) roles: ColumnRoles,
    pub(crate) cells: CellStore,
    pub(crate) copied: CopiedColumns,
    pub(crate) row_map: RowMap,
    pub(super) delimiter: u8,
    pub(crate) legacy_encoding: Option<&'static str>,
    pub(crate) notes: Vec<Note>,
}

impl ParsedTable<'_> {
    pub(crate) fn assign_roles(&mut self) -> Result<(), Cause> {
        memory::probe(self.cells.width() * COLUMN_BYTES)?;
        let is_filled = |column: usize| self.cells.columns[column].is_filled;
        let has_row_names = self.headings.has_short_header || self.has_unnamed_index()?;
        self.roles = ColumnRoles::assign(&self.headings, self.options, has_row_names, is_filled)?;
        self.notes.append(&mut self.roles.notes);
        Ok(())
    }

    /// Whether the first column has no heading, and names or numbers the rows.
    fn has_unnamed_index(&self) -> Result<bool, OutOfMemory> {
        let cells = &self.cells;
        let is_name = |cell: StoredCell| !cell.is_missing() && !cell.kind().has_decimal_mark();
        if !self.headings.first_is_blank() || !cells.column(0).all(is_name) {
            return Ok(false);
        }
        let (distinct, rows) = (cells.count_distinct(0)?.iter().sum::<usize>(), cells.rows());
        // An index repeats if data frames were concatenated, or sampled with replacement.
        let index = || cells.column(0).map(|cell| cell.number);
        let increases = index().zip(index().skip(1)).filter(|(a, b)| a < b).count();
        Ok(distinct == rows || distinct > 2 && (2 * distinct >= rows || 3 * increases >= 2 * rows))
    }

    /// Decides which of the columns in use are numeric.
    pub(crate) fn infer_types(&mut self) -> Result<(), OutOfMemory> {
        let Self { cells, roles, options, .. } = self;
        for (k, &j) in roles.features.iter().enumerate() {
            cells.columns[j].is_numeric = match &options.schema {
                Some(schema) => schema.columns()[k].values().is_none(),
                None if options.numeric_columns.is_some() => true,
                None => !roles.forced_text.contains(&j) && cells.looks_numeric(j)?,
            };
        }
        if let Some(label) = roles.kept_label {
            cells.columns[label].is_numeric = cells.looks_numeric(label)?;
        }
        roles.weight.inspect(|&weight| cells.columns[weight].is_numeric = true);
        Ok(())
    }

    /// Gives each numeric column the caller's decimal mark, or else the one that its own cells show, or else the one
    /// that the other numeric columns agree on.
    pub(crate) fn infer_decimal_marks(&mut self) {
        let own = |it: &ColumnSummary| match (it.has_decimal_point, it.has_decimal_comma) {
            (true, false) => Some(DecimalMark::Point),
            (false, true) => Some(DecimalMark::Comma),
            _ => None,
        };
        let mut marks = self.cells.columns.iter().filter(|it| it.is_numeric).filter_map(own);
        let common = marks.next().filter(|&first| marks.all(|mark| mark == first));
        for column in &mut self.cells.columns {
            let inferred = own(column).or(common).filter(|_| column.is_numeric);
            column.decimal_mark = self.options.decimal_mark.or(inferred);
        }
    }

    pub(crate) fn error_at(&self, row: usize, fault: TableFault) -> UnnamedError {
        UnnamedError::at(self.row_map.line(row), fault)
    }

    /// The value of a numeric cell. If the column has no known decimal mark, an ambiguous number is accepted only
    /// where the delimiter, or the column's `mean` in training, makes the fraction the likely reading.
    #[inline]
    pub(crate) fn number(
        &self,
        cell: StoredCell,
        column: usize,
        mean: Option<f64>,
    ) -> Result<f64, TableFault> {
        let mark = match cell.kind() {
            CellKind::Unmarked | CellKind::Point | CellKind::Comma => return Ok(cell.number),
            CellKind::AmbiguousPoint => DecimalMark::Point,
            CellKind::AmbiguousComma => DecimalMark::Comma,
            CellKind::Missing | CellKind::Word => {
                let column = self.headings.excerpt(column);
                return Err(TableFault::StrayWord { column, cell: self.cells.excerpt(cell) });
            }
        };
        let (as_fraction, as_thousands) = (cell.number, || (1e3 * cell.number).round());
        if let Some(decimal_mark) = self.cells.columns[column].decimal_mark {
            return Ok(if mark == decimal_mark { as_fraction } else { as_thousands() });
        }
        // Semicolons usually go with decimal commas, and other delimiters with decimal points.
        let suits_delimiter = (mark == DecimalMark::Comma) == (self.delimiter == b';');
        let is_fraction = mean.map_or(suits_delimiter, |mean| {
            (as_fraction - mean).abs() <= (as_thousands() - mean).abs()
                || suits_delimiter && self.delimiter == b','
        });
        let ambiguous = || TableFault::AmbiguousNumber(self.cells.excerpt(cell));
        is_fraction.then_some(as_fraction).ok_or_else(ambiguous)
    }
}
