//! Which kind of file a source is.

use std::io::{self, BufRead, Read};
use std::mem;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use widemargin_core::memory;

use crate::{Cause, Error};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// The bytes of text that a format is told from.
pub(crate) const SAMPLE: usize = 1 << 16;
/// The most that it grows to, while it has too little beside comments.
const LONGEST_SAMPLE: usize = 1 << 25;
const ENOUGH: usize = 1 << 8;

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
    /// have neither an `index:value` nor several cells, and so may be bare labels or a single column.
    pub fn detect<'a>(
        source: impl Read + 'a,
        name: &str,
    ) -> Result<(Option<Self>, impl Read + 'a), Error> {
        let refuse = |error| Error::of(name, error);
        let ((mut text, has_mark), mut head) = (decode(source).map_err(refuse)?, Vec::new());
        // NumPy writes its header as a comment, however wide it is.
        while head.len() < LONGEST_SAMPLE && data_lines(&head).flatten().nth(ENOUGH).is_none() {
            let more = head.len().max(SAMPLE);
            memory::reserve(&mut head, more).map_err(|error| Error::of(name, error))?;
            if text.by_ref().take(more as u64).read_to_end(&mut head).map_err(refuse)? == 0 {
                break;
            }
        }
        let mark = if has_mark { BYTE_ORDER_MARK } else { b"" };
        Ok((Self::of(&head), mark.chain(io::Cursor::new(head)).chain(text)))
    }

    fn of(sample: &[u8]) -> Option<Self> {
        let (mut sparse, mut delimited, mut spaced) = (0, 0, 0);
        for line in data_lines(sample) {
            let line = String::from_utf8_lossy(&line[..line.len().min(SAMPLE)]);
            let data = line.split('#').next().unwrap_or_default().trim();
            if is_sparse_row(data) {
                sparse += 1;
            } else if line.trim().contains([',', ';', '\t', '|']) {
                delimited += 1;
            } else if data.contains(' ') && !data.split(' ').take(2).any(is_item) {
                spaced += 1;
            }
        }
        match sparse {
            0 if delimited + spaced == 0 => None,
            1.. if sparse >= delimited => Some(Self::Libsvm),
            _ => Some(Self::Table),
        }
    }
}

fn data_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = text.split(|byte| b"\n\r".contains(byte)).map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty() && !line.starts_with(b"#"))
}

fn is_number(text: &str) -> bool {
    text.parse::<f64>().is_ok()
}

fn is_item(token: &str) -> bool {
    token.split_once(':').is_some_and(|(index, _)| is_number(index) || index == "qid")
}

/// Whether a line starts as `label index:value`, with or without the label. Faults in the values are let
/// through, for the reader to name.
fn is_sparse_row(line: &str) -> bool {
    let mut tokens = line.split_ascii_whitespace().take(4).peekable();
    let has_label = tokens.next_if(|labels| labels.split(',').all(is_number)).is_some();
    let mut awaits_value = false;
    (has_label || !line.contains([',', ';', '|']))
        && tokens.peek().is_some()
        && tokens
            .all(|token| mem::replace(&mut awaits_value, token.ends_with(':')) || is_item(token))
}

/// The source as text: unpacked, and in UTF-8 if it has a byte-order mark. Also whether it had one.
pub(crate) fn decode<'a>(source: impl Read + 'a) -> io::Result<(impl BufRead + 'a, bool)> {
    let (is_gzip, source) = starts_with(source, &[&GZIP_MAGIC])?;
    let bytes: Box<dyn Read> =
        if is_gzip { Box::new(MultiGzDecoder::new(source)) } else { Box::new(source) };
    let (has_mark, bytes) = starts_with(bytes, &[BYTE_ORDER_MARK, b"\xff\xfe", b"\xfe\xff"])?;
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok((io::BufReader::with_capacity(SAMPLE, text), has_mark))
}

/// Whether a source starts with one of these, and the whole source.
fn starts_with<R: Read>(mut source: R, starts: &[&[u8]]) -> io::Result<(bool, impl Read + use<R>)> {
    let mut head = Vec::new();
    source.by_ref().take(BYTE_ORDER_MARK.len() as u64).read_to_end(&mut head)?;
    Ok((starts.iter().any(|start| head.starts_with(start)), io::Cursor::new(head).chain(source)))
}

/// What a file is, if it does not start as text.
pub(crate) fn binary_format(start: &[u8]) -> Option<Cause> {
    const SAVE_AS: &str = "a spreadsheet's Save As";
    const KNOWN: [(&[u8], &str, &str); 6] = [
        (b"PK\x03\x04", "an Excel workbook (.xlsx) or another zip archive", SAVE_AS),
        (b"\xd0\xcf\x11\xe0", "an Excel workbook (.xls)", SAVE_AS),
        (b"PAR1\x15", "Parquet", "pandas' `read_parquet` and `to_csv`"),
        (b"ARROW1\0", "Feather", "pandas' `read_feather` and `to_csv`"),
        (b"\x89HDF\r\n", "HDF5", "pandas' `read_hdf` and `to_csv`"),
        (b"\x93NUMPY", "a NumPy array (.npy)", "NumPy's `load` and `savetxt`"),
    ];
    let known = KNOWN.into_iter().find(|(magic, ..)| start.starts_with(magic));
    // Other formats have a zero byte in their header; bzip2 need not.
    known
        .map(|(_, format, remedy)| Cause::OtherFormat { format, remedy })
        .or_else(|| (start.contains(&0) || start.starts_with(b"BZh")).then_some(Cause::NotText))
}

/// If a text starts as ARFF does, the line of its `@data`, if it has that. So many lines are `above` the text.
pub(crate) fn arff(text: &[u8], above: usize) -> Option<Option<usize>> {
    let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).zip(above + 1..);
    let mut lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with(b"%"));
    let keyword = lines.next()?.0.split(u8::is_ascii_whitespace).next()?;
    let data = || lines.find(|(line, _)| line.eq_ignore_ascii_case(b"@data")).map(|(_, at)| at);
    keyword.eq_ignore_ascii_case(b"@relation").then(data)
}
