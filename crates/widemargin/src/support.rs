//! The support vectors of a model: each stored once, however many machines use it.

use std::collections::BTreeMap;

use widemargin_core::compensated::Compensated;
use widemargin_core::memory::{self, OutOfMemory};
use widemargin_core::{Csr, Features};
use widemargin_kernel::{Family, Panels};

use crate::machine::Solved;
use crate::weights::Weights;

/// The vectors keep the form that they came in, which a custom kernel may count on.
#[derive(Clone, Debug)]
pub(crate) enum Vectors {
    Dense(Vec<f64>),
    Sparse(Csr),
    /// A precomputed kernel needs only the training rows' numbers.
    Absent,
    /// A linear model needs only their sums.
    Summed(Weights),
}

#[derive(Clone, Debug)]
pub(crate) struct Support {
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
    pub(crate) fn new(rows: Vec<usize>, width: usize, vectors: Vectors, by_machine: Csr) -> Self {
        let by_vector = by_machine.transposed(rows.len(), |k| k);
        let support = Self { rows, width, vectors, panels: None, by_machine, by_vector };
        Self { panels: support.view().and_then(Panels::new), ..support }
    }

    /// Copies from `x` the rows that any machine has a `(row, coefficient)` for, or only each machine's
    /// `w` if `is_summed`.
    pub(crate) fn gather(
        x: Features<'_>,
        machines: &[Solved],
        family: Family,
        is_summed: bool,
    ) -> Result<Self, OutOfMemory> {
        let mut number = memory::filled(None, x.rows())?;
        machines
            .iter()
            .flat_map(|machine| &machine.terms)
            .for_each(|&(row, _)| number[row] = Some(0));
        let mut rows = memory::with_capacity(number.iter().flatten().count())?;
        rows.extend((0..x.rows()).filter(|&row| number[row].is_some()));
        rows.iter().enumerate().for_each(|(k, &row)| number[row] = Some(k));
        let renumbered = machines
            .iter()
            .map(|machine| machine.terms.iter().filter_map(|&(row, u)| Some((number[row]?, u))));

        let chosen = || rows.iter().map(|&i| x.row(i));
        // The coefficients are kept in two orders, and the vectors may be in panels too.
        let terms: usize = machines.iter().map(|it| it.terms.len() + it.weights.len()).sum();
        let has_vectors = !is_summed && family != Family::Precomputed;
        memory::probe(
            2 * (terms * size_of::<(usize, f64)>()
                + usize::from(has_vectors) * Csr::bytes(chosen())),
        )?;
        let vectors = if is_summed {
            let weights = machines.iter().map(|machine| machine.weights.iter().copied());
            Vectors::Summed(Weights::new(Csr::from_rows(weights)))
        } else if family == Family::Precomputed {
            Vectors::Absent
        } else if chosen().all(|row| row.stored() == row.width()) {
            let mut values = Vec::with_capacity(rows.len() * x.columns());
            chosen().for_each(|row| row.for_each(|_, value| values.push(value)));
            Vectors::Dense(values)
        } else {
            Vectors::Sparse(Csr::copy(chosen()))
        };
        Ok(Self::new(rows, x.columns(), vectors, Csr::from_rows(renumbered)))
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
pub(crate) fn sum_of_rows(
    x: Features<'_>,
    terms: impl IntoIterator<Item = (usize, f64)>,
) -> Vec<(usize, f64)> {
    let sums = compensated_sum_of_rows(x, terms).map(|(column, sum)| (column, sum.value()));
    sums.filter(|&(_, weight)| weight != 0.0).collect()
}

/// The same to twice the digits, by increasing column.
pub(crate) fn compensated_sum_of_rows(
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
