//! The support vectors of a model: each stored once, however many machines use it.

use std::collections::BTreeMap;

use widemargin_core::compensated::Compensated;
use widemargin_core::{Csr, Features};
use widemargin_kernel::Panels;

use crate::parts::linear_weights::Weights;

/// The vectors keep the form that they came in, which a custom kernel may count on.
#[derive(Clone, Debug)]
pub enum Vectors {
    Dense(Vec<f64>),
    Sparse(Csr),
    /// A precomputed kernel needs only the training rows' numbers.
    Absent,
    /// A linear model needs only their sums.
    Summed(Weights),
}

#[derive(Clone, Debug)]
pub struct Support {
    /// Each vector's training row, increasing.
    pub(crate) rows: Vec<usize>,
    pub(crate) width: usize,
    pub(crate) vectors: Vectors,
    /// The same again, if that speeds up the prediction of one row.
    pub(crate) panels: Option<Panels>,
    /// The coefficients, with a row for each machine, and the same with one for each vector.
    pub(crate) by_machine: Csr,
    pub(crate) by_vector: Csr,
}

impl Support {
    pub fn new(rows: Vec<usize>, width: usize, vectors: Vectors, by_machine: Csr) -> Self {
        let by_vector = by_machine.transposed(rows.len(), |k| k);
        let support = Self { rows, width, vectors, panels: None, by_machine, by_vector };
        Self { panels: support.view().and_then(Panels::new), ..support }
    }

    /// The vectors, unless they are absent or summed.
    pub(crate) fn view(&self) -> Option<Features<'_>> {
        match &self.vectors {
            Vectors::Dense(values) => Features::dense(values, self.rows.len(), self.width).ok(),
            Vectors::Sparse(csr) => Some(csr.view(self.width)),
            Vectors::Absent | Vectors::Summed(_) => None,
        }
    }

    /// The non-zeros of one linear machine's `w`.
    pub(crate) fn sum(&self, machine: usize) -> Vec<(usize, f64)> {
        match (self.weights(), self.view()) {
            (Some(weights), _) => weights.by_machine.row(machine).collect(),
            (_, Some(vectors)) => sum_of_rows(vectors, self.by_machine.row(machine)),
            _ => Vec::new(),
        }
    }

    pub(crate) fn weights(&self) -> Option<&Weights> {
        if let Vectors::Summed(weights) = &self.vectors { Some(weights) } else { None }
    }
}

/// The non-zeros of `Σ uᵢxᵢ` over `(row, u)`.
pub fn sum_of_rows(
    x: Features<'_>,
    terms: impl IntoIterator<Item = (usize, f64)>,
) -> Vec<(usize, f64)> {
    let sums = compensated_sum_of_rows(x, terms).map(|(column, sum)| (column, sum.value()));
    sums.filter(|&(_, weight)| weight != 0.0).collect()
}

/// The same to twice the digits, by increasing column.
pub fn compensated_sum_of_rows(
    x: Features<'_>,
    terms: impl IntoIterator<Item = (usize, f64)>,
) -> impl Iterator<Item = (usize, Compensated)> {
    let mut sums = BTreeMap::<usize, Compensated>::new();
    for (row, u) in terms {
        x.row(row).for_each(|column, x| {
            let sum = sums.entry(column).or_default();
            *sum = sum.plus_product(u, x);
        });
    }
    sums.into_iter()
}
