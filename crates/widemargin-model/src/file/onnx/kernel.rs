//! Chooses how to compute the kernel values between the rows and some support vectors.

use widemargin_kernel::Family;

use super::features::Rows;
use super::graph::Graph;
use super::rbf::Rbf;
use super::statistics::{KernelValues, Statistics};
use crate::Error;
use crate::parts::Trained;

pub(super) enum KernelPlan<'a> {
    /// The rows hold the values, at these columns.
    Precomputed(&'a [usize]),
    Rbf(Rbf<'a>),
    Statistics(Statistics<'a>),
}

impl<'a> KernelPlan<'a> {
    /// `None` for the linear kernel, whose machines need only their `w`.
    pub(super) fn new(graph: &Graph, trained: &'a Trained) -> Result<Option<Self>, Error> {
        let (Trained { kernel, support, .. }, family) = (trained, trained.kernel.family());
        if family == Family::Linear {
            return Ok(None);
        } else if family == Family::Precomputed {
            return Ok(Some(Self::Precomputed(&support.rows)));
        }
        let Some((formula, vectors)) = kernel.formula().ok().zip(support.view()) else {
            return Err(Error::Onnx(format!("it has a {} kernel", family.name())));
        };
        let negligible = trained.negligible();
        Ok(Some(match formula.rbf_gamma() {
            Some(gamma) => Self::Rbf(Rbf::new(graph, vectors, gamma, negligible)?),
            None => {
                Self::Statistics(Statistics::new(graph, vectors, formula.truncated(negligible))?)
            }
        }))
    }

    /// How many numbers are held at once for each kernel value.
    pub(super) fn depth(&self) -> usize {
        match self {
            Self::Precomputed(_) => 1,
            Self::Rbf(rbf) => rbf.depth(),
            Self::Statistics(statistics) => statistics.depth(),
        }
    }

    /// Does the work on the rows that all vectors share.
    pub(super) fn for_rows<'s, 'g: 's>(&'s self, x: Rows<'g>) -> KernelValues<'s, 'g> {
        match self {
            Self::Precomputed(rows) => {
                Box::new(move |tile| x.all.select(1, tile.iter().map(|&vector| rows[vector])))
            }
            Self::Rbf(rbf) => rbf.for_rows(x),
            Self::Statistics(statistics) => statistics.for_rows(x),
        }
    }
}
