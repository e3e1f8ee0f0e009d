use widemargin_core::Row;

/// A built-in kernel with its parameters checked and known.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Formula {
    Linear,
    Polynomial { gamma: f64, coef0: f64, degree: u32 },
    Rbf { gamma: f64 },
    Sigmoid { gamma: f64, coef0: f64 },
}

impl Formula {
    /// The definition, which every vectorised path approximates.
    pub(crate) fn evaluate(self, x: Row<'_>, z: Row<'_>) -> f64 {
        self.of(self.argument(x, z))
    }

    /// The dot product or, for RBF, the squared distance.
    pub(crate) fn argument(self, x: Row<'_>, z: Row<'_>) -> f64 {
        if let Self::Rbf { .. } = self { x.squared_distance(z) } else { x.dot(z) }
    }

    /// `K(x, x)`
    pub(crate) fn on_itself(self, squared_norm: f64) -> f64 {
        self.of(if let Self::Rbf { .. } = self { 0.0 } else { squared_norm })
    }

    /// The value for an [argument](Self::argument).
    pub(crate) fn of(self, argument: f64) -> f64 {
        match self {
            Self::Linear => argument,
            Self::Polynomial { gamma, coef0, degree } => {
                (gamma * argument + coef0).powi(degree as i32)
            }
            Self::Rbf { gamma } => (-gamma * argument).exp(),
            Self::Sigmoid { gamma, coef0 } => (gamma * argument + coef0).tanh(),
        }
    }

    /// A bound on the kernel's values, and on what is computed on the way to them, among rows with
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
