//! The kernel functions in scalar form, which every vectorised path approximates.

use std::sync::Arc;

use widemargin_core::Row;

pub(crate) type CustomFunction = dyn Fn(Row<'_>, Row<'_>) -> f64 + Send + Sync;

/// Where a checked kernel gets its values from.
pub(crate) enum Evaluator {
    Formula(Formula),
    Custom(Arc<CustomFunction>),
    Precomputed,
}

/// A built-in kernel with its parameters checked and known.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Formula {
    Linear,
    Polynomial { gamma: f64, coef0: f64, degree: u32 },
    Rbf { gamma: f64 },
    Sigmoid { gamma: f64, coef0: f64 },
}

impl Formula {
    pub(crate) fn evaluate(self, x: Row<'_>, z: Row<'_>) -> f64 {
        self.apply(self.argument(x, z))
    }

    /// The dot product or, for RBF, the squared distance.
    pub(crate) fn argument(self, x: Row<'_>, z: Row<'_>) -> f64 {
        if let Self::Rbf { .. } = self { x.squared_distance(z) } else { x.dot(z) }
    }

    /// `K(x, x)`, from `‖x‖²`.
    pub(crate) fn diagonal(self, squared_norm: f64) -> f64 {
        if let Self::Rbf { .. } = self { 1.0 } else { self.apply(squared_norm) }
    }

    /// The value for an [argument](Self::argument).
    pub(crate) fn apply(self, argument: f64) -> f64 {
        match self {
            Self::Linear => argument,
            Self::Polynomial { gamma, coef0, degree } => {
                (gamma * argument + coef0).powi(degree as i32)
            }
            Self::Rbf { gamma } => (-gamma * argument).exp(),
            Self::Sigmoid { gamma, coef0 } => (gamma * argument + coef0).tanh(),
        }
    }

    /// A bound on the kernel's values and on its intermediate results, among rows with
    /// `‖x‖² ≤ squared_norm`. A distance may overflow harmlessly: its exponential is still 0.
    pub(crate) fn magnitude(self, squared_norm: f64) -> f64 {
        match self {
            Self::Linear => squared_norm,
            Self::Polynomial { gamma, coef0, degree } => {
                (gamma * squared_norm + coef0.abs()).powi(degree as i32)
            }
            Self::Rbf { .. } => 1.0,
            Self::Sigmoid { gamma, coef0 } => gamma * squared_norm + coef0.abs(),
        }
    }
}
