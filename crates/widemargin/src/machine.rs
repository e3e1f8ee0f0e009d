use std::collections::BTreeMap;
use std::fmt;

use widemargin_core::Stop;
use widemargin_kernel::Family;

use crate::Classifier;

/// What training found out about one machine, beside its coefficients.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fit {
    pub(crate) bias: f64,
    pub(crate) margin: Option<f64>,
    pub(crate) certificate: Certificate,
    pub(crate) stop: Stop,
    pub(crate) iterations: u64,
}

impl Fit {
    pub(crate) fn unstarted(stop: Stop) -> Self {
        let certificate = Certificate { dual: None, gap: None, violation: None };
        Self { bias: 0.0, margin: None, certificate, stop, iterations: 0 }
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
    /// `½‖w‖² + Σ Cᵢ max(0, 1 − yᵢ f(xᵢ))`, an upper bound on the optimum.
    pub fn primal_objective(&self) -> Option<f64> {
        Some(self.dual? + self.gap?)
    }

    /// `Σ αᵢ − ½‖w‖²`, a lower bound on the optimum.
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
    /// could fall.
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

    /// Its multiplier, with `0 < α ≤ Cᵢ`.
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
    /// of the optimal interval.
    pub fn bias(&self) -> f64 {
        self.fit().bias
    }

    /// The support vectors, by increasing training row.
    pub fn support_vectors(&self) -> impl ExactSizeIterator<Item = SupportVector> + use<'a, L> {
        let support = &self.classifier.model.support;
        support
            .by_machine
            .row(self.index)
            .map(|(k, coefficient)| SupportVector { row: support.rows[k], coefficient })
    }

    /// The margin's width `2/‖w‖`, in the kernel's feature space. `None` if `w = 0`, and whenever
    /// the [certificate](Self::certificate) has no objectives.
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
        let model = &self.classifier.model;
        let vectors = model.support.view().filter(|_| model.kernel.family() == Family::Linear)?;
        let mut weights = BTreeMap::new();
        for (k, coefficient) in model.support.by_machine.row(self.index) {
            vectors
                .row(k)
                .for_each(|column, x| *weights.entry(column).or_insert(0.0) += coefficient * x);
        }
        Some(weights.into_iter().filter(|&(_, weight)| weight != 0.0).collect())
    }

    /// How near the optimum this machine is.
    pub fn certificate(&self) -> Certificate {
        self.fit().certificate
    }

    /// Why its training stopped.
    pub fn stop(&self) -> Stop {
        self.fit().stop
    }

    /// How many steps its training took.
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
