//! Decodes a source to UTF-8 with `\n` line endings, one chunk at a time.

use std::io::{self, BufRead, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, Encoding, UTF_8};

use crate::source::{CHUNK_BYTES, detect_binary, unpack};
use crate::{Cause, Note};

/// The encoding is detected from this many bytes, counted from the first chunk that is not ASCII.
const DETECTION_BYTES: usize = 1 << 23;

#[derive(Default)]
pub(crate) struct DecodedText<'a> {
    /// `None` once everything has been decoded.
    source: Option<Box<dyn Read + 'a>>,
    /// The cursor is at the first byte that has not been decoded.
    raw: Cursor<Vec<u8>>,
    /// The cursor is at the first byte that has not been consumed.
    decoded: Cursor<Vec<u8>>,
    /// The encoding to assume if the text is not UTF-8. Without one, it is guessed.
    fallback: Option<&'static Encoding>,
    /// `None` as long as the text has been ASCII.
    decoder: Option<Decoder>,
    has_invalid_bytes: bool,
    follows_carriage_return: bool,
    tabs_are_spaces: bool,
}

impl<'a> DecodedText<'a> {
    pub(crate) fn new(
        source: impl Read + 'a,
        fallback: Option<&'static Encoding>,
    ) -> Result<Self, Cause> {
        let (source, has_bom) = unpack(source)?;
        let decoder = has_bom.then(|| UTF_8.new_decoder_without_bom_handling());
        let mut text =
            Self { source: Some(Box::new(source)), fallback, decoder, ..Self::default() };
        text.read_raw(CHUNK_BYTES)?;
        detect_binary(text.raw.get_ref()).map_or(Ok(text), Err)
    }

    /// Wraps a copy of a [sample](Self::sample), which is already decoded.
    pub(crate) fn from_sample(sample: &[u8]) -> Self {
        Self { decoded: Cursor::new(sample.to_vec()), ..Self::default() }
    }

    /// Returns the next lines without consuming them. The last one is complete, unless the lines are huge.
    pub(crate) fn sample(&mut self) -> io::Result<&[u8]> {
        const SIZES: [usize; 2] = [1 << 19, 1 << 22];
        const MIN_LINES: usize = 4;
        for size in SIZES {
            let text = self.peek(size)?;
            let line_ends = || (0..text.len()).filter(|&at| text[at] == b'\n');
            if text.len() >= size && line_ends().nth(MIN_LINES - 1).is_some() {
                let len = line_ends().next_back().map_or(0, |end| end + 1);
                return Ok(&self.peek(len)?[..len]);
            }
        }
        self.peek(0)
    }

    /// Returns at least the next `len` bytes, or all that are left, without consuming them.
    #[inline]
    pub(super) fn peek(&mut self, len: usize) -> io::Result<&[u8]> {
        while self.source.is_some() && self.decoded.fill_buf()?.len() < len {
            self.decode_chunk()?;
        }
        self.decoded.fill_buf()
    }

    #[inline]
    pub(super) fn consume(&mut self, len: usize) {
        self.decoded.consume(len);
    }

    /// Returns how many lines it has skipped, which is fewer than `lines` if the text ends first.
    pub(crate) fn skip_lines(&mut self, lines: usize) -> io::Result<usize> {
        let mut skipped = 0;
        while skipped < lines && !self.peek(1)?.is_empty() {
            let text = self.peek(1)?;
            let line_end = text.iter().position(|&byte| byte == b'\n');
            let len = line_end.map_or(text.len(), |end| end + 1);
            self.consume(len);
            skipped += usize::from(line_end.is_some());
        }
        Ok(skipped)
    }

    pub(super) fn treat_tabs_as_spaces(&mut self) {
        self.tabs_are_spaces = true;
        replace_tabs(self.decoded.get_mut());
    }

    /// The encoding of the text so far, unless that is UTF-8.
    pub(crate) fn legacy_encoding(&self) -> Option<&'static str> {
        self.decoder.as_ref().map(Decoder::encoding).filter(|&it| it != UTF_8).map(Encoding::name)
    }

    pub(crate) fn notes(&self) -> impl Iterator<Item = Note> {
        let legacy = self.legacy_encoding();
        let guess = legacy.filter(|_| self.fallback.is_none()).map(Note::GuessedEncoding);
        let loss = self.has_invalid_bytes.then(|| Note::Undecodable(legacy.unwrap_or("UTF-8")));
        guess.into_iter().chain(loss)
    }

    fn decode_chunk(&mut self) -> io::Result<()> {
        if self.raw.fill_buf()?.is_empty() {
            self.raw = Cursor::default();
            self.read_raw(CHUNK_BYTES)?;
        }
        if self.decoder.is_none() && !self.raw.fill_buf()?.is_ascii() {
            let is_complete = self.read_raw(DETECTION_BYTES)? < DETECTION_BYTES;
            self.decoder =
                Some(self.detect_encoding(is_complete).new_decoder_without_bom_handling());
        }

        let raw = self.raw.fill_buf()?;
        let len = raw.len().min(CHUNK_BYTES);
        let mut chunk = raw[..len].to_vec();
        if let Some(decoder) = &mut self.decoder {
            chunk.resize(decoder.max_utf8_buffer_length(len).unwrap_or(0), 0);
            let (.., written, is_invalid) =
                decoder.decode_to_utf8(&raw[..len], &mut chunk, len == 0);
            chunk.truncate(written);
            self.has_invalid_bytes |= is_invalid;
        }
        self.raw.consume(len);
        self.source.take_if(|_| len == 0);

        self.normalize_whitespace(&mut chunk);
        self.decoded = Cursor::new([self.decoded.fill_buf()?, &chunk].concat());
        Ok(())
    }

    fn read_raw(&mut self, len: usize) -> io::Result<usize> {
        let Some(source) = &mut self.source else { return Ok(0) };
        self.raw.get_mut().try_reserve_exact(len)?;
        source.take(len as u64).read_to_end(self.raw.get_mut())
    }

    /// Spreadsheets save in the legacy encoding of the user's country by default, so UTF-8 cannot be assumed.
    fn detect_encoding(&self, is_complete: bool) -> &'static Encoding {
        let guess = || {
            let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
            detector.feed(self.raw.get_ref(), is_complete);
            detector.guess(None, Utf8Detection::Deny)
        };
        // An incomplete text may be cut off in the middle of a valid character.
        let is_utf8 = str::from_utf8(self.raw.get_ref())
            .map_or_else(|error| !is_complete && error.error_len().is_none(), |_| true);
        if is_utf8 { UTF_8 } else { self.fallback.unwrap_or_else(guess) }
    }

    /// Turns `\r\n` and `\r` into `\n`, even where a chunk ends between the two bytes.
    fn normalize_whitespace(&mut self, chunk: &mut Vec<u8>) {
        if self.follows_carriage_return || chunk.contains(&b'\r') {
            chunk.retain_mut(|byte| {
                let ends_crlf = self.follows_carriage_return && *byte == b'\n';
                self.follows_carriage_return = *byte == b'\r';
                *byte = if self.follows_carriage_return { b'\n' } else { *byte };
                !ends_crlf
            });
        }
        if self.tabs_are_spaces {
            replace_tabs(chunk);
        }
    }
}

fn replace_tabs(text: &mut [u8]) {
    text.iter_mut().filter(|byte| **byte == b'\t').for_each(|byte| *byte = b' ');
}
