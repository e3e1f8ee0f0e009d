//! Where a table's rows are in its file.

use std::sync::OnceLock;

use widemargin_core::memory::{self, OutOfMemory};

#[derive(Clone, Debug, Default)]
pub(crate) struct Places {
    pub(crate) file_rows: usize,
    /// The place and the line of each row that is not in the line after the one before.
    jumps: Vec<(usize, usize)>,
    /// Unless rows were dropped, it is made only on demand.
    kept: OnceLock<Vec<usize>>,
}

impl Places {
    pub(crate) fn push(&mut self, line: usize) -> Result<(), OutOfMemory> {
        if self.jumps.last().is_none_or(|&(place, first)| line - first != self.file_rows - place) {
            memory::reserve(&mut self.jumps, 1)?;
            self.jumps.push((self.file_rows, line));
        }
        self.file_rows += 1;
        Ok(())
    }

    pub(crate) fn retain(&mut self, places: Vec<usize>) {
        self.kept = places.into();
    }

    pub(crate) fn kept(&self) -> &[usize] {
        self.kept.get_or_init(|| (0..self.file_rows).collect())
    }

    /// The place of a row that was kept, among all of the file's rows.
    pub(crate) fn place(&self, row: usize) -> usize {
        self.kept.get().map_or(row, |kept| kept[row])
    }

    /// The line of a row that was kept.
    pub(crate) fn line(&self, row: usize) -> usize {
        let place = self.place(row);
        let (first, line) = self.jumps[self.jumps.partition_point(|jump| jump.0 <= place) - 1];
        line + (place - first)
    }
}
