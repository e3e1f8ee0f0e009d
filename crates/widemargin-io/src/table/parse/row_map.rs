//! Maps the rows that were kept to their positions and lines in the file.

use std::sync::OnceLock;

use widemargin_core::memory::{self, OutOfMemory};

#[derive(Clone, Debug, Default)]
pub(crate) struct RowMap {
    pub(crate) file_rows: usize,
    /// The first row and the first line of each run of rows on consecutive lines.
    runs: Vec<(usize, usize)>,
    /// It is set when rows are dropped, and otherwise built only on demand.
    pub(crate) kept: OnceLock<Vec<usize>>,
}

impl RowMap {
    pub(super) fn push(&mut self, line: usize) -> Result<(), OutOfMemory> {
        if self.runs.last().is_none_or(|&(row, start)| line - start != self.file_rows - row) {
            memory::reserve(&mut self.runs, 1)?;
            self.runs.push((self.file_rows, line));
        }
        self.file_rows += 1;
        Ok(())
    }

    pub(crate) fn file_row(&self, kept_row: usize) -> usize {
        self.kept.get().map_or(kept_row, |kept| kept[kept_row])
    }

    /// The map of some of the kept rows.
    pub(crate) fn select(&self, rows: &[usize]) -> Result<Self, OutOfMemory> {
        let kept = memory::collect(rows.iter().map(|&row| self.file_row(row)))?;
        Ok(Self { file_rows: self.file_rows, runs: self.runs.clone(), kept: kept.into() })
    }

    pub(crate) fn line(&self, kept_row: usize) -> usize {
        let row = self.file_row(kept_row);
        let (first_row, first_line) = self.runs[self.runs.partition_point(|run| run.0 <= row) - 1];
        first_line + (row - first_row)
    }
}
