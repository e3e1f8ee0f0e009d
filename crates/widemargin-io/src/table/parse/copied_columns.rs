//! Columns whose cells the caller wants back as they were typed, also in rows that are dropped.

use widemargin_core::memory::OutOfMemory;

use super::TextList;
use crate::TableFault;
use crate::table::infer::Headings;
use crate::table::split::Record;

#[derive(Clone, Debug, Default)]
pub(crate) struct CopiedColumns {
    positions: Vec<usize>,
    pub(crate) headings: Vec<String>,
    /// Row after row.
    cells: TextList,
}

impl CopiedColumns {
    pub(super) fn new(names: &[String], all: &Headings) -> Result<Self, TableFault> {
        let positions: Vec<usize> =
            names.iter().map(|it| all.find(it)).collect::<Result<_, _>>()?;
        let headings = positions.iter().map(|&j| all.name(j)).collect();
        Ok(Self { positions, headings, cells: TextList::default() })
    }

    pub(super) fn push(&mut self, row: &Record) -> Result<(), OutOfMemory> {
        self.positions.iter().try_for_each(|&j| self.cells.push(row.cell(j)).map(drop))
    }

    pub(crate) fn row(&self, file_row: usize) -> impl Iterator<Item = &str> {
        let width = self.positions.len();
        (1..=width).map(move |k| self.cells.get((file_row * width + k) as u32))
    }
}
