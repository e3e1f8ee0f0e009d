//! The public view of one binary machine of a model.

use std::fmt;

use widemargin_core::Stop;
use widemargin_kernel::Family;

use crate::parts::{Trained, sum_of_rows};
use crate::types::Fit;
use crate::{Certificate, Kind, Solver};

/// A training row with `α > 0`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SupportVector {
    row: usize,
    coefficient: f64,
}

impl SupportVector {
    /// Its row in the training data, from 0.
    pub fn row(self) -> usize {
        self.row
    }

    /// Its multiplier, which is positive, and at most `Cᵢ` under the hinge loss.
    pub fn alpha(self) -> f64 {
        self.coefficient.abs()
    }

    /// Its factor in the decision function: `α·y` in a classifier.
    pub fn coefficient(self) -> f64 {
        self.coefficient
    }
}

/// One machine of a model: `f(x) = Σ uᵢ K(xᵢ, x) + b`, over its support vectors' coefficients `u`.
#[derive(Clone, Copy)]
pub struct Machine<'a> {
    pub(crate) trained: &'a Trained,
    pub(crate) index: usize,
}

impl<'a> Machine<'a> {
    fn fit(&self) -> &'a Fit {
        &self.trained.fits[self.index]
    }

    /// The bias `b`. Each support vector with `α < Cᵢ` implies a value, and this is their mean. If there is no
    /// such vector, it is the middle of the optimal interval. The subgradient solver and the hard margin take
    /// the best `b` for their `w`.
    pub fn bias(&self) -> f64 {
        self.fit().bias
    }

    /// The support vectors, by increasing training row. The subgradient solver's are those of the dual
    /// point in its certificate, and give `w` only within `√(2 · gap)`. Under the L1 penalty they only prove
    /// the gap, and do not add up to `w`. A fit that streams from disk has none.
    pub fn support_vectors(&self) -> impl ExactSizeIterator<Item = SupportVector> + use<'a> {
        let support = &self.trained.support;
        let terms = support.by_machine.row(self.index);
        terms.map(|(k, coefficient)| SupportVector { row: support.rows[k], coefficient })
    }

    /// The margin's width `2/‖w‖`, in the kernel's feature space. `None` if `w = 0`, if the
    /// fit has no [dual objective](Certificate::dual_objective), or if the model is not a classifier.
    pub fn margin(&self) -> Option<f64> {
        let Trained { kind, kernel, .. } = self.trained;
        let has_margin = kind.is_classification() && kernel.is_positive_semidefinite();
        Some(2.0 / self.squared_norm()?.sqrt()).filter(|margin| has_margin && margin.is_finite())
    }

    /// `‖w‖² = Σ uᵢuⱼ K(xᵢ, xⱼ)` over the coefficients `u`, if the fit computed it. An indefinite kernel
    /// can make it negative.
    pub fn squared_norm(&self) -> Option<f64> {
        self.fit().squared_norm
    }

    /// For ν-SVC, the C with which C-SVC gives this same machine.
    pub fn matching_c(&self) -> Option<f64> {
        self.fit().implied.filter(|_| self.trained.kind == Kind::NuSvc)
    }

    /// `w`, with a value for every feature, if the kernel is linear.
    pub fn weights(&self) -> Option<Vec<f64>> {
        let non_zeros = self.sparse_weights()?;
        let mut weights = vec![0.0; self.trained.support.width];
        non_zeros.into_iter().for_each(|(column, weight)| weights[column] = weight);
        Some(weights)
    }

    /// The `(column, weight)` of each non-zero of `w`, if the kernel is linear. This suits very wide data.
    pub fn sparse_weights(&self) -> Option<Vec<(usize, f64)>> {
        let Trained { kernel, support, .. } = self.trained;
        (kernel.family() == Family::Linear).then(|| match (support.weights(), support.view()) {
            (Some(weights), _) => weights.by_machine.row(self.index).collect(),
            (_, Some(vectors)) => sum_of_rows(vectors, support.by_machine.row(self.index)),
            _ => Vec::new(),
        })
    }

    /// How near the optimum this machine is.
    pub fn certificate(&self) -> Certificate {
        self.fit().certificate
    }

    /// The solver that trained it, which is never [`Solver::Auto`]; `None` if none ran.
    pub fn solver(&self) -> Option<Solver> {
        self.fit().solver
    }

    /// Why its training stopped.
    pub fn stop(&self) -> Stop {
        self.fit().stop
    }

    /// How many SMO or Newton steps, sweeps of coordinate descent, or epochs its training took.
    pub fn iterations(&self) -> u64 {
        self.fit().iterations
    }
}

impl fmt::Debug for Machine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Machine").field("index", &self.index).field("fit", self.fit()).finish()
    }
}
