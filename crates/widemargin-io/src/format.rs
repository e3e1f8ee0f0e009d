//! Tells LIBSVM text from a table by its first lines.

use std::io::{self, Read};
use std::mem;

use widemargin_core::memory;

use crate::Error;
use crate::source::{CHUNK_BYTES, UTF8_BOM, unpack};

/// The sample grows until it has this many bytes outside comments, or reaches [`MAX_SAMPLE_BYTES`].
const MIN_DATA_BYTES: usize = 1 << 8;
const MAX_SAMPLE_BYTES: usize = 1 << 25;

/// The kinds of data file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// LIBSVM text, for a [`Reader`](crate::Reader).
    Libsvm,
    /// CSV or TSV, for a [`TableReader`](crate::TableReader).
    Table,
}

impl Format {
    /// Detects the format from a source's first lines, and returns a reader that still yields the whole source.
    /// The format is `None` if those lines have neither an `index:value` nor several cells: they could then be
    /// bare labels or a single column.
    pub fn detect<'a>(
        source: impl Read + 'a,
        name: &str,
    ) -> Result<(Option<Self>, impl Read + 'a), Error> {
        let refuse = |error| Error::new(name, None, error);
        let ((mut text, has_bom), mut sample) = (unpack(source).map_err(refuse)?, Vec::new());
        // One chunk may not reach the data, since NumPy writes even a very wide header as a comment.
        let lacks_data = |sample: &[u8]| data_lines(sample).flatten().nth(MIN_DATA_BYTES).is_none();
        while sample.len() < MAX_SAMPLE_BYTES && lacks_data(&sample) {
            let more = sample.len().max(CHUNK_BYTES);
            memory::reserve(&mut sample, more).map_err(|error| Error::new(name, None, error))?;
            if text.by_ref().take(more as u64).read_to_end(&mut sample).map_err(refuse)? == 0 {
                break;
            }
        }
        let bom = if has_bom { UTF8_BOM } else { b"" };
        Ok((Self::of_sample(&sample), bom.chain(io::Cursor::new(sample)).chain(text)))
    }

    fn of_sample(sample: &[u8]) -> Option<Self> {
        let (mut sparse, mut delimited, mut spaced) = (0, 0, 0);
        for line in data_lines(sample) {
            let line = String::from_utf8_lossy(&line[..line.len().min(CHUNK_BYTES)]);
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

/// Whether a line starts like `label index:value`, with or without the label. The values are not checked, so that
/// the reader can report a bad one.
fn is_sparse_row(line: &str) -> bool {
    let mut tokens = line.split_ascii_whitespace().take(4).peekable();
    let has_label = tokens.next_if(|labels| labels.split(',').all(is_number)).is_some();
    let mut awaits_value = false;
    (has_label || !line.contains([',', ';', '|']))
        && tokens.peek().is_some()
        && tokens
            .all(|token| mem::replace(&mut awaits_value, token.ends_with(':')) || is_item(token))
}
