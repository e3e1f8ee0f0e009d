//! The samples behind a matrix's rows and columns, under one numbering.

use rayon::prelude::*;
use widemargin_core::memory::{self, OutOfMemory};
use widemargin_core::{DataError, Features, Row};

use crate::tuning::samples_per_task;

/// The row samples, followed by the column samples. Row `i` is sample `i`.
#[derive(Clone, Copy)]
pub(crate) struct Samples<'a> {
    pub(crate) rows: Features<'a>,
    /// `None` in a Gram matrix, whose columns are its rows.
    pub(crate) columns: Option<Features<'a>>,
}

impl<'a> Samples<'a> {
    pub(crate) fn len(&self) -> usize {
        self.rows.rows() + self.columns.map_or(0, Features::rows)
    }

    /// The matrix's numbers of rows and of columns.
    #[inline]
    pub(crate) fn shape(&self) -> (usize, usize) {
        (self.rows.rows(), self.columns.as_ref().unwrap_or(&self.rows).rows())
    }

    pub(crate) fn width(&self) -> usize {
        self.rows.columns().max(self.columns.map_or(0, Features::columns))
    }

    /// The number of the sample behind column `j`.
    pub(crate) fn of_column(&self, j: usize) -> usize {
        if self.columns.is_some() { self.rows.rows() + j } else { j }
    }

    #[inline(always)]
    pub(crate) fn get(&self, sample: usize) -> Row<'a> {
        match (&self.columns, sample.checked_sub(self.rows.rows())) {
            (Some(columns), Some(j)) => columns.row(j),
            _ => self.rows.row(sample),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Row<'a>> {
        (0..self.len()).map(|sample| self.get(sample))
    }

    pub(crate) fn check_finite(&self) -> Result<(), DataError> {
        self.rows.check_finite()?;
        self.columns.map_or(Ok(()), Features::check_finite)
    }

    /// Maps every sample in parallel. `map` also gets a scratch buffer.
    pub(crate) fn par_map<R: Send>(
        &self,
        map: impl Fn(Row<'_>, &mut Vec<f64>) -> R + Sync,
    ) -> Result<Vec<R>, OutOfMemory> {
        let mut all = memory::with_capacity(self.len())?;
        let samples = (0..self.len()).into_par_iter().with_min_len(samples_per_task(self.width()));
        samples.map_init(Vec::new, |buffer, k| map(self.get(k), buffer)).collect_into_vec(&mut all);
        Ok(all)
    }
}
