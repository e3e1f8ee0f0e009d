use std::fmt;
use std::fs::File;
use std::io::{BufRead, Read};
use std::path::Path;

use widemargin_core::{IndexBase, memory};

use crate::format::{SAMPLE, arff, binary_format, decode};
use crate::libsvm::line as parse;
use crate::{Cause, Dataset, Error, MAX_INDEX, MAX_LINE};

/// The rows and values, together, that end a batch.
const BATCH: usize = 1 << 18;

/// Reads LIBSVM text, plain or gzipped.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Reader {
    base: Option<IndexBase>,
    ignores_labels: bool,
    has_serials: bool,
}

impl Reader {
    /// A reader for a training file: indices count from 0 if that index occurs, and else from 1.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fixes the numbering. Every later file must be read with that of the training file, since it
    /// may just happen to lack index 0.
    pub fn index_base(self, base: IndexBase) -> Self {
        Self { base: Some(base), ..self }
    }

    /// Keeps no labels, and accepts rows without one.
    pub fn ignore_labels(self) -> Self {
        Self { ignores_labels: true, ..self }
    }

    /// For a precomputed kernel: index 0 is no feature, but the row's
    /// [serial number](Dataset::serial_numbers). The features count from 1.
    pub fn serial_numbers(self) -> Self {
        Self { has_serials: true, base: Some(IndexBase::One), ..self }
    }

    /// Reads a file.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Dataset, Error> {
        let name = path.as_ref().display().to_string();
        match File::open(path) {
            Ok(file) => self.read(file, &name),
            Err(error) => Err(Error::of(&name, error)),
        }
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
        let name = name.to_owned();
        match decode(source) {
            Ok((text, _)) => Ok(Batches {
                reader: *self,
                text: Box::new(text),
                name,
                line: 0,
                has_index_zero: false,
                has_rows: false,
                has_ended: false,
            }),
            Err(error) => Err(Error::of(&name, error)),
        }
    }
}

/// The rows of a source, in batches. It ends after the first error.
///
/// Unless the reader's [base](Reader::index_base) is fixed, the batches count from 0: whether that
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
    /// The numbering that [`Reader::read`] would give to the rows so far.
    pub fn index_base(&self) -> IndexBase {
        self.reader.base.unwrap_or(if self.has_index_zero {
            IndexBase::Zero
        } else {
            IndexBase::One
        })
    }

    /// Reads, with the indices as written, until there are `limit` rows and values together.
    fn read_rows(&mut self, limit: usize) -> Result<Dataset, Error> {
        let mut data = Dataset {
            name: self.name.clone(),
            labels: Vec::new(),
            serials: Vec::new(),
            odd_label: None,
            offsets: vec![0],
            indices: Vec::new(),
            values: Vec::new(),
            columns: 0,
            base: IndexBase::Zero,
            has_index_below_base: false,
        };
        self.fill(&mut data, limit).map_err(|cause| {
            let is_of_file = matches!(
                cause,
                Cause::Io(_) | Cause::Empty | Cause::OtherFormat { .. } | Cause::OutOfMemory
            );
            let line = Some(self.line).filter(|_| !is_of_file);
            Error { name: self.name.clone(), line, cause }
        })?;
        Ok(data)
    }

    fn fill(&mut self, data: &mut Dataset, limit: usize) -> Result<(), Cause> {
        let (mut buffer, mut items) = (Vec::new(), Vec::new());
        while data.offsets.len() + data.values.len() < limit && self.read_line(&mut buffer)? {
            // A lone carriage return ends a line too.
            for row in buffer.trim_ascii_end().split(|&byte| byte == b'\r') {
                self.line += 1;
                let parsed = parse::line(row, &mut items);
                let Some(label) = parsed.map_err(|cause| self.explain(cause, &buffer))? else {
                    continue;
                };
                memory::reserve(&mut data.offsets, 1)?;
                memory::reserve(&mut data.indices, items.len())?;
                memory::reserve(&mut data.values, items.len())?;
                if !self.reader.ignores_labels {
                    let label =
                        label.ok_or_else(|| Cause::MissingLabel(parse::quote(row.trim_ascii())))?;
                    if parse::class(label).is_err() {
                        data.odd_label.get_or_insert(self.line);
                    }
                    memory::reserve(&mut data.labels, 1)?;
                    data.labels.push(label);
                }
                if self.reader.has_serials {
                    let serial = items.extract_if(.., |&mut (index, _)| index == 0).next();
                    memory::reserve(&mut data.serials, 1)?;
                    data.serials.push(serial.map_or(0.0, |(_, serial)| serial));
                }
                // An explicit zero stores nothing, but it shows where the columns start and end.
                self.has_index_zero |= items.first().is_some_and(|&(index, _)| index == 0);
                data.columns =
                    items.last().map_or(0, |&(index, _)| index as usize + 1).max(data.columns);
                for &(index, value) in items.iter().filter(|&&(_, value)| value != 0.0) {
                    data.indices.push(index);
                    data.values.push(value);
                }
                data.offsets.push(data.values.len() as u64);
                self.has_rows = true;
            }
        }
        if self.has_rows { Ok(()) } else { Err(Cause::Empty) }
    }

    /// False at the end. `read_until` aborts if it cannot allocate, so it gets only the room that there is.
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

    /// A line's fault may be that the file is of another format.
    fn explain(&mut self, cause: Cause, line: &[u8]) -> Cause {
        let as_arff = || {
            let text = [&line[..line.len().min(SAMPLE)], self.text.fill_buf().ok()?].concat();
            arff(&text, self.line - 1).map(Cause::Arff)
        };
        binary_format(line).or_else(as_arff).unwrap_or(cause)
    }
}

impl Iterator for Batches<'_> {
    type Item = Result<Dataset, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut batch = (!self.has_ended).then(|| self.read_rows(BATCH))?;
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

/// Makes index 1 column 0. Index 0, if it occurs, goes to the one column that is left over.
fn count_from_one(data: &mut Dataset) {
    data.base = IndexBase::One;
    data.columns = data.columns.saturating_sub(1);
    for row in data.offsets.windows(2) {
        let range = row[0] as usize..row[1] as usize;
        let (indices, values) = (&mut data.indices[range.clone()], &mut data.values[range]);
        if indices.first() == Some(&0) {
            indices[0] = MAX_INDEX + 1;
            indices.rotate_left(1);
            values.rotate_left(1);
            (data.columns, data.has_index_below_base) = (MAX_INDEX as usize + 1, true);
        }
        indices.iter_mut().for_each(|index| *index -= 1);
    }
}
