//! A matrix's values one at a time, in plain `f64`. This path serves every kernel and all data.

use std::fmt;

use crate::formula::Evaluator;
use crate::layout::prepared::PreparedSamples;
use crate::samples::Samples;

/// Everything that a matrix's values are computed from.
pub(crate) struct MatrixInputs<'a> {
    pub(crate) samples: Samples<'a>,
    pub(crate) evaluator: Evaluator,
    /// `None` if the values cannot be vectorised.
    pub(crate) prepared: Option<PreparedSamples<'a>>,
}

impl MatrixInputs<'_> {
    pub(crate) fn entry(&self, i: usize, j: usize) -> f64 {
        let (x, z) = (self.samples.rows.row(i), self.samples.get(self.samples.of_column(j)));
        match (&self.evaluator, &self.prepared) {
            (_, Some(prepared)) if i == j && self.samples.columns.is_none() => {
                prepared.formula.diagonal(prepared.squared_norms[i])
            }
            (Evaluator::Formula(formula), _) => formula.evaluate(x, z),
            (Evaluator::Custom(function), _) => function(x, z),
            // Blocks run down a column. The matrix is symmetric, so read the row, which is contiguous.
            (Evaluator::Precomputed, _) => z.get(i),
        }
    }

    /// Roughly how many values one packed row takes.
    pub(crate) fn packed_len(&self) -> usize {
        let Some(prepared) = &self.prepared else { return 0 };
        prepared.sparse().map_or(prepared.width, |rows| rows.packed_len())
    }
}

impl fmt::Debug for MatrixInputs<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, columns) = self.samples.shape();
        write!(f, "KernelMatrix({rows} × {columns})")
    }
}
