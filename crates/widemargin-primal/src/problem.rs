//! The problem as the caller states it, with its objective and a subgradient.

use widemargin_core::{AsFeatures, Features, Row};

use crate::error::{is_positive, require, require_len};
use crate::loss::DualForm;
use crate::{Error, Loss, Penalty};

/// `minimise ½‖w‖² + Σ Cᵢ loss(yᵢ(w·xᵢ + b))`, with `Cᵢ = C ×` row `i`'s weight. A
/// [regression](Self::regression) has another loss, and the [penalty](Self::penalty) may replace `½‖w‖²`.
///
/// Setters cannot fail: the problem is checked when it is used.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Problem<'a> {
    pub(crate) x: Features<'a>,
    pub(crate) y: &'a [f64],
    c: f64,
    weights: Option<&'a [f64]>,
    loss: Loss,
    /// Only a regression has it.
    epsilon: Option<f64>,
    pub(crate) penalty: Penalty,
    pub(crate) has_bias: bool,
}

/// A row with a positive weight: its features, its label or target, and its `Cᵢ`.
pub(crate) struct Sample<'a> {
    pub(crate) x: Row<'a>,
    pub(crate) y: f64,
    pub(crate) c: f64,
}

impl<'a> Problem<'a> {
    /// The rows of `x`, each with a label of −1 or +1.
    pub fn new(x: &'a (impl AsFeatures + ?Sized), y: &'a [f64]) -> Result<Self, Error> {
        let x = x.as_features()?;
        let (weights, loss, epsilon, penalty) = Default::default();
        Ok(Self { x, y, c: 1.0, weights, loss, epsilon, penalty, has_bias: true })
    }

    /// The rows of `x`, each with a finite target. The hinge is then `max(0, |yᵢ − w·xᵢ − b| − ε)`, for a finite `ε ≥ 0`.
    pub fn regression(
        x: &'a (impl AsFeatures + ?Sized),
        y: &'a [f64],
        epsilon: f64,
    ) -> Result<Self, Error> {
        Ok(Self { epsilon: Some(epsilon), ..Self::new(x, y)? })
    }

    /// The penalty on margin violations: positive and finite, 1 by default.
    pub fn c(self, c: f64) -> Self {
        Self { c, ..self }
    }

    /// One weight for each row, finite and not negative. Weight `k` means `k` copies of the row.
    pub fn sample_weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// The loss. The default is the hinge.
    pub fn loss(self, loss: Loss) -> Self {
        Self { loss, ..self }
    }

    /// The penalty on `w`. The default is L2.
    pub fn penalty(self, penalty: Penalty) -> Self {
        Self { penalty, ..self }
    }

    /// Whether there is a bias `b`, which is never penalised. By default there is.
    pub fn bias(self, has_bias: bool) -> Self {
        Self { has_bias, ..self }
    }

    /// The objective at `w`, which has a value for each column, and `b`.
    pub fn objective(&self, w: &[f64], b: f64) -> Result<f64, Error> {
        self.check_model(w, b)?;
        let losses =
            self.samples().map(|row| row.c * self.form().value(self.shortfall(&row, w, b).0));
        let term = |w: &f64| if self.penalty == Penalty::L1 { w.abs() } else { w * w / 2.0 };
        let objective = w.iter().map(term).sum::<f64>() + losses.sum::<f64>();
        if objective.is_finite() { Ok(objective) } else { Err(Error::NotFinite) }
    }

    /// A subgradient of the objective, with respect to `w` and to `b`. A row that lies exactly on its
    /// margin adds nothing, and nor does the L1 penalty of a weight of 0. Without a bias, the second part is 0.
    pub fn subgradient(&self, w: &[f64], b: f64) -> Result<(Vec<f64>, f64), Error> {
        self.check_model(w, b)?;
        let slope = |&w: &f64| if self.penalty == Penalty::L1 && w != 0.0 { w.signum() } else { w };
        let (mut by_w, mut by_b) = (Vec::from_iter(w.iter().map(slope)), 0.0);
        for row in self.samples() {
            let (shortfall, sign) = self.shortfall(&row, w, b);
            let coefficient = row.c * sign * self.form().derivative(shortfall);
            row.x.for_each(|j, x| by_w[j] -= coefficient * x);
            by_b -= if self.has_bias { coefficient } else { 0.0 };
        }
        let is_finite = by_w.iter().chain([&by_b]).all(|value| value.is_finite());
        if is_finite { Ok((by_w, by_b)) } else { Err(Error::NotFinite) }
    }

    pub(crate) fn form(&self) -> DualForm {
        DualForm::new(self.loss, self.epsilon)
    }

    /// A row's [shortfall](crate::loss), and how fast that falls as `f(x)` rises.
    fn shortfall(&self, row: &Sample<'_>, w: &[f64], b: f64) -> (f64, f64) {
        let mut f = b;
        row.x.for_each(|j, x| f += w[j] * x);
        if self.epsilon.is_some() { (row.y - f, 1.0) } else { (1.0 - row.y * f, row.y) }
    }

    fn check_model(&self, w: &[f64], b: f64) -> Result<(), Error> {
        self.check()?;
        require_len("values in w", w.len(), self.x.columns())?;
        require(w.iter().chain([&b]).all(|value| value.is_finite()), "w and b must be finite")?;
        require(self.has_bias || b == 0.0, "b must be 0 in a problem without a bias")
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        require_len("labels", self.y.len(), self.x.rows())?;
        if let Some(epsilon) = self.epsilon {
            require(self.y.iter().all(|y| y.is_finite()), "a target must be finite")?;
            require(
                epsilon == 0.0 || is_positive(epsilon),
                "epsilon must be finite, and not negative",
            )?;
        } else {
            require(self.y.iter().all(|y| y.abs() == 1.0), "a label must be −1 or +1")?;
        }
        let suits_l1 = self.loss == Loss::SquaredHinge && self.epsilon.is_none();
        require(
            suits_l1 || self.penalty == Penalty::L2,
            "the L1 penalty is for a classifier with the squared hinge",
        )?;
        require(is_positive(self.c), "C must be positive and finite")?;
        if let Some(weights) = self.weights {
            require_len("weights", weights.len(), self.x.rows())?;
            let valid = weights.iter().all(|&weight| weight == 0.0 || is_positive(self.c * weight));
            require(valid, "a weight must be 0, or such that C times it is positive and finite")?;
        }
        Ok(self.x.check_finite()?)
    }

    /// The index and the `Cᵢ` of each row that has a positive weight.
    pub(crate) fn weighted_rows(&self) -> impl Iterator<Item = (usize, f64)> {
        let c = |index: usize| self.c * self.weights.map_or(1.0, |weights| weights[index]);
        (0..self.x.rows()).map(move |index| (index, c(index))).filter(|&(_, c)| c > 0.0)
    }

    /// Every row's `Cᵢ`, if the weights are just that.
    pub(crate) fn penalties(&self) -> Option<&'a [f64]> {
        self.weights.filter(|_| self.c == 1.0)
    }

    pub(crate) fn samples(&self) -> impl Iterator<Item = Sample<'a>> {
        self.weighted_rows().map(|(index, c)| Sample { x: self.x.row(index), y: self.y[index], c })
    }
}
