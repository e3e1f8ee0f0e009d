//! The optimality conditions of a linear classifier that is given as `w` and `b`.

use crate::kernels::linear;
use crate::measures::{Measures, keep_worst};

/// A linear two-class problem, in which `w` is given and need not equal `u = Σ αᵢyᵢxᵢ`:
///
/// ```text
/// primal   minimise  ½‖w‖² + Σ Cᵢ max(0, 1 − yᵢ(w·xᵢ + b))
/// dual     maximise  Σ αᵢ − ½‖u‖²                           with 0 ≤ αᵢ ≤ Cᵢ and Σ αᵢyᵢ = 0
/// ```
///
/// If the loss is squared, `Σ αᵢ²/4Cᵢ` is subtracted from the dual, and α has no upper bound. Without a bias, `b = 0`
/// takes the place of the equality.
#[derive(Clone, Copy, Debug)]
pub struct Linear<'a> {
    /// The rows.
    pub x: &'a [Vec<f64>],
    /// Each row's label, −1 or +1.
    pub y: &'a [f64],
    /// Each row's penalty `Cᵢ`, finite and not negative.
    pub c: &'a [f64],
    /// Whether the loss is the square of the hinge.
    pub is_squared: bool,
    /// Whether there is a bias.
    pub has_bias: bool,
}

impl Linear<'_> {
    /// The primal objective.
    pub fn objective(&self, w: &[f64], b: f64) -> f64 {
        linear(w, w) / 2.0 + self.total_loss(w, b)
    }

    fn total_loss(&self, w: &[f64], b: f64) -> f64 {
        let loss = |i: usize| {
            let shortfall = 1.0 - self.y[i] * (linear(w, &self.x[i]) + b);
            let slack = if shortfall < 0.0 { 0.0 } else { shortfall };
            self.c[i] * if self.is_squared { slack * slack } else { slack }
        };
        (0..self.x.len()).map(loss).sum()
    }

    /// `Σ αᵢyᵢxᵢ`
    pub fn weights(&self, alpha: &[f64]) -> Vec<f64> {
        let column =
            |j: usize| (0..self.x.len()).map(|i| alpha[i] * self.y[i] * self.x[i][j]).sum();
        (0..self.x.first().map_or(0, Vec::len)).map(column).collect()
    }

    /// Measures an answer. A difference between `w` and `u` shows in the gap.
    ///
    /// # Panics
    /// If the lengths differ, or a label is not ±1.
    pub fn measure(&self, w: &[f64], b: f64, alpha: &[f64]) -> Measures {
        let n = self.x.len();
        assert!(
            [self.y.len(), self.c.len(), alpha.len()] == [n; 3],
            "there must be one y, α and C for each row"
        );
        assert!(self.y.iter().all(|y| y.abs() == 1.0), "labels must be −1 or +1");

        let (mut found, u) = (Measures::zero(), self.weights(alpha));
        let (mut balance, mut alpha_sum, mut squared_loss_term) = (0.0_f64, 0.0, 0.0);
        for (i, &alpha) in alpha.iter().enumerate() {
            let (y, c) = (self.y[i], self.c[i]);
            // Under the squared hinge α has no upper bound, and implies a slack of `α/2C`.
            let (upper, slack) = if self.is_squared && c > 0.0 {
                (f64::INFINITY, alpha / (2.0 * c))
            } else {
                (c, 0.0)
            };
            let shortfall = 1.0 - slack - y * (linear(w, &self.x[i]) + b);
            found.add_excess(-alpha, c);
            found.add_excess(alpha - upper, c);
            if alpha < upper {
                keep_worst(&mut found.stationarity, shortfall);
                keep_worst(&mut found.slackness, (1.0 - alpha / upper) * shortfall);
            }
            if alpha > 0.0 {
                keep_worst(&mut found.stationarity, -shortfall);
                keep_worst(&mut found.slackness, (alpha / c).min(1.0) * -shortfall);
            }
            balance += alpha * y;
            alpha_sum += alpha;
            squared_loss_term += alpha * slack / 2.0;
        }
        let (excess, size) =
            if self.has_bias { (balance.abs(), alpha_sum) } else { (b.abs(), 1.0) };
        found.add_excess(excess, size);
        let dual = alpha_sum - squared_loss_term - linear(&u, &u) / 2.0;
        Measures { primal: self.objective(w, b), dual, ..found }
    }

    /// Measures an answer under the L1 penalty, in which `‖w‖₁` replaces `½‖w‖²`.
    ///
    /// The dual then has the limit `‖u‖∞ ≤ 1` in place of its term `½‖u‖²`, and `uⱼ` must be the sign of each `wⱼ` that is not 0.
    ///
    /// # Panics
    /// If the lengths differ, or a label is not ±1.
    pub fn measure_l1(&self, w: &[f64], b: f64, alpha: &[f64]) -> Measures {
        let (mut found, u) = (self.measure(w, b, alpha), self.weights(alpha));
        for (j, (&w, u)) in w.iter().zip(&u).enumerate() {
            let size: f64 = self.x.iter().zip(alpha).map(|(x, alpha)| (alpha * x[j]).abs()).sum();
            found.add_excess(u.abs() - 1.0, size);
            if w != 0.0 {
                keep_worst(&mut found.slackness, 1.0 - w.signum() * u);
            }
        }
        let primal = self.total_loss(w, b) + w.iter().map(|w| w.abs()).sum::<f64>();
        let term = |(alpha, &c): (&f64, &f64)| {
            alpha - if self.is_squared && c > 0.0 { alpha * alpha / (4.0 * c) } else { 0.0 }
        };
        let dual = alpha.iter().zip(self.c).map(term).sum();
        Measures { primal, dual, ..found }
    }
}
