//! The parameters with which each kind of model turns decision values into probabilities.

use crate::Kind;

/// A machine's probability is kept this far from 0 and 1, which also keeps the diagonal of `Q` in coupling positive.
pub(crate) const MIN_PROBABILITY: f64 = 1e-7;

/// Platt scaling: `P(y = +1) = 1 / (1 + exp(a·f + b))` for a decision value `f` (Platt 1999).
#[derive(Clone, Copy, Debug, Default)]
pub struct Sigmoid {
    pub a: f64,
    pub b: f64,
}

impl Sigmoid {
    /// The probability of the positive class.
    pub fn probability(self, f: f64) -> f64 {
        1.0 / (1.0 + (self.a * f + self.b).exp())
    }

    /// The sigmoid for `−f` that gives the other class's probability.
    pub(crate) fn mirrored(self) -> Self {
        Self { a: self.a, b: 0.0 - self.b }
    }
}

/// Ten thresholds on the decision value, in increasing order: LIBSVM's `prob_density_marks`.
pub type DensityMarks = [f64; 10];

#[derive(Clone, Debug)]
pub enum Calibration {
    /// A classifier has a sigmoid for each machine.
    Sigmoids(Vec<Sigmoid>),
    /// A regressor has the scale `σ` of the Laplace distribution of its errors.
    Laplace(f64),
    /// A detector has the decision values at which the probability of an inlier rises by a tenth.
    DensityMarks(DensityMarks),
}

impl Calibration {
    /// The parameters as the flat list that a model file stores.
    pub(crate) fn numbers(&self) -> Vec<f64> {
        match self {
            Self::Sigmoids(all) => all.iter().flat_map(|sigmoid| [sigmoid.a, sigmoid.b]).collect(),
            Self::Laplace(scale) => vec![*scale],
            Self::DensityMarks(thresholds) => thresholds.to_vec(),
        }
    }

    /// The inverse of [`numbers`](Self::numbers); `None` unless they are valid for such a model.
    pub(crate) fn from_numbers(numbers: &[f64], kind: Kind, machines: usize) -> Option<Self> {
        let sigmoids = || numbers.as_chunks().0.iter().map(|&[a, b]| Sigmoid { a, b }).collect();
        match *numbers {
            _ if !numbers.iter().all(|number| number.is_finite()) => None,
            _ if kind.is_classification() => {
                (numbers.len() == 2 * machines).then(|| Self::Sigmoids(sigmoids()))
            }
            [scale] if kind.is_regression() && scale >= 0.0 => Some(Self::Laplace(scale)),
            _ if kind == Kind::OneClass && numbers.is_sorted() => {
                numbers.try_into().ok().map(Self::DensityMarks)
            }
            _ => None,
        }
    }
}

/// The probability of an inlier: a tenth for each threshold that the decision value has reached.
pub(crate) fn inlier_probability(thresholds: &DensityMarks, value: f64) -> f64 {
    match thresholds.partition_point(|&threshold| threshold <= value) {
        0 => 0.001,
        _ if value > thresholds[9] => 0.999,
        reached => reached.min(9) as f64 / 10.0,
    }
}
