use crate::{Features, Row};

/// An owned, valid matrix in compressed sparse row form.
#[derive(Clone, Debug)]
pub struct Csr {
    /// Where each row starts in the other two, and where the last one ends.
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
    /// From each row's `(column, value)`, by increasing column.
    pub fn from_rows<R: IntoIterator<Item = (usize, f64)>>(
        rows: impl IntoIterator<Item = R>,
    ) -> Self {
        let mut csr = Self::default();
        rows.into_iter().for_each(|row| csr.push(row));
        csr
    }

    /// What a copy of these rows takes.
    pub fn bytes<'a>(rows: impl Iterator<Item = Row<'a>>) -> usize {
        rows.map(|row| size_of::<u64>() + row.stored() * (size_of::<u32>() + size_of::<f64>()))
            .sum()
    }

    /// A copy of these rows.
    pub fn copy<'a>(rows: impl ExactSizeIterator<Item = Row<'a>> + Clone) -> Self {
        let (mut csr, stored) = (Self::default(), rows.clone().map(Row::stored).sum());
        csr.offsets.reserve_exact(rows.len());
        csr.indices.reserve_exact(stored);
        csr.values.reserve_exact(stored);
        for row in rows {
            row.for_each(|j, x| {
                csr.indices.push(j as u32);
                csr.values.push(x);
            });
            csr.offsets.push(csr.values.len() as u64);
        }
        csr
    }

    /// From `(row, column, value)` in any order. Values in one place add up.
    pub fn from_terms(rows: usize, mut terms: Vec<(usize, usize, f64)>) -> Self {
        terms.sort_by_key(|&(row, column, _)| (row, column));
        let mut places = terms.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)).peekable();
        let mut csr = Self::default();
        for row in 0..rows {
            let in_row = std::iter::from_fn(|| places.next_if(|same| same[0].0 == row));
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

    /// How many rows there are.
    pub fn rows(&self) -> usize {
        self.offsets.len() - 1
    }

    /// Borrows it as a matrix of this width.
    pub fn view(&self, columns: usize) -> Features<'_> {
        Features::checked_csr(&self.offsets, &self.indices, &self.values, columns)
    }

    /// The `(column, value)` of row `i`.
    #[inline]
    pub fn row(&self, i: usize) -> impl ExactSizeIterator<Item = (usize, f64)> + use<'_> {
        let range = self.offsets[i] as usize..self.offsets[i + 1] as usize;
        self.indices[range.clone()]
            .iter()
            .map(|&j| j as usize)
            .zip(self.values[range].iter().copied())
    }

    /// The transpose, with column `j` as row `number(j)` of `rows`.
    pub fn transposed(&self, rows: usize, number: impl Fn(usize) -> usize) -> Self {
        let mut offsets = vec![0; rows + 1];
        self.indices.iter().for_each(|&j| offsets[number(j as usize) + 1] += 1);
        (0..rows).for_each(|k| offsets[k + 1] += offsets[k]);
        let mut next = offsets.clone();
        let (mut indices, mut values) = (vec![0; self.values.len()], vec![0.0; self.values.len()]);
        for i in 0..self.rows() {
            for (j, value) in self.row(i) {
                let place = &mut next[number(j)];
                (indices[*place as usize], values[*place as usize]) = (i as u32, value);
                *place += 1;
            }
        }
        Self { offsets, indices, values }
    }
}
