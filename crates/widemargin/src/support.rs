//! The support vectors of a model: each stored once, however many machines use it.

use widemargin_core::Features;
use widemargin_kernel::Family;

/// An owned, valid matrix in compressed sparse row form.
#[derive(Clone, Debug)]
pub(crate) struct Csr {
    pub(crate) offsets: Vec<u64>,
    pub(crate) indices: Vec<u32>,
    pub(crate) values: Vec<f64>,
}

impl Csr {
    fn from_rows<R: IntoIterator<Item = (usize, f64)>>(rows: impl IntoIterator<Item = R>) -> Self {
        let mut csr = Self { offsets: vec![0], indices: Vec::new(), values: Vec::new() };
        for row in rows {
            for (index, value) in row {
                csr.indices.push(index as u32);
                csr.values.push(value);
            }
            csr.offsets.push(csr.values.len() as u64);
        }
        csr
    }

    pub(crate) fn view(&self, columns: usize) -> Features<'_> {
        Features::checked_csr(&self.offsets, &self.indices, &self.values, columns)
    }

    pub(crate) fn row(&self, i: usize) -> impl ExactSizeIterator<Item = (usize, f64)> {
        let range = self.offsets[i] as usize..self.offsets[i + 1] as usize;
        self.indices[range.clone()]
            .iter()
            .map(|&j| j as usize)
            .zip(self.values[range].iter().copied())
    }

    fn transposed(&self, columns: usize) -> Self {
        let mut by_column = vec![Vec::new(); columns];
        for i in 0..self.offsets.len() - 1 {
            self.row(i).for_each(|(j, value)| by_column[j].push((i, value)));
        }
        Self::from_rows(by_column)
    }
}

/// The vectors keep the form that they came in, which a custom kernel may count on.
#[derive(Clone, Debug)]
pub(crate) enum Vectors {
    Dense(Vec<f64>),
    Sparse(Csr),
    /// A precomputed kernel needs only the training rows' numbers.
    Absent,
}

#[derive(Clone, Debug)]
pub(crate) struct Support {
    /// Each vector's training row, increasing.
    pub(crate) rows: Vec<usize>,
    pub(crate) width: usize,
    pub(crate) vectors: Vectors,
    /// The coefficients `αy`, with a row for each machine, and the same with one for each vector.
    pub(crate) by_machine: Csr,
    pub(crate) by_vector: Csr,
}

impl Support {
    pub(crate) fn new(rows: Vec<usize>, width: usize, vectors: Vectors, by_machine: Csr) -> Self {
        Self { by_vector: by_machine.transposed(rows.len()), rows, width, vectors, by_machine }
    }

    /// Copies from `x` the rows that any machine has a `(row, coefficient)` for.
    pub(crate) fn gather(x: Features<'_>, machines: &[Vec<(usize, f64)>], family: Family) -> Self {
        let mut number = vec![None; x.rows()];
        machines.iter().flatten().for_each(|&(row, _)| number[row] = Some(0));
        let rows: Vec<usize> = (0..x.rows()).filter(|&row| number[row].is_some()).collect();
        rows.iter().enumerate().for_each(|(k, &row)| number[row] = Some(k));
        let renumbered = machines
            .iter()
            .map(|terms| terms.iter().filter_map(|&(row, u)| Some((number[row]?, u))));

        let chosen = || rows.iter().map(|&i| x.row(i));
        let stored = chosen().map(|row| row.stored()).sum();
        let vectors = if family == Family::Precomputed {
            Vectors::Absent
        } else if chosen().all(|row| row.stored() == row.width()) {
            let mut values = Vec::with_capacity(stored);
            chosen().for_each(|row| row.for_each(|_, value| values.push(value)));
            Vectors::Dense(values)
        } else {
            Vectors::Sparse(Csr::from_rows(chosen().map(|row| row.iter())))
        };
        Self::new(rows, x.columns(), vectors, Csr::from_rows(renumbered))
    }

    /// The vectors; `None` under a precomputed kernel.
    pub(crate) fn view(&self) -> Option<Features<'_>> {
        match &self.vectors {
            Vectors::Dense(values) => Features::dense(values, self.rows.len(), self.width).ok(),
            Vectors::Sparse(csr) => Some(csr.view(self.width)),
            Vectors::Absent => None,
        }
    }
}
