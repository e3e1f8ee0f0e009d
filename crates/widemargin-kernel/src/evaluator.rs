//! Where a checked kernel gets its values from: a formula, the caller's code, or the data itself.

use std::sync::Arc;

use widemargin_core::{Csr, Features, Row};

use crate::families::Formula;

type PairFunction = dyn Fn(Row<'_>, Row<'_>) -> f64 + Send + Sync;
type BlockFunction = dyn Fn(Features<'_>, Features<'_>, &mut [f64]) + Send + Sync;

pub(crate) enum Evaluator {
    Formula(Formula),
    Custom(Custom),
    Precomputed,
}

/// The caller's own kernel.
#[derive(Clone)]
pub(crate) enum Custom {
    Pair(Arc<PairFunction>),
    Block(Arc<BlockFunction>),
}

impl Custom {
    /// `K(xᵢ, zⱼ)`, row after row.
    pub(crate) fn block(&self, x: Features<'_>, z: Features<'_>) -> Vec<f64> {
        // A value that the function leaves out must not pass for a result.
        let mut values = vec![f64::NAN; x.rows() * z.rows()];
        match self {
            Self::Block(_) if values.is_empty() => {}
            Self::Block(fill) => fill(x, z, &mut values),
            Self::Pair(function) => {
                let pairs = x.iter().flat_map(|x| z.iter().map(move |z| function(x, z)));
                values.iter_mut().zip(pairs).for_each(|(out, value)| *out = value);
            }
        }
        values
    }

    /// Calls `visit(k, K(x, zₖ))` for each row of `z`.
    pub(crate) fn evaluate_each(
        &self,
        x: Row<'_>,
        z: Features<'_>,
        mut visit: impl FnMut(usize, f64),
    ) {
        if let Self::Pair(function) = self {
            return z.iter().enumerate().for_each(|(k, z)| visit(k, function(x, z)));
        }
        let values = self.block(copy(x).view(x.width()), z);
        values.into_iter().enumerate().for_each(|(k, value)| visit(k, value));
    }

    pub(crate) fn evaluate(&self, x: Row<'_>, z: Row<'_>) -> f64 {
        match self {
            Self::Pair(function) => function(x, z),
            Self::Block(_) => self.block(copy(x).view(x.width()), copy(z).view(z.width()))[0],
        }
    }
}

fn copy(row: Row<'_>) -> Csr {
    Csr::copy(std::iter::once(row))
}
