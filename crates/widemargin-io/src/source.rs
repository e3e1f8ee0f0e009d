//! Opens and unpacks a source of either format, and recognises the formats that this crate cannot read.

use std::fs::File;
use std::io::{self, BufRead, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::{Cause, Error};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
pub(crate) const UTF8_BOM: &[u8] = "\u{feff}".as_bytes();
/// How much of a source is read at a time. Its format is detected from the first chunk.
pub(crate) const CHUNK_BYTES: usize = 1 << 16;

/// Returns the file, and its name for messages.
pub(crate) fn open(path: &Path) -> Result<(File, String), Error> {
    let name = path.display().to_string();
    Ok((File::open(path).map_err(|error| Error::new(&name, None, error))?, name))
}

/// Decompresses gzip, and converts text with a byte-order mark (BOM) to UTF-8. Also returns whether it had a BOM.
pub(crate) fn unpack<'a>(source: impl Read + 'a) -> io::Result<(impl BufRead + 'a, bool)> {
    let (is_gzip, source) = starts_with(source, &[&GZIP_MAGIC])?;
    let bytes: Box<dyn Read> =
        if is_gzip { Box::new(MultiGzDecoder::new(source)) } else { Box::new(source) };
    let (has_bom, bytes) = starts_with(bytes, &[UTF8_BOM, b"\xff\xfe", b"\xfe\xff"])?;
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok((io::BufReader::with_capacity(CHUNK_BYTES, text), has_bom))
}

/// Returns whether the source starts with one of `magic`, and a reader that still yields all of it.
fn starts_with<R: Read>(mut source: R, magic: &[&[u8]]) -> io::Result<(bool, impl Read + use<R>)> {
    let mut head = Vec::new();
    source.by_ref().take(UTF8_BOM.len() as u64).read_to_end(&mut head)?;
    Ok((magic.iter().any(|magic| head.starts_with(magic)), io::Cursor::new(head).chain(source)))
}

/// Returns the cause for refusing a file that starts with binary data, naming its format if that is known.
pub(crate) fn detect_binary(start: &[u8]) -> Option<Cause> {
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
    // Most other binary formats have a zero byte in their header, but bzip2 may have none.
    known
        .map(|(_, format, remedy)| Cause::OtherFormat { format, remedy })
        .or_else(|| (start.contains(&0) || start.starts_with(b"BZh")).then_some(Cause::NotText))
}

/// Returns `Some` if the text is Weka's ARFF, holding the line number of its `@data` if the text reaches that far.
pub(crate) fn detect_arff(text: &[u8], lines_above: usize) -> Option<Option<usize>> {
    let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).zip(lines_above + 1..);
    let mut lines = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with(b"%"));
    let keyword = lines.next()?.0.split(u8::is_ascii_whitespace).next()?;
    let data = || lines.find(|(line, _)| line.eq_ignore_ascii_case(b"@data")).map(|(_, at)| at);
    keyword.eq_ignore_ascii_case(b"@relation").then(data)
}
