//! Stores a table's parsed cells in twelve bytes each.
//!
//! A source can be read only once, and a column's type is known only at its end. So each cell keeps both a number
//! and a tag, which holds its kind and the id of its text. The two arrays are later overwritten with the values and
//! the indices of the features.

use std::borrow::Cow;
use std::{iter, mem};

use widemargin_core::memory::{self, OutOfMemory};

use super::dictionary::{Dictionary, ID_BITS};
use crate::error::excerpt;
use crate::table::cell::{CellKind, classify, is_numeric_column};
use crate::table::split::Record;
use crate::{DecimalMark, MAX_VALUES};

/// Over all columns, this many spellings of numbers are kept in case their column turns out to be text.
const SPELLING_BUDGET: usize = 1 << 17;

#[derive(Clone, Copy)]
pub(crate) struct StoredCell {
    pub(crate) number: f64,
    /// The kind in the high bits, and in the low ones the id of the text, or 0 if that was not kept.
    pub(crate) tag: u32,
}

impl StoredCell {
    #[inline]
    pub(crate) fn new((kind, number): (CellKind, f64), text_id: Option<u32>) -> Self {
        Self { number, tag: (kind as u32) << ID_BITS | text_id.unwrap_or(0) }
    }

    #[inline]
    pub(crate) fn kind(self) -> CellKind {
        CellKind::ALL[(self.tag >> ID_BITS) as usize]
    }

    #[inline]
    pub(crate) fn is_missing(self) -> bool {
        self.tag >> ID_BITS == CellKind::Missing as u32
    }

    pub(crate) fn text_id(self) -> Option<u32> {
        Some(self.tag % (1 << ID_BITS)).filter(|&id| id > 0)
    }
}

/// How much of a column's cells is kept.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Retention {
    Nothing,
    /// The numbers, the words, and the spellings of as many numbers as a text column could have.
    #[default]
    Values,
    AllTexts,
}

/// What is known about a column. The counts include rows that are dropped later.
#[derive(Clone, Default)]
pub(crate) struct ColumnSummary {
    retention: Retention,
    /// The number of numeric cells whose spelling was not yet in the dictionary.
    new_spellings: usize,
    pub(super) is_filled: bool,
    pub(crate) numbers: usize,
    pub(crate) words: usize,
    pub(super) has_decimal_point: bool,
    pub(super) has_decimal_comma: bool,
    /// Whether the column is used as numbers. This and `decimal_mark` are decided once all rows are read.
    pub(crate) is_numeric: bool,
    pub(super) decimal_mark: Option<DecimalMark>,
}

#[derive(Default)]
pub(crate) struct CellStore {
    numbers: Vec<f64>,
    tags: Vec<u32>,
    pub(crate) columns: Vec<ColumnSummary>,
    pub(crate) dictionary: Dictionary,
    new_spellings: usize,
}

impl CellStore {
    pub(super) fn new(retention: Vec<Retention>) -> Result<Self, OutOfMemory> {
        let summary = |retention| ColumnSummary { retention, ..Default::default() };
        let columns = memory::collect(retention.into_iter().map(summary))?;
        Ok(Self { columns, ..Self::default() })
    }

    pub(crate) fn width(&self) -> usize {
        self.columns.len()
    }

    pub(crate) fn rows(&self) -> usize {
        self.tags.len() / self.width()
    }

    pub(super) fn push(&mut self, row: &Record, markers: &[&str]) -> Result<(), OutOfMemory> {
        if self.tags.capacity().min(self.numbers.capacity()) - self.tags.len() < self.width() {
            // Grow by a quarter, since doubling could ask for twice the memory that the table needs.
            self.reserve(self.width().max(self.tags.len() / 4))?;
        }
        for column in 0..self.width() {
            self.push_cell(row.cell(column), column, markers)?;
        }
        Ok(())
    }

    fn reserve(&mut self, cells: usize) -> Result<(), OutOfMemory> {
        self.numbers.try_reserve_exact(cells).or(Err(OutOfMemory))?;
        self.tags.try_reserve_exact(cells).or(Err(OutOfMemory))
    }

    #[inline]
    fn push_cell(&mut self, text: &str, j: usize, markers: &[&str]) -> Result<(), OutOfMemory> {
        let column = &mut self.columns[j];
        column.is_filled |= !text.is_empty();
        let text = if column.retention == Retention::Nothing { "" } else { text };
        let (kind, number) = classify(text, markers);
        column.words += usize::from(kind == CellKind::Word);
        column.numbers += usize::from(kind.is_number());
        column.has_decimal_point |= kind == CellKind::Point;
        column.has_decimal_comma |= kind == CellKind::Comma;

        let text_id = match kind {
            CellKind::Missing => None,
            _ if kind == CellKind::Word || column.retention == Retention::AllTexts => {
                Some(self.dictionary.intern(text)?)
            }
            // This column has too many values to be text, so its spellings will never be needed.
            _ if column.new_spellings > MAX_VALUES => None,
            _ => match self.dictionary.find(text) {
                None => {
                    column.new_spellings += 1;
                    self.new_spellings += 1;
                    // The spelling of a code such as `007` cannot be recovered from its number.
                    let is_code = kind == CellKind::Unmarked && text.starts_with('0');
                    let keep = self.new_spellings < SPELLING_BUDGET || column.words > 0 || is_code;
                    keep.then(|| self.dictionary.intern(text)).transpose()?
                }
                known => known,
            },
        };
        self.numbers.push(number);
        self.tags.push(StoredCell::new((kind, number), text_id).tag);
        Ok(())
    }

    #[inline]
    pub(crate) fn cell(&self, row: usize, column: usize) -> StoredCell {
        let at = row * self.width() + column;
        StoredCell { number: self.numbers[at], tag: self.tags[at] }
    }

    pub(crate) fn column(&self, j: usize) -> impl ExactSizeIterator<Item = StoredCell> + Clone {
        (0..self.rows()).map(move |row| self.cell(row, j))
    }

    /// The cell as it was typed if that was kept, and otherwise its number written out again.
    pub(crate) fn text(&self, cell: StoredCell) -> Cow<'_, str> {
        match (cell.text_id(), cell.kind()) {
            (Some(id), _) => self.dictionary.texts.get(id).into(),
            (_, CellKind::AmbiguousPoint) => format!("{:.3}", cell.number).into(),
            (_, CellKind::AmbiguousComma) => format!("{:.3}", cell.number).replace('.', ",").into(),
            _ => cell.number.to_string().into(),
        }
    }

    /// The cell's text as a message shows it.
    pub(crate) fn excerpt(&self, cell: StoredCell) -> String {
        excerpt(&*self.text(cell))
    }

    /// Keeps only these rows, which must be in increasing order.
    pub(crate) fn retain(&mut self, rows: &[usize]) {
        let width = self.width();
        for (to, &from) in rows.iter().enumerate() {
            self.numbers.copy_within(from * width..(from + 1) * width, to * width);
            self.tags.copy_within(from * width..(from + 1) * width, to * width);
        }
        self.numbers.truncate(rows.len() * width);
        self.tags.truncate(rows.len() * width);
    }

    /// Takes the cells' numbers and tags out of the store, with `gap` unused slots in front of each array.
    pub(crate) fn take_arrays(&mut self, gap: usize) -> Result<(Vec<f64>, Vec<u32>), OutOfMemory> {
        self.reserve(gap)?;
        self.numbers.splice(..0, iter::repeat_n(0.0, gap));
        self.tags.splice(..0, iter::repeat_n(0, gap));
        Ok((mem::take(&mut self.numbers), mem::take(&mut self.tags)))
    }

    pub(super) fn looks_numeric(&self, column: usize) -> Result<bool, OutOfMemory> {
        let ColumnSummary { numbers, words, .. } = self.columns[column];
        is_numeric_column([numbers, words], || self.count_distinct(column))
    }

    /// Counts a column's distinct numbers, and its distinct words.
    pub(crate) fn count_distinct(&self, column: usize) -> Result<[usize; 2], OutOfMemory> {
        let mut keys = memory::with_capacity(self.rows())?;
        let mut count = |key: fn(StoredCell) -> Option<u64>| {
            keys.clear();
            keys.extend(self.column(column).filter_map(key));
            keys.sort_unstable();
            keys.chunk_by(u64::eq).count()
        };
        Ok([
            count(|cell| cell.kind().is_number().then(|| cell.number.to_bits())),
            count(|cell| (cell.kind() == CellKind::Word).then(|| cell.tag.into())),
        ])
    }
}
