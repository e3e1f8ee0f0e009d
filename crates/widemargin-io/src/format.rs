//! Which kind of file a source is.

use std::io::{self, BufRead, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::Error;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
/// The bytes of text that a format, or a table's delimiter, is told from.
pub(crate) const SAMPLE: usize = 1 << 16;

/// The kinds of data file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// For a [`Reader`](crate::Reader).
    Libsvm,
    /// CSV or TSV, for a [`TableReader`](crate::TableReader).
    Table,
}

impl Format {
    /// Tells the format from a source's first lines, and returns the whole source to read. `None` if they
    /// have neither an `index:value` nor a delimiter, and so may be bare labels or a single column.
    pub fn detect<'a>(
        source: impl Read + 'a,
        name: &str,
    ) -> Result<(Option<Self>, impl Read + 'a), Error> {
        let (mut text, mut head) =
            (decode(source).map_err(|error| Error::of(name, error))?, Vec::new());
        text.by_ref()
            .take(SAMPLE as u64)
            .read_to_end(&mut head)
            .map_err(|error| Error::of(name, error))?;

        let sample = String::from_utf8_lossy(&head);
        let lines = sample.split(['\n', '\r']).map(str::trim).filter(|line| !line.starts_with('#'));
        let vote = |line: &str| match line.split('#').next() {
            Some(data) if is_sparse_row(data) => Some(Self::Libsvm),
            _ => line.contains([',', ';', '\t', '|']).then_some(Self::Table),
        };
        let votes: Vec<Self> = lines.filter_map(vote).collect();
        let count = |format| votes.iter().filter(|&&vote| vote == format).count();
        let format = [Self::Table, Self::Libsvm]
            .into_iter()
            .filter(|&format| count(format) > 0)
            .max_by_key(|&format| count(format));
        Ok((format, io::Cursor::new(head).chain(text)))
    }
}

/// Whether a line starts as `label index:value`, with or without the label. Faults in the values are let
/// through, for the reader to name.
fn is_sparse_row(line: &str) -> bool {
    let is_number = |text: &str| text.parse::<f64>().is_ok();
    let is_item = |token: &str| {
        token.split_once(':').is_some_and(|(index, _)| is_number(index) || index == "qid")
    };
    let mut tokens = line.split_ascii_whitespace().take(4).peekable();
    let has_label = tokens.next_if(|labels| labels.split(',').all(is_number)).is_some();
    (has_label || !line.contains([',', ';', '|'])) && tokens.peek().is_some() && tokens.all(is_item)
}

/// The source as text: unpacked, and in UTF-8 if a byte-order mark names its encoding.
pub(crate) fn decode<'a>(mut source: impl Read + 'a) -> io::Result<impl BufRead + 'a> {
    let mut start = Vec::new();
    source.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut start)?;
    let is_gzip = start == GZIP_MAGIC;
    let source = io::Cursor::new(start).chain(source);
    let bytes: Box<dyn Read> =
        if is_gzip { Box::new(MultiGzDecoder::new(source)) } else { Box::new(source) };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(io::BufReader::with_capacity(1 << 16, text))
}

/// Other formats have a zero byte in their header; bzip2 need not.
pub(crate) fn is_binary(start: &[u8]) -> bool {
    start.contains(&0) || start.starts_with(b"BZh")
}
