//! RBF values, nearly all from one matrix product. With both sides centred on the vectors' mean,
//!
//! ```text
//! −γ‖x − z‖² = [x, ‖x‖², 1] · [2γz, −γ, −γ‖z‖²]
//! ```
//!
//! The terms cancel, which leaves a relative error of about `ε·γ‖z‖²` in a value that is not negligible. So the product
//! takes only the features of least spread, as many as keep `γ‖z‖²` small. The others are subtracted pair by pair.

use std::collections::BTreeSet;

use widemargin_core::Features;
use widemargin_core::compensated::Compensated;

use super::features::Rows;
use super::graph::{Graph, Tensor};
use super::statistics::{KernelValues, used_columns};
use crate::Error;

/// The largest `γ‖z‖²` in RBF's product. In `f64`, it keeps the error of a kernel value to a few parts in 1e13.
const MAX_EXPONENT: f64 = 256.0;

/// `exp(−γ‖x − z‖²)`.
pub(super) struct Rbf<'a> {
    vectors: Features<'a>,
    gamma: f64,
    /// The columns of the matrix product, in order, each with its centre.
    multiplied: Vec<(usize, f64)>,
    /// The columns whose differences are taken one by one.
    subtracted: Vec<usize>,
    /// Lower exponents are raised to this one, since `Exp` is several times slower where it underflows.
    least_exponent: f64,
}

impl<'a> Rbf<'a> {
    pub(super) fn new(
        graph: &Graph,
        vectors: Features<'a>,
        gamma: f64,
        negligible: f64,
    ) -> Result<Self, Error> {
        // `for_rows` lists the unused columns.
        graph.require_room(2 * vectors.columns() as u64)?;
        let with_centre = |column: usize| {
            let values = || vectors.iter().map(|vector| vector.get(column));
            let centre = graph.rounded(values().map(|z| z / vectors.rows() as f64).sum());
            (values().map(|z| (z - centre).abs()).fold(0.0, f64::max), (column, centre))
        };
        let mut by_spread =
            Vec::from_iter(used_columns(graph, vectors)?.into_iter().map(with_centre));
        by_spread.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut multiplied = Vec::from_iter(by_spread.into_iter().map(|(_, column)| column));
        let allowed = vectors.iter().map(|vector| {
            let mut exponent = 0.0;
            let is_small = |&&(column, centre): &&(usize, f64)| {
                exponent += gamma * (vector.get(column) - centre).powi(2);
                exponent <= MAX_EXPONENT
            };
            multiplied.iter().take_while(is_small).count()
        });
        let allowed = allowed.min().unwrap_or(0);
        let subtracted = multiplied.drain(allowed..).map(|(column, _)| column).collect();
        multiplied.sort_by_key(|&(column, _)| column);
        // Below −1000, `Exp` gives zero in either precision.
        let least_exponent = negligible.ln().max(-1000.0);
        Ok(Self { vectors, gamma, multiplied, subtracted, least_exponent })
    }

    /// How many numbers are held at once for each kernel value.
    pub(super) fn depth(&self) -> usize {
        self.subtracted.len().max(1)
    }

    pub(super) fn for_rows<'s, 'g: 's>(&'s self, x: Rows<'g>) -> KernelValues<'s, 'g> {
        let graph = x.all.graph;
        let (columns, centres): (Vec<_>, Vec<_>) = self.multiplied.iter().copied().unzip();
        let used = BTreeSet::from_iter(columns.iter().chain(&self.subtracted));
        let unused = Vec::from_iter((0..x.width).filter(|column| !used.contains(column)));
        let centred =
            (!columns.is_empty()).then(|| x.columns(&columns) - graph.vector(centres.into_iter()));
        let unused = (!unused.is_empty()).then(|| x.columns(&unused));
        let norms = centred.into_iter().chain(unused).map(|part| part.power(2).row_sums());
        let norms = norms.reduce(|a, b| a + b).unwrap_or_else(|| x.all.zero_if_finite());
        let left =
            with_ones(Tensor::concat(1, &Vec::from_iter(centred.into_iter().chain([norms]))));
        let others =
            (!self.subtracted.is_empty()).then(|| x.columns(&self.subtracted).unsqueeze(2));
        Box::new(move |tile| {
            let mut exponents = left.matmul(self.right_factor(graph, tile));
            if let Some(others) = others {
                let entry = |k, vector| self.vectors.row(tile[vector]).get(self.subtracted[k]);
                let differences = others - graph.matrix([self.subtracted.len(), tile.len()], entry);
                exponents = exponents - differences.power(2).sum(1) * self.gamma;
            }
            exponents.at_least(self.least_exponent).map("Exp")
        })
    }

    /// A column `[2γz, −γ, −γ‖z‖²]` for each centred vector.
    fn right_factor<'g>(&self, graph: &'g Graph, tile: &[usize]) -> Tensor<'g> {
        let centred = |vector: usize, &(column, centre): &(usize, f64)| {
            self.vectors.row(tile[vector]).get(column) - centre
        };
        let norm = |vector| {
            let entries = self.multiplied.iter().map(|column| centred(vector, column));
            entries.fold(Compensated::default(), |sum, z| sum.plus_product(z, z)).value()
        };
        let entry = |k: usize, vector: usize| match self.multiplied.get(k) {
            Some(column) => 2.0 * self.gamma * centred(vector, column),
            None if k == self.multiplied.len() => -self.gamma,
            None => -self.gamma * norm(vector),
        };
        graph.matrix([self.multiplied.len() + 2, tile.len()], entry)
    }
}

/// Appends a column of ones.
fn with_ones(matrix: Tensor<'_>) -> Tensor<'_> {
    let graph = matrix.graph;
    graph.apply("Pad", &[matrix, graph.integers([0, 0, 0, 1]), graph.scalar(1.0)], &[])
}
