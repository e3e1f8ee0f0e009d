//! What turns decision values into probabilities.

use crate::Kind;
use crate::probability::platt::Sigmoid;

pub type Marks = [f64; 10];

#[derive(Clone, Debug)]
pub enum Calibration {
    /// A classifier's, one for each machine.
    Sigmoids(Vec<Sigmoid>),
    /// A regressor's: the `σ` of the Laplace distribution of its errors.
    Laplace(f64),
    /// A detector's: the decision values at which the probability of being inside rises by a tenth.
    Marks(Marks),
}

impl Calibration {
    pub(crate) fn numbers(&self) -> Vec<f64> {
        match self {
            Self::Sigmoids(all) => all.iter().flat_map(|sigmoid| [sigmoid.a, sigmoid.b]).collect(),
            Self::Laplace(scale) => vec![*scale],
            Self::Marks(marks) => marks.to_vec(),
        }
    }

    /// `None` unless the [numbers](Self::numbers) suit such a model.
    pub(crate) fn from_numbers(numbers: &[f64], kind: Kind, machines: usize) -> Option<Self> {
        let sigmoids = || numbers.as_chunks().0.iter().map(|&[a, b]| Sigmoid { a, b }).collect();
        match *numbers {
            _ if !numbers.iter().all(|number| number.is_finite()) => None,
            _ if kind.is_classification() => {
                (numbers.len() == 2 * machines).then(|| Self::Sigmoids(sigmoids()))
            }
            [scale] if kind.is_regression() && scale >= 0.0 => Some(Self::Laplace(scale)),
            _ if kind == Kind::OneClass && numbers.is_sorted() => {
                numbers.try_into().ok().map(Self::Marks)
            }
            _ => None,
        }
    }
}

/// The probability of being inside, by the marks that `value` has reached.
pub(crate) fn density_probability(marks: &Marks, value: f64) -> f64 {
    match marks.partition_point(|&mark| mark <= value) {
        0 => 0.001,
        _ if value > marks[9] => 0.999,
        reached => reached.min(9) as f64 / 10.0,
    }
}
