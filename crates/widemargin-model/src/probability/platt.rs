//! Platt scaling: `P(y = +1) = 1 / (1 + exp(a·f + b))` for a decision value `f` (Platt 1999).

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
