//! Any built-in kernel, from its statistic and its function. The kernel crate writes both for any [`Number`].

use std::collections::BTreeSet;

use widemargin_core::Features;
use widemargin_kernel::{Cutoff, Formula, Number, Statistic};

use super::features::Rows;
use super::graph::{Graph, Tensor};
use crate::Error;

/// Computes the kernel values for a list of support vectors, with a column for each.
pub(super) type KernelValues<'a, 'g> = Box<dyn Fn(&[usize]) -> Tensor<'g> + 'a>;

/// The columns in which any vector is not zero, in order. Fails if the vectors are too large in those columns.
pub(super) fn used_columns(graph: &Graph, vectors: Features<'_>) -> Result<Vec<usize>, Error> {
    let mut columns = BTreeSet::new();
    for vector in vectors.iter() {
        columns.extend(vector.iter().filter(|&(_, z)| z != 0.0).map(|(column, _)| column));
    }
    // Older runtimes fail on a matrix without columns.
    if columns.is_empty() && vectors.columns() > 0 {
        columns.insert(0);
    }
    graph.require_room(columns.len() as u64 * vectors.rows() as u64)?;
    Ok(columns.into_iter().collect())
}

pub(super) struct Statistics<'a> {
    vectors: Features<'a>,
    columns: Vec<usize>,
    formula: Formula,
}

impl<'a> Statistics<'a> {
    pub(super) fn new(
        graph: &Graph,
        vectors: Features<'a>,
        formula: Formula,
    ) -> Result<Self, Error> {
        if formula.statistic().is_distance() {
            // `for_rows` lists the unused columns.
            graph.require_room(2 * vectors.columns() as u64)?;
        }
        Ok(Self { vectors, columns: used_columns(graph, vectors)?, formula })
    }

    /// How many numbers are held at once for each kernel value. A distance has all its terms at once.
    pub(super) fn depth(&self) -> usize {
        if self.formula.statistic().is_distance() { self.columns.len().max(1) } else { 1 }
    }

    pub(super) fn for_rows<'s, 'g: 's>(&'s self, x: Rows<'g>) -> KernelValues<'s, 'g> {
        let (graph, statistic) = (x.all.graph, self.formula.statistic());
        let used = x.columns(&self.columns);
        let squared_norms = self.formula.uses_norms().then(|| x.all.power(2).row_sums());
        let distance =
            statistic.is_distance().then(|| (used.unsqueeze(2), self.shared_distance(x)));
        Box::new(move |tile| {
            let vector = |k: usize| self.vectors.row(tile[k]);
            let z = graph
                .matrix([self.columns.len(), tile.len()], |j, k| vector(k).get(self.columns[j]));
            let sums = match distance {
                Some((x, shared)) => {
                    shared.into_iter().fold(statistic.term(x, z).sum(1), |a, b| a + b)
                }
                None => used.matmul(z),
            };
            let of_vectors = || graph.vector((0..tile.len()).map(|k| vector(k).dot(vector(k))));
            self.formula.value(sums, squared_norms.map_or(sums, |of_rows| of_rows + of_vectors()))
        })
    }

    /// What a row adds to its distance from every vector: its norm in the columns that they lack. It is NaN if the
    /// statistic is not defined on the row.
    fn shared_distance<'g>(&self, x: Rows<'g>) -> Option<Tensor<'g>> {
        let statistic = self.formula.statistic();
        let unused =
            Vec::from_iter((0..x.width).filter(|j| self.columns.binary_search(j).is_err()));
        let norms =
            (!unused.is_empty()).then(|| statistic.norm_term(x.columns(&unused)).row_sums());
        let zero_unless_negative = match statistic {
            Statistic::Chi2Distance => Some(x.all.map("Sqrt").zero_if_finite()),
            Statistic::Dot | Statistic::SquaredDistance | Statistic::L1Distance => None,
        };
        norms.into_iter().chain(zero_unless_negative).reduce(|a, b| a + b)
    }
}

impl Number for Tensor<'_> {
    fn constant(self, value: f64) -> Self {
        self.graph.scalar(value)
    }

    fn tiny(self) -> Self {
        let is_f64 = self.graph.rounded(f64::MIN_POSITIVE) > 0.0;
        self.constant(if is_f64 { f64::MIN_POSITIVE } else { f32::MIN_POSITIVE.into() })
    }

    fn abs(self) -> Self {
        self.map("Abs")
    }

    fn if_less(self, other: Self, yes: Self, no: Self) -> Self {
        self.graph.apply("Where", &[self.graph.apply("Less", &[self, other], &[]), yes, no], &[])
    }

    fn power(self, degree: u32) -> Self {
        self.power(degree)
    }

    fn tanh(self) -> Self {
        self.map("Tanh")
    }

    /// `Exp` is several times slower where it underflows.
    fn decay(self, rate: f64, cutoff: Cutoff) -> Self {
        (self * -rate).at_least(cutoff.least_exponent()).map("Exp")
    }

    fn max(self, other: Self) -> Self {
        self.graph.apply("Max", &[self, other], &[])
    }
}
