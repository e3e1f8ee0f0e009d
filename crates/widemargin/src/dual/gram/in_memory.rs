//! A whole kernel matrix in memory, for a search that would compute its costly values again and again.

use rayon::prelude::*;
use widemargin_core::{Control, Element, Progress, Stop};
use widemargin_kernel::KernelMatrix;
use widemargin_qp::Rows;

/// The rows that are packed together, and that one task of a product takes.
const STRIP: usize = 256;
const TASK_ROWS: usize = 1024;
/// The fewest values of a product that are worth another thread.
const TASK_VALUES: usize = 1 << 17;

pub(crate) struct Stored {
    /// Each training row's position in the matrix.
    places: Vec<u32>,
    size: usize,
    values: Vec<f64>,
}

impl Stored {
    /// Computes one triangle, and looks at the limits after every so many values.
    pub(crate) fn new(
        matrix: &KernelMatrix<'_>,
        rows: &[usize],
        values_per_call: usize,
        control: Control<'_>,
    ) -> Result<Self, Stop> {
        let (size, mut places) = (rows.len(), vec![u32::MAX; matrix.rows()]);
        rows.iter().zip(0..).for_each(|(&row, place)| places[row] = place);
        let (mut values, mut block) = (vec![0.0; size * size], Vec::new());
        let batch = (values_per_call / STRIP).clamp(1, STRIP);
        for (top, strip) in (0..).step_by(STRIP).zip(rows.chunks(STRIP)) {
            let mut packed = matrix.pack::<f64>(strip);
            for (left, columns) in (0..).step_by(batch).zip(rows[..top + strip.len()].chunks(batch))
            {
                control.poll(&Progress::default())?;
                block.resize(strip.len() * columns.len(), 0.0);
                packed.fill(columns, &mut block);
                for (j, column) in (left..).zip(block.chunks(strip.len())) {
                    for (i, &value) in (top..).zip(column) {
                        (values[j * size + i], values[i * size + j]) = (value, value);
                    }
                }
            }
        }
        Ok(Self { places, size, values })
    }

    fn column(&self, row: usize) -> &[f64] {
        &self.values[self.places[row] as usize * self.size..][..self.size]
    }

    pub(crate) fn entry(&self, i: usize, j: usize) -> f64 {
        self.column(j)[self.places[i] as usize]
    }

    /// These training rows. Variable `k` is training row `row_of[k]`.
    pub(crate) fn rows<'a>(&'a self, rows: &[usize], row_of: &'a [usize]) -> StoredRows<'a> {
        StoredRows {
            matrix: self,
            places: rows.iter().map(|&row| self.places[row]).collect(),
            row_of,
        }
    }
}

pub(crate) struct StoredRows<'a> {
    matrix: &'a Stored,
    places: Vec<u32>,
    row_of: &'a [usize],
}

impl<T: Element> Rows<T> for StoredRows<'_> {
    fn fill(&mut self, columns: &[usize], out: &mut [T]) {
        for (&k, out) in columns.iter().zip(out.chunks_mut(self.places.len().max(1))) {
            let column = self.matrix.column(self.row_of[k]);
            out.iter_mut()
                .zip(&self.places)
                .for_each(|(out, &place)| *out = T::from_f64(column[place as usize]));
        }
    }

    fn add_product(&mut self, columns: &[usize], weights: &[f64], out: &mut [f64]) {
        let tasks = out.par_chunks_mut(TASK_ROWS).zip(self.places.par_chunks(TASK_ROWS));
        tasks.with_min_len(TASK_VALUES.div_ceil(TASK_ROWS * columns.len().max(1))).for_each(
            |(out, places)| {
                for (&k, weight) in columns.iter().zip(weights) {
                    let column = self.matrix.column(self.row_of[k]);
                    out.iter_mut()
                        .zip(places)
                        .for_each(|(out, &place)| *out += weight * column[place as usize]);
                }
            },
        );
    }

    fn batch(&self) -> usize {
        4096
    }
}
