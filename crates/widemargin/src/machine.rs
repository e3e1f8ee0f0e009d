use std::fmt;

use widemargin_core::Stop;

use crate::{Classifier, Solver};

/// What training found out about one machine, beside its coefficients.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fit {
    pub(crate) bias: f64,
    pub(crate) margin: Option<f64>,
    pub(crate) certificate: Certificate,
    pub(crate) solver: Option<Solver>,
    pub(crate) stop: Stop,
    pub(crate) iterations: u64,
}

impl Fit {
    pub(crate) fn unstarted(stop: Stop) -> Self {
        let certificate = Certificate { dual: None, gap: None, violation: None };
        Self { bias: 0.0, margin: None, certificate, solver: None, stop, iterations: 0 }
    }

    /// `2/‖w‖`, from `‖w‖²`.
    pub(crate) fn margin_of(squared_norm: f64) -> Option<f64> {
        Some(2.0 / squared_norm.sqrt()).filter(|margin| margin.is_finite())
    }
}

/// One machine as a solver leaves it.
#[derive(Clone)]
pub(crate) struct Solved {
    pub(crate) fit: Fit,
    /// `(training row, αy)` of each support vector.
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

    /// The gap over the primal objective; 0 if both are.
    pub fn relative_gap(&self) -> Option<f64> {
        let (gap, primal) = (self.gap?, self.primal_objective()?);
        Some(if gap == 0.0 { 0.0 } else { gap / primal })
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

    /// `α·y`, its factor in the decision function.
    pub fn coefficient(self) -> f64 {
        self.coefficient
    }
}

/// One binary machine of a [`Classifier`]: `f(x) = Σ αᵢyᵢ K(xᵢ, x) + b`.
pub struct Machine<'a, L> {
    pub(crate) classifier: &'a Classifier<L>,
    pub(crate) index: usize,
}

impl<'a, L> Machine<'a, L> {
    fn fit(&self) -> &'a Fit {
        &self.classifier.model.fits[self.index]
    }

    /// The class that `f(x) ≥ 0` stands for.
    pub fn positive_class(&self) -> &'a L {
        &self.classifier.classes[self.classifier.model.sides[self.index].positive]
    }

    /// The class that `f(x) < 0` stands for; `None` if that is all the others.
    pub fn negative_class(&self) -> Option<&'a L> {
        self.classifier.model.sides[self.index]
            .negative
            .map(|class| &self.classifier.classes[class])
    }

    /// `b`: the mean that the support vectors with `α < Cᵢ` imply or, if there are none, the middle
    /// of the optimal interval. The subgradient solver and the hard margin take the best `b` for their `w`.
    pub fn bias(&self) -> f64 {
        self.fit().bias
    }

    /// The support vectors, by increasing training row. The subgradient solver's are those of the dual
    /// point in its certificate, and give `w` only within `√(2 · gap)`. From a spool there are none.
    pub fn support_vectors(&self) -> impl ExactSizeIterator<Item = SupportVector> + use<'a, L> {
        let support = &self.classifier.model.support;
        support
            .by_machine
            .row(self.index)
            .map(|(k, coefficient)| SupportVector { row: support.rows[k], coefficient })
    }

    /// The margin's width `2/‖w‖`, in the kernel's feature space. `None` if `w = 0`, and if the
    /// fit has no [dual objective](Certificate::dual_objective).
    pub fn margin(&self) -> Option<f64> {
        self.fit().margin
    }

    /// `w`, with a value for every feature, if the kernel is linear.
    pub fn weights(&self) -> Option<Vec<f64>> {
        let non_zeros = self.sparse_weights()?;
        let mut weights = vec![0.0; self.classifier.features()];
        non_zeros.into_iter().for_each(|(column, weight)| weights[column] = weight);
        Some(weights)
    }

    /// `w` as `(column, weight)` of its non-zeros, if the kernel is linear: for very wide data.
    pub fn sparse_weights(&self) -> Option<Vec<(usize, f64)>> {
        Some(self.classifier.model.support.weights()?.by_machine.row(self.index).collect())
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

impl<L: fmt::Debug> fmt::Debug for Machine<'_, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Machine")
            .field("negative_class", &self.negative_class())
            .field("positive_class", self.positive_class())
            .field("fit", self.fit())
            .finish()
    }
}
