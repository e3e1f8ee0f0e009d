//! From text to rows of cells.

use std::io::BufRead;

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};
use widemargin_core::memory::{self, OutOfMemory};

use crate::Cause;
use crate::error::table_fault::{Failure, MAX_CELL, MAX_CELLS, MAX_ROW};
use crate::table::TableFault;

/// How a table's cells are set apart.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub(crate) delimiter: u8,
    /// Whether a run of delimiters counts as one.
    pub(crate) is_aligned: bool,
    /// What encloses a cell that has the delimiter in it.
    pub(crate) quote: u8,
    /// Whether `'a'` is `a`, as Weka means it, whatever the `quote` is.
    pub(crate) strips_single_quotes: bool,
}

#[derive(Default)]
pub(crate) struct Record {
    pub(crate) line: usize,
    pub(crate) has_line_breaks: bool,
    /// The first line since the last record that has delimiters and nothing else.
    pub(crate) empty_row: Option<usize>,
    text: String,
    spans: Vec<Span>,
}

#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    end: u32,
    is_quoted: bool,
}

impl Record {
    /// Empty beyond the row's end.
    #[inline]
    pub(crate) fn cell(&self, column: usize) -> &str {
        let text = |span: &Span| self.text.get(span.start as usize..span.end as usize);
        self.spans.get(column).and_then(text).map_or("", str::trim)
    }

    pub(crate) fn cells(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        (0..self.len()).map(|column| self.cell(column))
    }

    pub(crate) fn is_quoted(&self, column: usize) -> bool {
        self.spans[column].is_quoted
    }

    pub(crate) fn unquoted_cells(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).filter(|&column| !self.is_quoted(column)).map(|column| self.cell(column))
    }

    pub(crate) fn len(&self) -> usize {
        self.spans.len()
    }

    /// About how much memory it takes.
    pub(crate) fn bytes(&self) -> usize {
        self.text.len() + size_of_val(self.spans.as_slice())
    }

    pub(crate) fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }

    /// The length without the empty cells at the end.
    pub(crate) fn reach(&self) -> usize {
        self.cells().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    pub(crate) fn prepend_empty_cell(&mut self) {
        self.spans.insert(0, Span::default());
    }

    pub(crate) fn remove_first_cell(&mut self) {
        self.spans.remove(0);
    }
}

pub(crate) struct Records<R> {
    pub(crate) text: R,
    pub(crate) dialect: Dialect,
    parser: csv_core::Reader,
    /// The line that comes next.
    line: usize,
    /// The cells of the row that is being read take its first `len` bytes.
    buffer: Vec<u8>,
    len: usize,
}

impl<R: BufRead> Records<R> {
    /// So many lines are `above` the text.
    pub(crate) fn new(text: R, dialect: Dialect, above: usize) -> Self {
        let parser = ReaderBuilder::new()
            .delimiter(dialect.delimiter)
            .terminator(Terminator::Any(b'\n'))
            .quote(dialect.quote)
            .escape((dialect.quote == b'\'').then_some(b'\\'))
            .build();
        Self { text, dialect, parser, line: above + 1, buffer: Vec::new(), len: 0 }
    }

    /// Reads the next row that is not blank, and is false at the end. A lone `""` counts as a row, since that is
    /// how a single column keeps a missing cell apart from an empty line.
    pub(crate) fn read(&mut self, row: &mut Record) -> Result<bool, Failure> {
        row.empty_row = None;
        while let Some(first) = self.skip_padding()? {
            if first == b'\n' {
                self.text.consume(1);
                self.line += 1;
                continue;
            }
            self.read_row(row)?;
            if row.reach() > 0 || row.len() == 1 && row.text.is_empty() {
                return Ok(true);
            }
            row.empty_row = row.empty_row.or(Some(row.line).filter(|_| row.len() > 1));
        }
        Ok(false)
    }

    /// The next rows: as many as `rows`, or else those that fill `bytes`. On failure, those before it are kept.
    pub(crate) fn read_some(
        &mut self,
        (rows, bytes): (usize, usize),
        into: &mut Vec<Record>,
    ) -> Result<(), Failure> {
        /// However wide they are, a header and some rows to compare it with.
        const FEWEST: usize = 4;
        let (mut row, mut taken) = (Record::default(), 0);
        while into.len() < rows && (taken < bytes || into.len() < FEWEST) && self.read(&mut row)? {
            taken += row.bytes();
            into.push(std::mem::take(&mut row));
        }
        Ok(())
    }

    fn read_row(&mut self, row: &mut Record) -> Result<(), Failure> {
        row.spans.clear();
        (row.line, self.len) = (self.line, 0);
        let mut has_ended = false;
        while !has_ended {
            let (first, start) = (self.skip_padding()?, self.len);
            has_ended = self.read_cell()?;
            let mut is_quoted = first == Some(self.dialect.quote);
            if is_quoted {
                let cell = &self.buffer[start..self.len];
                self.line += cell.iter().filter(|&&byte| byte == b'\n').count();
            } else if first == Some(b'\'') && self.dialect.strips_single_quotes {
                is_quoted = self.strip_single_quotes(start);
            } else if self.dialect.is_aligned && self.len == start {
                continue;
            }
            if row.spans.len() == MAX_CELLS {
                return Err(Failure::at(row.line, TableFault::TooManyColumns));
            }
            memory::reserve(&mut row.spans, 1)?;
            row.spans.push(Span { start: start as u32, end: self.len as u32, is_quoted });
        }
        row.has_line_breaks = self.line > row.line;
        self.line += 1;

        row.text.clear();
        row.text.try_reserve(self.len).or(Err(OutOfMemory))?;
        // Only a delimiter beyond ASCII can cut a character.
        row.text.push_str(str::from_utf8(&self.buffer[..self.len]).or(Err(Cause::NotText))?);
        Ok(())
    }

    /// Adds a cell to the buffer, and tells whether it ends its row.
    #[inline]
    fn read_cell(&mut self) -> Result<bool, Failure> {
        let (start, line) = (self.len, self.line);
        loop {
            if self.len == self.buffer.len() {
                let more = self.len.clamp(1 << 10, MAX_CELL);
                self.buffer.try_reserve_exact(more).or(Err(OutOfMemory))?;
                self.buffer.resize(self.len + more, 0);
            }
            // The last line may lack its ending.
            let text = self.text.fill_buf()?;
            let is_last = text.is_empty();
            let input = if is_last { b"\n" } else { text };
            let (result, read, written) =
                self.parser.read_field(input, &mut self.buffer[self.len..]);
            self.text.consume(if is_last { 0 } else { read });
            self.len += written;
            let fault = match result {
                _ if self.len - start > MAX_CELL => TableFault::LongCell,
                _ if self.len > MAX_ROW => TableFault::LongRow,
                ReadFieldResult::Field { record_end } => return Ok(record_end),
                _ if is_last => TableFault::OpenQuote,
                _ => continue,
            };
            return Err(Failure::at(line, fault));
        }
    }

    /// The byte after any padding, which would make an opening quote plain text.
    #[inline]
    fn skip_padding(&mut self) -> Result<Option<u8>, Failure> {
        let Dialect { delimiter, is_aligned, .. } = self.dialect;
        loop {
            match self.text.fill_buf()?.first() {
                Some(&byte @ (b' ' | b'\t')) if is_aligned || byte != delimiter => {}
                next => return Ok(next.copied()),
            }
            self.text.consume(1);
        }
    }

    /// If the buffer's last cell is wholly within single quotes, takes them and any escapes away.
    fn strip_single_quotes(&mut self, start: usize) -> bool {
        let mut bytes = self.buffer[start + 1..self.len].trim_ascii_end().iter();
        let mut inner = Vec::new();
        loop {
            match bytes.next() {
                Some(b'\'') if bytes.len() == 0 => break,
                Some(b'\'') | None => return false,
                Some(b'\\') => inner.extend(bytes.next()),
                Some(&byte) => inner.push(byte),
            }
        }
        self.len = start + inner.len();
        self.buffer[start..self.len].copy_from_slice(&inner);
        true
    }
}
