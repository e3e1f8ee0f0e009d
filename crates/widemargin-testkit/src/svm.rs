//! The optimality conditions of C-SVC and ν-SVC.

use crate::kernels::expansion;
use crate::measures::Measures;

/// A two-class soft-margin problem:
///
/// ```text
/// primal   minimise  ½‖w‖² + Σ Cᵢ max(0, 1 − yᵢ f(xᵢ))     with f(x) = Σ αⱼyⱼ K(xⱼ, x) + b
/// dual     maximise  Σ αᵢ − ½‖w‖²                          with 0 ≤ αᵢ ≤ Cᵢ and Σ αᵢyᵢ = 0
/// ```
#[derive(Clone, Copy)]
pub struct Svm<'a> {
    /// The kernel's value between two rows. For a stored matrix, `&|i, j| gram[i * n + j]`.
    pub kernel: &'a dyn Fn(usize, usize) -> f64,
    /// Each row's label, −1 or +1.
    pub y: &'a [f64],
    /// Each row's penalty `Cᵢ`, finite and not negative.
    pub c: &'a [f64],
}

impl Svm<'_> {
    /// `f(xᵢ)` for every row.
    ///
    /// # Panics
    /// If the lengths differ, or a label is not ±1.
    pub fn decision_values(&self, alpha: &[f64], bias: f64) -> Vec<f64> {
        let n = self.y.len();
        assert!(
            alpha.len() == n && self.c.len() == n,
            "there must be one α and one C for each label"
        );
        assert!(self.y.iter().all(|y| y.abs() == 1.0), "labels must be −1 or +1");
        let u: Vec<f64> = alpha.iter().zip(self.y).map(|(alpha, y)| alpha * y).collect();
        expansion(self.kernel, &u, bias)
    }

    /// Measures an answer: one `α` for each row, and the bias. An α counts as on its bound only if
    /// it is exactly there.
    ///
    /// # Panics
    /// If the lengths differ, or a label is not ±1.
    pub fn measure(&self, alpha: &[f64], bias: f64) -> Measures {
        let mut found = Measures::zero();
        let (mut balance, mut alpha_sum, mut squared_norm, mut loss) = (0.0_f64, 0.0, 0.0, 0.0);
        for (i, f) in self.decision_values(alpha, bias).into_iter().enumerate() {
            let (alpha, y, c) = (alpha[i], self.y[i], self.c[i]);
            let shortfall = 1.0 - y * f;
            found.add_multiplier(alpha, c, shortfall);
            balance += alpha * y;
            alpha_sum += alpha;
            squared_norm += alpha * y * (f - bias);
            loss += c * shortfall.max(0.0);
        }
        found.add_excess(balance.abs(), alpha_sum);
        let (primal, dual) = (squared_norm / 2.0 + loss, alpha_sum - squared_norm / 2.0);
        Measures { primal, dual, ..found }
    }

    /// Measures an answer of ν-SVC, scaled so that its margin lies at `f = ±1`. Each `Cᵢ` must be the row's
    /// weight times the C that the solver says ν matches.
    ///
    /// The answer then also solves C-SVC, and has `Σ αᵢ = ν Σ Cᵢ`. That sum is subtracted from both objectives.
    ///
    /// # Panics
    /// As [`measure`](Self::measure) does.
    pub fn measure_nu(&self, alpha: &[f64], bias: f64, nu: f64) -> Measures {
        let mut found = self.measure(alpha, bias);
        let (sum, budget) = (alpha.iter().sum::<f64>(), nu * self.c.iter().sum::<f64>());
        found.add_excess((sum - budget).abs(), budget);
        Measures { primal: found.primal - budget, dual: found.dual - sum, ..found }
    }
}
