//! The optimality conditions of the one-class SVM.

use crate::kernels::expansion;
use crate::measures::Measures;

/// A one-class problem, on rows whose weights `Cᵢ` add up to `W`:
///
/// ```text
/// primal   minimise  ½‖w‖² + νW·b + Σ Cᵢ max(0, −f(xᵢ))    with f(x) = Σ αⱼ K(xⱼ, x) + b
/// dual     maximise  −½‖w‖²                                with 0 ≤ αᵢ ≤ Cᵢ and Σ αᵢ = νW
/// ```
#[derive(Clone, Copy)]
pub struct OneClass<'a> {
    /// The kernel's value between two rows.
    pub kernel: &'a dyn Fn(usize, usize) -> f64,
    /// Each row's weight, finite and not negative: 1 in an unweighted problem.
    pub c: &'a [f64],
}

impl OneClass<'_> {
    /// Measures an answer: one `α` for each row, and the bias. An α counts as on its bound only if it is
    /// exactly there.
    ///
    /// # Panics
    /// If the lengths differ.
    pub fn measure(&self, alpha: &[f64], bias: f64, nu: f64) -> Measures {
        assert_eq!(alpha.len(), self.c.len(), "there must be one α for each weight");
        let mut found = Measures::zero();
        let (mut squared_norm, mut loss) = (0.0, 0.0);
        for (i, f) in expansion(self.kernel, alpha, bias).into_iter().enumerate() {
            found.add_multiplier(alpha[i], self.c[i], -f);
            squared_norm += alpha[i] * (f - bias);
            loss += self.c[i] * (-f).max(0.0);
        }
        let (sum, budget) = (alpha.iter().sum::<f64>(), nu * self.c.iter().sum::<f64>());
        found.add_excess((sum - budget).abs(), budget);
        let primal = squared_norm / 2.0 + budget * bias + loss;
        Measures { primal, dual: -squared_norm / 2.0, ..found }
    }
}
