use std::fmt;

use widemargin_core::Stop;
use widemargin_kernel::Family;

use crate::trained::Trained;
use crate::{Kind, Solver};

/// What training found out about one machine, beside its coefficients.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fit {
    pub(crate) bias: f64,
    pub(crate) squared_norm: Option<f64>,
    /// The C or the ε that ν stands for.
    pub(crate) implied: Option<f64>,
    pub(crate) certificate: Certificate,
    pub(crate) solver: Option<Solver>,
    pub(crate) stop: Stop,
    pub(crate) iterations: u64,
}

impl Fit {
    pub(crate) fn unstarted(stop: Stop) -> Self {
        let certificate = Certificate { dual: None, gap: None, violation: None };
        let (squared_norm, implied, solver) = (None, None, None);
        Self { bias: 0.0, squared_norm, implied, certificate, solver, stop, iterations: 0 }
    }
}

/// The largest KKT violation and relative gap that a fit was asked for.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub(crate) tolerance: f64,
    pub(crate) gap: f64,
}

impl Goal {
    /// Linear fits work on shifted rows, and regression on shifted targets. Shifting back can leave `b` with
    /// too few digits for any prediction to meet the tolerance.
    pub(crate) fn can_store(self, bias: f64) -> bool {
        f64::EPSILON * bias.abs() <= self.tolerance
    }

    /// A figure that is absent misses nothing.
    pub(crate) fn is_missed_by(self, certificate: Certificate) -> bool {
        certificate.relative_gap().is_some_and(|gap| gap > self.gap)
            || certificate.violation.is_some_and(|violation| violation > self.tolerance)
    }
}

/// One machine as a solver leaves it.
#[derive(Clone)]
pub(crate) struct Solved {
    pub(crate) fit: Fit,
    /// `(training row, coefficient)` of each support vector.
    pub(crate) terms: Vec<(usize, f64)>,
    /// The non-zeros of `w`, if the kernel is linear.
    pub(crate) weights: Vec<(usize, f64)>,
}

impl Solved {
    pub(crate) fn unstarted(stop: Stop) -> Self {
        Self { fit: Fit::unstarted(stop), terms: Vec::new(), weights: Vec::new() }
    }
}

/// The proof of how near the optimum a machine is, in `f64`, for the very α and bias that it holds.
///
/// The optimum lies between the dual and the primal objective. That needs a positive semidefinite
/// kernel; with any other, only the KKT violation is given. All figures are absent if the fit was
/// cancelled, or ran out of time before they could be computed.
///
/// The formulas here are C-SVC's; `docs/certificate.md` has those of the other kinds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Certificate {
    pub(crate) dual: Option<f64>,
    pub(crate) gap: Option<f64>,
    pub(crate) violation: Option<f64>,
}

impl Certificate {
    /// `½‖w‖² + Σ Cᵢ loss(yᵢ f(xᵢ))`, an upper bound on the optimum.
    pub fn primal_objective(&self) -> Option<f64> {
        Some(self.dual? + self.gap?)
    }

    /// `Σ αᵢ − ½‖Σ αᵢyᵢφ(xᵢ)‖²`, less `Σ αᵢ²/4Cᵢ` for the squared hinge: a lower bound on the optimum.
    pub fn dual_objective(&self) -> Option<f64> {
        self.dual
    }

    /// Primal minus dual, summed row by row so that nothing cancels.
    pub fn gap(&self) -> Option<f64> {
        self.gap
    }

    /// The gap over the larger objective in size; 0 if both are.
    pub fn relative_gap(&self) -> Option<f64> {
        let (gap, size) = (self.gap?, self.primal_objective()?.abs().max(self.dual?.abs()));
        Some(if gap == 0.0 { 0.0 } else { gap / size })
    }

    /// The most that any row's `y·f(x)` is below 1 while its α could rise, or above 1 while its α
    /// could fall. For the squared hinge, read `1 − α/2C` for 1. The subgradient solver gives none.
    pub fn kkt_violation(&self) -> Option<f64> {
        self.violation
    }
}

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

    /// `b`: the mean that the support vectors with `α < Cᵢ` imply or, if there are none, the middle
    /// of the optimal interval. The subgradient solver and the hard margin take the best `b` for their `w`.
    pub fn bias(&self) -> f64 {
        self.fit().bias
    }

    /// The support vectors, by increasing training row. The subgradient solver's are those of the dual
    /// point in its certificate, and give `w` only within `√(2 · gap)`. From a spool there are none.
    pub fn support_vectors(&self) -> impl ExactSizeIterator<Item = SupportVector> + use<'a> {
        let support = &self.trained.support;
        support
            .by_machine
            .row(self.index)
            .map(|(k, coefficient)| SupportVector { row: support.rows[k], coefficient })
    }

    /// The margin's width `2/‖w‖`, in the kernel's feature space. `None` if `w = 0`, if the
    /// fit has no [dual objective](Certificate::dual_objective), and unless this is a classifier's.
    pub fn margin(&self) -> Option<f64> {
        let Trained { kind, kernel, .. } = self.trained;
        let has_width = kind.is_classification() && kernel.is_positive_semidefinite();
        Some(2.0 / self.squared_norm()?.sqrt()).filter(|margin| has_width && margin.is_finite())
    }

    /// `‖w‖² = Σ uᵢuⱼ K(xᵢ, xⱼ)` over the coefficients `u`, if the fit computed it. An indefinite kernel
    /// can make it negative.
    pub fn squared_norm(&self) -> Option<f64> {
        self.fit().squared_norm
    }

    /// For a classifier by ν, the C that gives this same machine.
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

    /// `w` as `(column, weight)` of its non-zeros, if the kernel is linear: for very wide data.
    pub fn sparse_weights(&self) -> Option<Vec<(usize, f64)>> {
        (self.trained.kernel.family() == Family::Linear)
            .then(|| self.trained.support.sum(self.index))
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
