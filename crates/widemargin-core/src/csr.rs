//! An owned sparse matrix, which the other widemargin crates share.

use crate::{Features, Row};

/// An owned, valid matrix in compressed sparse row form.
#[derive(Clone, Debug)]
pub struct Csr {
    /// Where each row starts in `indices` and `values`, and where the last one ends.
    pub offsets: Vec<u64>,
    /// The column of each stored value, increasing within a row.
    pub indices: Vec<u32>,
    /// The stored values, row after row.
    pub values: Vec<f64>,
}

impl Default for Csr {
    fn default() -> Self {
        Self { offsets: vec![0], indices: Vec::new(), values: Vec::new() }
    }
}

impl Csr {
    /// Builds a matrix from each row's `(column, value)` pairs, which must be in order of column.
    pub fn from_rows<R: IntoIterator<Item = (usize, f64)>>(
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        let mut csr = Self::default();
        rows.into_iter().for_each(|row| csr.push(row));
        csr
    }

    /// The bytes that a copy of these rows would take.
    pub fn bytes<'a>(rows: impl Iterator<Item = Row<'a>>) -> usize {
        rows.map(|row| size_of::<u64>() + row.stored() * (size_of::<u32>() + size_of::<f64>()))
            .sum()
    }

    /// A copy of these rows.
    pub fn copy<'a>(rows: impl ExactSizeIterator<Item = Row<'a>> + Clone) -> Self {
        let (mut csr, stored) = (Self::default(), rows.clone().map(Row::stored).sum());
        csr.offsets.reserve_exact(rows.len());
        (csr.indices, csr.values) = (vec![0; stored], vec![0.0; stored]);
        let (indices, values, mut end) = (&mut csr.indices[..], &mut csr.values[..], 0);
        for row in rows {
            row.for_each(|j, x| {
                (indices[end], values[end]) = (j as u32, x);
                end += 1;
            });
            csr.offsets.push(end as u64);
        }
        csr
    }

    /// Builds a matrix from `(row, column, value)` terms in any order. Terms of the same entry are summed.
    pub fn from_terms(rows: usize, mut terms: Vec<(usize, usize, f64)>) -> Self {
        terms.sort_by_key(|&(row, column, _)| (row, column));
        let mut entries = terms.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).peekable();
        let mut csr = Self::default();
        for row in 0..rows {
            let in_row = std::iter::from_fn(|| entries.next_if(|same| same[0].0 == row));
            csr.push(in_row.map(|same| (same[0].1, same.iter().map(|term| term.2).sum())));
        }
        csr
    }

    /// Appends a row.
    pub fn push(&mut self, row: impl IntoIterator<Item = (usize, f64)>) {
        for (index, value) in row {
            self.indices.push(index as u32);
            self.values.push(value);
        }
        self.offsets.push(self.values.len() as u64);
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Borrows it as a matrix of this width.
    pub fn view(&self, columns: usize) -> Features<'_> {
        Features::csr_unchecked(&self.offsets, &self.indices, &self.values, columns)
    }

    /// The `(column, value)` pairs of row `i`.
    #[inline]
    pub fn row(&self, i: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + use<'_> {
        let range = self.offsets[i] as usize..self.offsets[i + 1] as usize;
        self.indices[range.clone()]
            .iter()
            .map(|&j| j as usize)
            .zip(self.values[range].iter().copied())
    }

    /// The transpose, which has `rows` rows. Column `j` becomes row `row_of(j)`.
    pub fn transposed(&self, rows: usize, row_of: impl Fn(usize) -> usize) -> Self {
        let mut offsets = vec![0; rows + 1];
        self.indices.iter().for_each(|&j| offsets[row_of(j as usize) + 1] += 1);
        (0..rows).for_each(|k| offsets[k + 1] += offsets[k]);
        let mut next = offsets.clone();
        let (mut indices, mut values) = (vec![0; self.values.len()], vec![0.0; self.values.len()]);
        for i in 0..self.rows() {
            for (j, value) in self.row(i) {
                let slot = &mut next[row_of(j)];
                (indices[*slot as usize], values[*slot as usize]) = (i as u32, value);
                *slot += 1;
            }
        }
        Self { offsets, indices, values }
    }
}
