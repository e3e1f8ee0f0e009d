//! Splits text into records, which are rows of cells, under a given dialect.

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};
use widemargin_core::memory::{self, OutOfMemory};

use super::DecodedText;
use crate::error::{ReadResult, UnnamedError};
use crate::limits::{MAX_CELL_BYTES, MAX_CELLS_PER_ROW, MAX_ROW_BYTES};
use crate::{Cause, TableFault};

/// How a table's cells are delimited and quoted.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub(crate) delimiter: u8,
    /// Whether any run of spaces and tabs is one delimiter.
    pub(crate) is_aligned: bool,
    pub(crate) quote: u8,
    /// Whether `'a'` is read as `a`, as Weka means it, even if `quote` is the double quote.
    pub(crate) strips_single_quotes: bool,
}

#[derive(Default)]
pub(crate) struct Record {
    pub(crate) line: usize,
    pub(crate) has_line_breaks: bool,
    /// The first line between the previous record and this one that has delimiters and nothing else.
    pub(crate) skipped_empty_row: Option<usize>,
    text: String,
    spans: Vec<CellSpan>,
}

#[derive(Clone, Copy, Default)]
struct CellSpan {
    start: u32,
    end: u32,
    is_quoted: bool,
}

impl Record {
    /// Returns the cell without its padding. Cells beyond the end of the row are empty.
    #[inline]
    pub(crate) fn cell(&self, column: usize) -> &str {
        let text = |span: &CellSpan| self.text.get(span.start as usize..span.end as usize);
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

    pub(crate) fn filled_cells(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }

    /// The length without the empty cells at the end.
    pub(crate) fn trimmed_len(&self) -> usize {
        self.cells().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    pub(crate) fn prepend_empty_cell(&mut self) {
        self.spans.insert(0, CellSpan::default());
    }

    pub(crate) fn remove_first_cell(&mut self) {
        self.spans.remove(0);
    }
}

pub(crate) struct RecordReader<'a> {
    pub(crate) text: DecodedText<'a>,
    pub(crate) dialect: Dialect,
    parser: csv_core::Reader,
    /// The number of the next line.
    line: usize,
    /// The first `len` bytes hold the cells of the row that is being read.
    buffer: Vec<u8>,
    len: usize,
}

impl<'a> RecordReader<'a> {
    pub(crate) fn new(mut text: DecodedText<'a>, dialect: Dialect, first_line: usize) -> Self {
        if dialect.is_aligned {
            text.treat_tabs_as_spaces();
        }
        let parser = ReaderBuilder::new()
            .delimiter(dialect.delimiter)
            .terminator(Terminator::Any(b'\n'))
            .quote(dialect.quote)
            .escape((dialect.quote == b'\'').then_some(b'\\'))
            .build();
        Self { text, dialect, parser, line: first_line, buffer: Vec::new(), len: 0 }
    }

    /// Reads the next row that is not blank, and returns false at the end. A line with just `""` counts as a row,
    /// since that is how a table of one column tells a missing cell from an empty line.
    pub(crate) fn read(&mut self, row: &mut Record) -> ReadResult<bool> {
        row.skipped_empty_row = None;
        while let Some(first) = self.skip_padding()? {
            if first == b'\n' {
                self.text.consume(1);
                self.line += 1;
                continue;
            }
            self.read_row(row)?;
            if row.trimmed_len() > 0 || row.len() == 1 && row.text.is_empty() {
                return Ok(true);
            }
            row.skipped_empty_row = row.skipped_empty_row.or((row.len() > 1).then_some(row.line));
        }
        Ok(false)
    }

    /// Reads rows until either limit is reached. After an error, `rows` still has those before it.
    pub(crate) fn read_many(
        &mut self,
        max_rows: usize,
        max_bytes: usize,
        rows: &mut Vec<Record>,
    ) -> ReadResult<()> {
        /// However wide the rows are, we need a header and a few rows to compare it with.
        const MIN_ROWS: usize = 4;
        let (mut row, mut bytes) = (Record::default(), 0);
        while rows.len() < max_rows
            && (bytes < max_bytes || rows.len() < MIN_ROWS)
            && self.read(&mut row)?
        {
            bytes += row.text.len() + size_of_val(row.spans.as_slice());
            rows.push(std::mem::take(&mut row));
        }
        Ok(())
    }

    fn read_row(&mut self, row: &mut Record) -> ReadResult<()> {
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
            if row.spans.len() == MAX_CELLS_PER_ROW {
                return Err(UnnamedError::at(row.line, TableFault::TooManyColumns));
            }
            memory::reserve(&mut row.spans, 1)?;
            row.spans.push(CellSpan { start: start as u32, end: self.len as u32, is_quoted });
        }
        row.has_line_breaks = self.line > row.line;
        self.line += 1;

        row.text.clear();
        row.text.try_reserve(self.len).or(Err(OutOfMemory))?;
        // The text is valid UTF-8, so this fails only if a delimiter outside ASCII has split a character.
        row.text.push_str(str::from_utf8(&self.buffer[..self.len]).or(Err(Cause::NotText))?);
        Ok(())
    }

    /// Appends a cell to the buffer, and returns whether it is the last of its row.
    #[inline]
    fn read_cell(&mut self) -> ReadResult<bool> {
        let (start, line) = (self.len, self.line);
        loop {
            if self.len == self.buffer.len() {
                let more = self.len.clamp(1 << 10, MAX_CELL_BYTES);
                self.buffer.try_reserve_exact(more).or(Err(OutOfMemory))?;
                self.buffer.resize(self.len + more, 0);
            }
            // Supply a line ending at the end of the text, since the last line may lack one.
            let text = self.text.peek(1)?;
            let is_at_end = text.is_empty();
            let input = if is_at_end { b"\n" } else { text };
            let (result, read, written) =
                self.parser.read_field(input, &mut self.buffer[self.len..]);
            self.text.consume(if is_at_end { 0 } else { read });
            self.len += written;
            let fault = match result {
                _ if self.len - start > MAX_CELL_BYTES => TableFault::LongCell,
                _ if self.len > MAX_ROW_BYTES => TableFault::LongRow,
                ReadFieldResult::Field { record_end } => return Ok(record_end),
                _ if is_at_end => TableFault::OpenQuote,
                _ => continue,
            };
            return Err(UnnamedError::at(line, fault));
        }
    }

    /// Skips spaces and tabs, after which the parser would not recognise an opening quote. Returns the next byte.
    #[inline]
    fn skip_padding(&mut self) -> ReadResult<Option<u8>> {
        let Dialect { delimiter, is_aligned, .. } = self.dialect;
        loop {
            match self.text.peek(1)?.first() {
                Some(&byte @ (b' ' | b'\t')) if is_aligned || byte != delimiter => {}
                next => return Ok(next.copied()),
            }
            self.text.consume(1);
        }
    }

    /// If the cell at `start` is enclosed in single quotes, removes them and any escapes, and returns true.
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
