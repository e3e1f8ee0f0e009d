//! Labelled rows in a temporary file, read back in batches that each sample the whole file.
//!
//! The file is cut into blocks, and batch `k` of `K` has blocks `k`, `k + K`, `k + 2K` and so on.
//! So it hardly matters if the rows came sorted by class or by date.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use widemargin_core::{AsFeatures, Csr, Features, IndexBase};

use crate::{Error, MAX_CLASSES};

/// A block has about 48 KiB of records, and a batch about 6 MiB.
const BLOCK_RECORDS: u64 = 1 << 12;
const BATCH_RECORDS: u64 = 1 << 19;
/// Marks the record that starts a row. No column index has this bit.
const ROW_START: u32 = 1 << 31;

/// A key and an `f64`: a column and its value, or the number of a row's label and its weight.
type Record = [u32; 3];

fn record(key: u32, value: f64) -> Record {
    let [low, high] = bytemuck::cast(value);
    [key, low, high]
}

/// Training data that need not fit in memory. See [`Svc::fit_spool`](crate::Svc::fit_spool).
///
/// Rows may come in any order, also sorted by class. They are kept in the system's folder for
/// temporary files, at 12 bytes for each non-zero, until the spool is dropped.
///
/// ```
/// use widemargin::{FitOptions, Kernel, Spool, Svc};
///
/// let mut spool = Spool::new()?;
/// spool.push(&[[0.0], [-1.0]], &["low", "low"], None)?;
/// spool.push(&[[2.0], [3.0]], &["high", "high"], None)?;
/// let model = Svc::new().kernel(Kernel::linear()).fit_spool(&mut spool, FitOptions::new())?;
/// assert_eq!(model.predict_one(&[1.5])?, &"high");
/// # Ok::<(), widemargin::Error>(())
/// ```
pub struct Spool<L> {
    file: File,
    /// The record that each block starts at.
    blocks: Vec<u64>,
    records: u64,
    /// Each label's number in the file, and its total weight.
    pub(crate) classes: BTreeMap<L, (u32, f64)>,
    rows: u64,
    width: usize,
    index_base: Option<IndexBase>,
    /// What to subtract from each stored column index, so that columns count from 0.
    index_offset: u32,
}

fn file_error(cause: io::Error) -> Error {
    let message = format!("cannot keep a temporary copy of the rows here: {cause}");
    Error::Io { path: tempfile::env::temp_dir(), cause: io::Error::new(cause.kind(), message) }
}

impl<L: Ord + Clone> Spool<L> {
    /// An empty spool.
    pub fn new() -> Result<Self, Error> {
        Ok(Self {
            file: tempfile::tempfile().map_err(file_error)?,
            blocks: Vec::new(),
            records: 0,
            classes: BTreeMap::new(),
            rows: 0,
            width: 0,
            index_base: None,
            index_offset: 0,
        })
    }

    /// Adds rows, each with a label and perhaps a [weight](crate::FitOptions::sample_weights).
    /// After an error, none of them has been added.
    pub fn push(
        &mut self,
        x: &(impl AsFeatures + ?Sized),
        y: &[L],
        weights: Option<&[f64]>,
    ) -> Result<(), Error> {
        let x = x.as_features()?;
        Error::require_length("labels", y, x.rows())?;
        weights.map_or(Ok(()), |weights| Error::require_length("weights", weights, x.rows()))?;
        x.check_finite()?;
        if self.rows > 0 {
            x.check_width(self.width)?;
            Error::require_index_base(self.index_base, x.index_base())?;
        }

        let (mut classes, mut records, mut blocks) = (self.classes.clone(), Vec::new(), Vec::new());
        for (i, (row, label)) in x.iter().zip(y).enumerate() {
            let weight = weights.map_or(1.0, |weights| weights[i]);
            Error::require_non_negative("a sample weight", weight)?;
            let (next, position) = (classes.len() as u32, self.records + records.len() as u64);
            let (class, total) = classes.entry(label.clone()).or_insert((next, 0.0));
            *total += weight;
            let block_start = blocks.last().or(self.blocks.last());
            if block_start.is_none_or(|start| position >= start + BLOCK_RECORDS) {
                blocks.push(position);
            }
            records.push(record(ROW_START | *class, weight));
            row.for_each(|j, x| {
                records.extend((x != 0.0).then(|| record(j as u32 + self.index_offset, x)))
            });
            if classes.len() > MAX_CLASSES {
                return Err(Error::TooManyClasses);
            }
        }
        self.seek(self.records)?.write_all(bytemuck::cast_slice(&records)).map_err(file_error)?;
        self.blocks.extend(blocks);
        self.records += records.len() as u64;
        self.rows += x.rows() as u64;
        (self.classes, self.width) = (classes, self.width.max(x.columns()));
        self.index_base = self.index_base.or(x.index_base());
        Ok(())
    }

    /// Spools LIBSVM text, plain or gzipped. Error messages refer to the source as `name`.
    #[cfg(feature = "io")]
    pub fn from_libsvm(source: impl Read, name: &str) -> Result<Self, Error>
    where
        L: From<i64>,
    {
        let mut spool = Self::new()?;
        let mut batches = widemargin_io::Reader::new().batches(source, name)?;
        for batch in &mut batches {
            let batch = batch?;
            let labels: Vec<L> = batch.class_labels()?.into_iter().map(L::from).collect();
            spool.push(&batch, &labels, None)?;
        }
        // Only now is it known whether index 0 occurs.
        let base = batches.index_base();
        (spool.index_base, spool.index_offset) = (Some(base), base as u32);
        spool.width = spool.width.saturating_sub(base as usize);
        Ok(spool)
    }
}

impl<L> Spool<L> {
    /// How many rows it holds.
    pub fn rows(&self) -> u64 {
        self.rows
    }

    /// Each label, with the total weight of its rows.
    #[doc(hidden)]
    pub fn classes(&self) -> impl Iterator<Item = (&L, f64)> {
        self.classes.iter().map(|(label, &(_, weight))| (label, weight))
    }

    /// A matrix with no rows, but with the spool's width and index base.
    pub(crate) fn shape(&self) -> Features<'static> {
        let x = Features::csr_unchecked(&[0], &[], &[], self.width);
        self.index_base.map_or(x, |base| x.indexed_from(base))
    }

    pub(crate) fn batches(&self) -> usize {
        (self.records.div_ceil(BATCH_RECORDS) as usize).min(self.blocks.len())
    }

    /// A batch's rows, and for each the number of its label in the file and its weight.
    pub(crate) fn batch(&mut self, number: usize) -> Result<(Csr, Vec<(usize, f64)>), Error> {
        let mut x = Csr { offsets: Vec::new(), indices: Vec::new(), values: Vec::new() };
        let (mut labels, mut records) = (Vec::new(), Vec::<Record>::new());
        for block in (number..self.blocks.len()).step_by(self.batches()) {
            let start = self.blocks[block];
            let end = *self.blocks.get(block + 1).unwrap_or(&self.records);
            records.resize((end - start) as usize, Record::default());
            let bytes = bytemuck::cast_slice_mut(&mut records);
            self.seek(start)?.read_exact(bytes).map_err(file_error)?;
            for &[key, low, high] in &records {
                let value = bytemuck::cast([low, high]);
                if key & ROW_START == 0 {
                    x.indices.push(key - self.index_offset);
                    x.values.push(value);
                } else {
                    x.offsets.push(x.values.len() as u64);
                    labels.push(((key - ROW_START) as usize, value));
                }
            }
        }
        x.offsets.push(x.values.len() as u64);
        Ok((x, labels))
    }

    fn seek(&mut self, record: u64) -> Result<&mut File, Error> {
        self.file.seek(SeekFrom::Start(record * size_of::<Record>() as u64)).map_err(file_error)?;
        Ok(&mut self.file)
    }
}

impl<L> fmt::Debug for Spool<L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Spool({} × {})", self.rows, self.width)
    }
}
