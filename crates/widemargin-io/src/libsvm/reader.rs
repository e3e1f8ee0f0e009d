//! Reads LIBSVM text, whole or in batches.

use std::fmt;
use std::io::{BufRead, Read};
use std::path::Path;

use widemargin_core::{Csr, IndexBase, memory};

use super::line;
use crate::error::excerpt;
use crate::number::to_class;
use crate::source::{self, CHUNK_BYTES, detect_arff, detect_binary};
use crate::{Cause, Dataset, Error, MAX_INDEX, MAX_LINE};

/// A batch ends once its rows and stored values add up to this number.
const BATCH_SIZE: usize = 1 << 18;

/// Reads LIBSVM text, plain or gzipped.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Reader {
    base: Option<IndexBase>,
    ignores_labels: bool,
    has_serial_numbers: bool,
}

impl Reader {
    /// A reader for a training file: indices count from 0 if that index occurs, and else from 1.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets whether indices count from 0 or from 1. Read every later file with the training file's base, since
    /// the later file may lack index 0 by chance.
    pub fn index_base(self, base: IndexBase) -> Self {
        Self { base: Some(base), ..self }
    }

    /// Keeps no labels, and accepts rows without one.
    pub fn ignore_labels(self) -> Self {
        Self { ignores_labels: true, ..self }
    }

    /// For a precomputed kernel: index 0 is not a feature, but the row's
    /// [serial number](Dataset::serial_numbers). The features count from 1.
    pub fn serial_numbers(self) -> Self {
        Self { has_serial_numbers: true, base: Some(IndexBase::One), ..self }
    }

    /// Reads a file.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Dataset, Error> {
        let (file, name) = source::open(path.as_ref())?;
        self.read(file, &name)
    }

    /// Reads any source, such as standard input. Errors call it `name`.
    pub fn read(&self, source: impl Read, name: &str) -> Result<Dataset, Error> {
        let mut batches = self.batches(source, name)?;
        let mut data = batches.read_rows(usize::MAX)?;
        if batches.index_base() == IndexBase::One {
            count_from_one(&mut data);
        }
        Ok(data)
    }

    /// Reads a source a few megabytes at a time, so that it need not fit in memory.
    pub fn batches<'a>(&self, source: impl Read + 'a, name: &str) -> Result<Batches<'a>, Error> {
        let (text, _) = source::unpack(source).map_err(|error| Error::new(name, None, error))?;
        Ok(Batches {
            reader: *self,
            text: Box::new(text),
            name: name.to_owned(),
            line: 0,
            has_index_zero: false,
            has_rows: false,
            has_ended: false,
        })
    }
}

/// The rows of a source, in batches. It ends after the first error.
///
/// Unless the reader's [base](Reader::index_base) is set, the batches count from 0, because whether that
/// index occurs is known only [at the end](Self::index_base).
pub struct Batches<'a> {
    reader: Reader,
    text: Box<dyn BufRead + 'a>,
    name: String,
    line: usize,
    has_index_zero: bool,
    has_rows: bool,
    has_ended: bool,
}

impl Batches<'_> {
    /// The base that [`Reader::read`] would give to the rows so far.
    pub fn index_base(&self) -> IndexBase {
        let inferred = if self.has_index_zero { IndexBase::Zero } else { IndexBase::One };
        self.reader.base.unwrap_or(inferred)
    }

    /// Reads until the rows and stored values add up to `limit`. The indices stay as written.
    fn read_rows(&mut self, limit: usize) -> Result<Dataset, Error> {
        let mut data = Dataset {
            name: self.name.clone(),
            labels: Vec::new(),
            serial_numbers: Vec::new(),
            first_non_class_line: None,
            rows: Csr::default(),
            columns: 0,
            base: IndexBase::Zero,
            has_index_below_base: false,
        };
        let Err(cause) = self.fill(&mut data, limit) else { return Ok(data) };
        let line = match cause {
            Cause::Io(_) | Cause::Empty | Cause::OtherFormat { .. } | Cause::OutOfMemory => None,
            _ => Some(self.line),
        };
        Err(Error::new(&self.name, line, cause))
    }

    fn fill(&mut self, data: &mut Dataset, limit: usize) -> Result<(), Cause> {
        let (mut buffer, mut items) = (Vec::new(), Vec::new());
        let size = |rows: &Csr| rows.offsets.len() + rows.values.len();
        while size(&data.rows) < limit && self.read_line(&mut buffer)? {
            // A carriage return on its own also ends a line.
            for text in buffer.trim_ascii_end().split(|&byte| byte == b'\r') {
                self.line += 1;
                let parsed = line::parse(text, &mut items);
                let Some(label) = parsed.map_err(|cause| self.diagnose(cause, &buffer))? else {
                    continue;
                };
                if !self.reader.ignores_labels {
                    let label =
                        label.ok_or_else(|| Cause::MissingLabel(excerpt(text.trim_ascii())))?;
                    if to_class(label).is_err() {
                        data.first_non_class_line.get_or_insert(self.line);
                    }
                    memory::reserve(&mut data.labels, 1)?;
                    data.labels.push(label);
                }
                self.push_items(data, &mut items)?;
            }
        }
        if self.has_rows { Ok(()) } else { Err(Cause::Empty) }
    }

    fn push_items(&mut self, data: &mut Dataset, items: &mut Vec<(u32, f64)>) -> Result<(), Cause> {
        memory::reserve(&mut data.rows.offsets, 1)?;
        memory::reserve(&mut data.rows.indices, items.len())?;
        memory::reserve(&mut data.rows.values, items.len())?;
        if self.reader.has_serial_numbers {
            let serial = items.extract_if(.., |&mut (index, _)| index == 0).next();
            memory::reserve(&mut data.serial_numbers, 1)?;
            data.serial_numbers.push(serial.map_or(0.0, |(_, serial)| serial));
        }
        // An explicit zero is not stored, but its index still counts towards the base and the width.
        self.has_index_zero |= items.first().is_some_and(|&(index, _)| index == 0);
        data.columns = items.last().map_or(0, |&(index, _)| index as usize + 1).max(data.columns);
        data.rows.push(items.iter().filter(|item| item.1 != 0.0).map(|&(j, x)| (j as usize, x)));
        self.has_rows = true;
        Ok(())
    }

    /// Returns false at the end. `read_until` aborts if it cannot allocate, so it may only fill reserved space.
    fn read_line(&mut self, line: &mut Vec<u8>) -> Result<bool, Cause> {
        line.clear();
        while !line.ends_with(b"\n") {
            memory::reserve(line, 1)?;
            let room = line.capacity().min(MAX_LINE + 1) - line.len();
            if self.text.by_ref().take(room as u64).read_until(b'\n', line)? == 0 {
                break;
            }
            if line.len() > MAX_LINE {
                self.line += 1;
                return Err(Cause::LongLine);
            }
        }
        Ok(!line.is_empty())
    }

    /// Replaces a line's error by a more helpful one if the file is really of another format.
    fn diagnose(&mut self, cause: Cause, line: &[u8]) -> Cause {
        let as_arff = || {
            let text = [&line[..line.len().min(CHUNK_BYTES)], self.text.fill_buf().ok()?].concat();
            detect_arff(&text, self.line - 1).map(Cause::Arff)
        };
        detect_binary(line).or_else(as_arff).unwrap_or(cause)
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Dataset, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut batch = (!self.has_ended).then(|| self.read_rows(BATCH_SIZE))?;
        if let (Ok(data), Some(IndexBase::One)) = (&mut batch, self.reader.base) {
            count_from_one(data);
        }
        let is_empty = batch.as_ref().is_ok_and(|data| data.features().rows() == 0);
        self.has_ended = is_empty || batch.is_err();
        (!is_empty).then_some(batch)
    }
}

impl fmt::Debug for Batches<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Batches({}, after line {})", self.name, self.line)
    }
}

/// Shifts the indices so that index 1 is column 0. Index 0, if it occurs, moves to the spare column `MAX_INDEX`.
fn count_from_one(data: &mut Dataset) {
    data.base = IndexBase::One;
    data.columns = data.columns.saturating_sub(1);
    let Csr { offsets, indices, values } = &mut data.rows;
    for row in offsets.windows(2) {
        let range = row[0] as usize..row[1] as usize;
        let (indices, values) = (&mut indices[range.clone()], &mut values[range]);
        if indices.first() == Some(&0) {
            indices[0] = MAX_INDEX + 1;
            indices.rotate_left(1);
            values.rotate_left(1);
            (data.columns, data.has_index_below_base) = (MAX_INDEX as usize + 1, true);
        }
        indices.iter_mut().for_each(|index| *index -= 1);
    }
}
