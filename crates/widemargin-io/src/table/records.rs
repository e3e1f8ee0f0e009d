//! From bytes to rows of cells.

use csv::StringRecord;
use encoding_rs::{Encoding, UTF_8};

use super::TableFault;
use crate::format::SAMPLE;

const DELIMITERS: &[u8] = b",;\t|";

pub(super) struct Record {
    pub(super) line: usize,
    cells: StringRecord,
}

impl Record {
    /// Empty beyond the row's end.
    pub(super) fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", str::trim)
    }

    pub(super) fn cells(&self) -> impl DoubleEndedIterator<Item = &str> + ExactSizeIterator {
        (0..self.len()).map(|column| self.cell(column))
    }

    pub(super) fn len(&self) -> usize {
        self.cells.len()
    }

    pub(super) fn filled(&self) -> usize {
        self.cells().filter(|cell| !cell.is_empty()).count()
    }

    /// Whether the row is `""`: a truly empty line gives no record.
    pub(super) fn is_quoted_nothing(&self) -> bool {
        self.cells.as_slice().is_empty()
    }

    /// The length without the empty cells at the end.
    pub(super) fn reach(&self) -> usize {
        self.cells().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }
}

/// The text with one line ending, and its first lines blanked. Spreadsheets save in the encoding of the
/// user's country, unless they are told otherwise.
pub(super) fn text(bytes: &[u8], skipped: usize) -> String {
    let label = csv_nose::detect_encoding(bytes).name;
    let text = Encoding::for_label(label.as_bytes()).unwrap_or(UTF_8).decode(bytes).0;
    let mut text = text.replace("\r\n", "\n").replace('\r', "\n");
    let above = || text.split_inclusive('\n').take(skipped);
    text.replace_range(..above().map(str::len).sum::<usize>(), &"\n".repeat(above().count()));
    text
}

pub(super) fn delimiter(text: &str) -> u8 {
    // Padding and blank rows would only distract.
    let end = text.char_indices().nth(SAMPLE).map_or(text.len(), |(at, _)| at);
    let lines = || text[..end].lines().filter(|line| line.contains(char::is_alphanumeric));
    let sample = Vec::from_iter(lines()).join("\n").replace(' ', "");
    let sniffed = csv_nose::Sniffer::new().sniff_bytes(sample.as_bytes());
    let sniffed = sniffed.map(|found| found.dialect.delimiter).ok();
    // Decimal commas can look as regular as the delimiter between them.
    let has_decimal_commas = |other: char| {
        let is_numbers = |line: &&str| {
            let cells = || line.split(other).map(|cell| cell.trim().trim_matches('"'));
            cells().nth(1).is_some()
                && cells().any(|cell| cell.contains(',') && super::cell::is_number(cell))
        };
        2 * lines().filter(is_numbers).count() >= lines().count()
    };
    match sniffed.filter(|found| *found != b',' && DELIMITERS.contains(found)) {
        Some(found) => found,
        None => [b';', b'\t']
            .into_iter()
            .find(|&other| has_decimal_commas(other.into()))
            .unwrap_or(b','),
    }
}

/// Fails with the line of the fault.
pub(super) fn split(text: &str, delimiter: u8) -> Result<Vec<Record>, (usize, TableFault)> {
    let text = tidy(text, delimiter.into())?;
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    // A flexible reader of valid text cannot fail.
    let records = reader.records().map_while(Result::ok).map(|cells| {
        // The position is where the last row ended, before any empty lines.
        let (line, start) = cells.position().map_or((1, 0), |at| (at.line(), at.byte() as usize));
        let empty = text.as_bytes()[start..].iter().take_while(|&&byte| byte == b'\n').count();
        Record { line: line as usize + empty, cells }
    });
    Ok(records.collect())
}

/// Takes away the padding before an opening quote, which would make that quote plain text. A quote that
/// is never closed would swallow the rest of the file.
fn tidy(text: &str, delimiter: char) -> Result<String, (usize, TableFault)> {
    let mut out = String::with_capacity(text.len());
    let (mut cell_start, mut opened_at) = (Some(0), None);
    for c in text.chars() {
        match (c, opened_at, cell_start) {
            // A doubled quote closes the cell and opens it again.
            ('"', Some(_), _) => (opened_at, cell_start) = (None, Some(out.len() + 1)),
            (_, Some(_), _) => {}
            ('"', None, Some(start)) => {
                out.truncate(start);
                opened_at = Some(start);
            }
            _ if c == delimiter || c == '\n' => cell_start = Some(out.len() + 1),
            (' ' | '\t', ..) if !out.ends_with('"') => {}
            _ => cell_start = None,
        }
        out.push(c);
    }
    match opened_at {
        Some(at) => Err((1 + out[..at].matches('\n').count(), TableFault::OpenQuote)),
        None => Ok(out),
    }
}
