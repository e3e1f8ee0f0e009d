//! A whole kernel matrix in memory, which saves a search from recomputing costly values.

use rayon::prelude::*;
use widemargin_core::{Control, Element, Progress, Stop};
use widemargin_kernel::KernelMatrix;
use widemargin_qp::Rows;

use crate::tuning::{self, MIRRORED_COLUMNS, STRIP_ROWS};

pub(crate) struct InMemoryMatrix {
    /// Each training row's position in the matrix.
    positions: Vec<u32>,
    size: usize,
    values: Vec<f64>,
}

impl InMemoryMatrix {
    /// Computes one triangle and mirrors it, checking the limits after every `values_per_call`.
    pub(crate) fn new(
        matrix: &KernelMatrix<'_>,
        rows: &[usize],
        values_per_call: usize,
        control: Control<'_>,
    ) -> Result<Self, Stop> {
        let (size, mut positions) = (rows.len(), vec![u32::MAX; matrix.rows()]);
        rows.iter().zip(0..).for_each(|(&row, position)| positions[row] = position);
        let mut values = vec![0.0; size * size];
        let batch = (values_per_call / STRIP_ROWS).clamp(1, STRIP_ROWS);
        // A strip of columns is filled down to the diagonal, a block of rows at a time.
        let strips =
            values.par_chunks_mut((STRIP_ROWS * size).max(1)).zip(rows.par_chunks(STRIP_ROWS));
        strips.enumerate().with_max_len(1).try_for_each(|(number, (out, columns))| {
            let mut block = Vec::new();
            for (top, strip) in
                (0..).step_by(STRIP_ROWS).zip(rows.chunks(STRIP_ROWS)).take(number + 1)
            {
                let mut packed = matrix.pack::<f64>(strip);
                for (columns, out) in columns.chunks(batch).zip(out.chunks_mut(batch * size)) {
                    control.poll(&Progress::default())?;
                    block.resize(strip.len() * columns.len(), 0.0);
                    packed.fill(columns, &mut block);
                    for (column, out) in block.chunks(strip.len()).zip(out.chunks_mut(size)) {
                        out[top..][..strip.len()].copy_from_slice(column);
                    }
                }
            }
            Ok(())
        })?;
        mirror(&mut values, size);
        Ok(Self { positions, size, values })
    }

    fn column(&self, row: usize) -> &[f64] {
        &self.values[self.positions[row] as usize * self.size..][..self.size]
    }

    pub(crate) fn entry(&self, i: usize, j: usize) -> f64 {
        self.column(j)[self.positions[i] as usize]
    }

    /// A view of these training rows, whose column `k` is training row `row_of[k]`.
    pub(crate) fn rows<'a>(&'a self, rows: &[usize], row_of: &'a [usize]) -> InMemoryRows<'a> {
        let positions = rows.iter().map(|&row| self.positions[row]).collect();
        InMemoryRows { matrix: self, positions, row_of }
    }
}

/// Copies what lies above the diagonal to its place below.
fn mirror(values: &mut [f64], size: usize) {
    let columns =
        values.chunks_mut(size.max(1)).enumerate().map(|(j, column)| column.split_at_mut(j + 1));
    let (upper, mut lower): (Vec<_>, Vec<_>) = columns.unzip();
    // Neighbouring columns read the same cache lines.
    lower.par_chunks_mut(MIRRORED_COLUMNS).enumerate().for_each(|(group, lower)| {
        let first = group * MIRRORED_COLUMNS;
        for (i, upper) in upper.iter().enumerate().skip(first) {
            for (j, lower) in (first..i).zip(&mut *lower) {
                lower[i - j - 1] = upper[j];
            }
        }
    });
}

pub(crate) struct InMemoryRows<'a> {
    matrix: &'a InMemoryMatrix,
    positions: Vec<u32>,
    row_of: &'a [usize],
}

impl<T: Element> Rows<T> for InMemoryRows<'_> {
    fn fill(&mut self, columns: &[usize], out: &mut [T]) {
        for (&k, out) in columns.iter().zip(out.chunks_mut(self.positions.len().max(1))) {
            let column = self.matrix.column(self.row_of[k]);
            let pairs = out.iter_mut().zip(&self.positions);
            pairs.for_each(|(out, &position)| *out = T::from_f64(column[position as usize]));
        }
    }

    fn add_product(&mut self, columns: &[usize], weights: &[f64], out: &mut [f64]) {
        let size = tuning::PRODUCT_CHUNK_ROWS;
        let min_chunks = tuning::MIN_VALUES_PER_THREAD.div_ceil(size * columns.len().max(1));
        let chunks = out.par_chunks_mut(size).zip(self.positions.par_chunks(size));
        chunks.with_min_len(min_chunks).for_each(|(out, positions)| {
            for (&k, weight) in columns.iter().zip(weights) {
                let column = self.matrix.column(self.row_of[k]);
                let pairs = out.iter_mut().zip(positions);
                pairs.for_each(|(out, &position)| *out += weight * column[position as usize]);
            }
        });
    }

    fn batch(&self) -> usize {
        tuning::STORED_COLUMNS_PER_CALL
    }
}
