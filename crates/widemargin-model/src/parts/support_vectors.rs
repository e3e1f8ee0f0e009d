//! The support vectors of a model, each stored once however many machines use it, or a linear model's `w`.

use std::collections::BTreeMap;

use widemargin_core::compensated::Compensated;
use widemargin_core::{Csr, Features, Row};
use widemargin_kernel::Panels;

/// The support vectors' features. They stay dense or sparse as they came, which a custom kernel may rely on.
#[derive(Clone, Debug)]
pub enum Vectors {
    Dense(Vec<f64>),
    Sparse(Csr),
    /// A precomputed kernel needs only the indices of the training rows.
    Absent,
    /// A linear model needs only each machine's `w = Σ uᵢxᵢ`.
    Summed(Weights),
}

/// The support vectors, and their coefficients in every machine.
#[derive(Clone, Debug)]
pub struct Support {
    /// Each vector's training row, increasing.
    pub(crate) rows: Vec<usize>,
    pub(crate) width: usize,
    pub(crate) vectors: Vectors,
    /// A copy of the vectors that is laid out for SIMD, if that speeds up the prediction of one row.
    pub(crate) panels: Option<Panels>,
    /// The coefficients as a machines × vectors matrix, and its transpose.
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

    /// A machine's `Σ |uⱼ|`.
    pub(crate) fn coefficient_norm(&self, machine: usize) -> f64 {
        self.by_machine.row(machine).map(|(_, u)| u.abs()).sum()
    }

    pub(crate) fn weights(&self) -> Option<&Weights> {
        if let Vectors::Summed(weights) = &self.vectors { Some(weights) } else { None }
    }
}

/// The non-zeros of every `w`, also transposed so that one pass over a row serves all machines.
#[derive(Clone, Debug)]
pub struct Weights {
    pub(crate) by_machine: Csr,
    by_column: Csr,
    /// If most columns have no weight, `by_column` saves memory by having rows for these alone.
    used_columns: Option<Vec<u32>>,
}

impl Weights {
    pub fn new(by_machine: Csr) -> Self {
        let width = by_machine.indices.iter().max().map_or(0, |&last| last as usize + 1);
        if width <= 8 * by_machine.values.len() + 4096 {
            let by_column = by_machine.transposed(width, |j| j);
            return Self { by_machine, by_column, used_columns: None };
        }
        let mut columns = by_machine.indices.clone();
        columns.sort_unstable();
        columns.dedup();
        let position = |j: usize| columns.partition_point(|&column| (column as usize) < j);
        let by_column = by_machine.transposed(columns.len(), position);
        Self { by_machine, by_column, used_columns: Some(columns) }
    }

    /// Adds each machine's `w·x` to its sum.
    pub(crate) fn add_products(&self, row: Row<'_>, sums: &mut [f64]) {
        row.for_each(|j, x| {
            let position = match &self.used_columns {
                None => Some(j).filter(|&j| j < self.by_column.rows()),
                Some(columns) => columns.binary_search(&(j as u32)).ok(),
            };
            if let Some(k) = position {
                self.by_column.row(k).for_each(|(machine, weight)| sums[machine] += weight * x);
            }
        });
    }
}

/// The non-zeros of `Σ uᵢxᵢ`, given each term's `(row, u)`.
pub fn sum_of_rows(
    x: Features<'_>,
    terms: impl IntoIterator<Item = (usize, f64)>,
) -> Vec<(usize, f64)> {
    let sums = compensated_sum_of_rows(x, terms).map(|(column, sum)| (column, sum.value()));
    sums.filter(|&(_, weight)| weight != 0.0).collect()
}

/// `Σ uᵢxᵢ` by increasing column, with about twice the precision of `f64`.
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
