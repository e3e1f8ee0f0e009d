//! From bytes to UTF-8 with one line ending, a piece at a time.

use std::io::{self, BufRead, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Decoder, Encoding, UTF_8};

use crate::Cause;
use crate::format::{SAMPLE, binary_format, decode};
use crate::table::Note;

/// The bytes that an encoding is told from, counted from the first that are not ASCII.
const EVIDENCE: usize = 1 << 23;

pub(crate) struct Text<'a> {
    source: Box<dyn Read + 'a>,
    /// Read, and from the cursor on not yet decoded.
    bytes: io::Cursor<Vec<u8>>,
    /// Decoded, and from the cursor on not yet consumed.
    text: io::Cursor<Vec<u8>>,
    /// What the text is in, if not in UTF-8.
    legacy: Option<&'static Encoding>,
    /// Absent while all is ASCII.
    decoder: Option<Decoder>,
    has_bad_bytes: bool,
    has_ended: bool,
    follows_return: bool,
    tabs_are_spaces: bool,
}

impl<'a> Text<'a> {
    pub(crate) fn new(
        source: impl Read + 'a,
        legacy: Option<&'static Encoding>,
    ) -> Result<Self, Cause> {
        let ((mut source, has_mark), mut start) = (decode(source)?, Vec::new());
        source.by_ref().take(SAMPLE as u64).read_to_end(&mut start)?;
        if let Some(cause) = binary_format(&start) {
            return Err(cause);
        }
        Ok(Self {
            source: Box::new(source),
            bytes: io::Cursor::new(start),
            text: io::Cursor::default(),
            legacy,
            decoder: has_mark.then(|| UTF_8.new_decoder_without_bom_handling()),
            has_bad_bytes: false,
            has_ended: false,
            follows_return: false,
            tabs_are_spaces: false,
        })
    }

    /// The next lines, without consuming them. The last is whole, unless lines are huge.
    pub(crate) fn sample(&mut self) -> io::Result<&[u8]> {
        const SIZES: [usize; 2] = [1 << 19, 1 << 22];
        const FEWEST_LINES: usize = 4;
        for size in SIZES {
            let text = self.peek(size)?;
            let ends = || (0..text.len()).filter(|&at| text[at] == b'\n');
            if text.len() >= size && ends().nth(FEWEST_LINES - 1).is_some() {
                let len = ends().next_back().map_or(0, |end| end + 1);
                return Ok(&self.peek(len)?[..len]);
            }
        }
        self.peek(0)
    }

    /// At least the next `len` bytes, or all that are left.
    fn peek(&mut self, len: usize) -> io::Result<&[u8]> {
        while !self.has_ended && self.text.fill_buf()?.len() < len {
            self.decode_piece()?;
        }
        self.text.fill_buf()
    }

    pub(crate) fn take_tabs_as_spaces(&mut self) {
        self.tabs_are_spaces = true;
        replace_tabs(self.text.get_mut());
    }

    /// The encoding so far, unless it is UTF-8.
    pub(crate) fn legacy_encoding(&self) -> Option<&'static str> {
        self.decoder.as_ref().map(Decoder::encoding).filter(|&it| it != UTF_8).map(Encoding::name)
    }

    pub(crate) fn notes(&self) -> impl Iterator<Item = Note> {
        let encoding = self.legacy_encoding();
        let guess = encoding.filter(|_| self.legacy.is_none()).map(Note::GuessedEncoding);
        let loss = self.has_bad_bytes.then(|| Note::Undecodable(encoding.unwrap_or(UTF_8.name())));
        guess.into_iter().chain(loss)
    }

    fn decode_piece(&mut self) -> io::Result<()> {
        if self.bytes.fill_buf()?.is_empty() {
            self.bytes = io::Cursor::default();
            self.read_bytes(SAMPLE)?;
        }
        if self.decoder.is_none() && !self.bytes.fill_buf()?.is_ascii() {
            let is_whole = self.read_bytes(EVIDENCE)? < EVIDENCE;
            let encoding = encoding_of(self.bytes.get_ref(), is_whole, self.legacy);
            self.decoder = Some(encoding.new_decoder_without_bom_handling());
        }

        let bytes = self.bytes.fill_buf()?;
        let bytes = &bytes[..bytes.len().min(SAMPLE)];
        self.has_ended = bytes.is_empty();
        let mut piece = bytes.to_vec();
        if let Some(decoder) = &mut self.decoder {
            piece.resize(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or(0), 0);
            let (_, _, len, is_bad) = decoder.decode_to_utf8(bytes, &mut piece, self.has_ended);
            piece.truncate(len);
            self.has_bad_bytes |= is_bad;
        }
        let len = bytes.len();
        self.bytes.consume(len);

        self.normalise(&mut piece);
        self.text = io::Cursor::new([self.text.fill_buf()?, &piece].concat());
        Ok(())
    }

    fn read_bytes(&mut self, len: usize) -> io::Result<usize> {
        self.bytes.get_mut().try_reserve_exact(len)?;
        self.source.by_ref().take(len as u64).read_to_end(self.bytes.get_mut())
    }

    fn normalise(&mut self, piece: &mut Vec<u8>) {
        if self.follows_return || piece.contains(&b'\r') {
            piece.retain_mut(|byte| {
                let is_second_half = self.follows_return && *byte == b'\n';
                self.follows_return = *byte == b'\r';
                *byte = if self.follows_return { b'\n' } else { *byte };
                !is_second_half
            });
        }
        if self.tabs_are_spaces {
            replace_tabs(piece);
        }
    }
}

impl BufRead for Text<'_> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.peek(1)
    }

    #[inline]
    fn consume(&mut self, len: usize) {
        self.text.consume(len);
    }
}

impl Read for Text<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.peek(1)?;
        self.text.read(buffer)
    }
}

pub(crate) fn replace_tabs(text: &mut [u8]) {
    text.iter_mut().filter(|byte| **byte == b'\t').for_each(|byte| *byte = b' ');
}

/// Spreadsheets save in the encoding of the user's country, unless they are told otherwise.
fn encoding_of(
    bytes: &[u8],
    is_whole: bool,
    legacy: Option<&'static Encoding>,
) -> &'static Encoding {
    let guess = || {
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(bytes, is_whole);
        detector.guess(None, Utf8Detection::Deny)
    };
    match str::from_utf8(bytes) {
        // A part may end within a character.
        Err(error) if is_whole || error.error_len().is_some() => legacy.unwrap_or_else(guess),
        _ => UTF_8,
    }
}
