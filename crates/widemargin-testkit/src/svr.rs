//! The optimality conditions of ε-SVR and ν-SVR.

use crate::kernels::expansion;
use crate::measures::{Measures, keep_worst};

/// A regression problem:
///
/// ```text
/// primal   minimise  ½‖w‖² + Σ Cᵢ max(0, |yᵢ − f(xᵢ)| − ε)    with f(x) = Σ uⱼ K(xⱼ, x) + b
/// dual     maximise  Σ (yᵢuᵢ − ε|uᵢ|) − ½‖w‖²                 with |uᵢ| ≤ Cᵢ and Σ uᵢ = 0
/// ```
#[derive(Clone, Copy)]
pub struct Svr<'a> {
    /// The kernel's value between two rows.
    pub kernel: &'a dyn Fn(usize, usize) -> f64,
    /// Each row's target.
    pub y: &'a [f64],
    /// Each row's penalty `Cᵢ`, finite and not negative.
    pub c: &'a [f64],
}

impl Svr<'_> {
    /// Measures an answer of ε-SVR: one coefficient `u` for each row, and the bias. A coefficient counts
    /// as on its bound only if it is exactly there.
    ///
    /// # Panics
    /// If the lengths differ.
    pub fn measure(&self, u: &[f64], bias: f64, epsilon: f64) -> Measures {
        let n = self.y.len();
        assert!(u.len() == n && self.c.len() == n, "there must be one u and one C for each target");
        let mut found = Measures::zero();
        let (mut squared_norm, mut loss, mut linear_term) = (0.0, 0.0, 0.0);
        for (i, f) in expansion(self.kernel, u, bias).into_iter().enumerate() {
            let (error, c) = (self.y[i] - f, self.c[i]);
            found.add_multiplier(u[i].max(0.0), c, error - epsilon);
            found.add_multiplier((-u[i]).max(0.0), c, -error - epsilon);
            squared_norm += u[i] * (f - bias);
            loss += c * (error.abs() - epsilon).max(0.0);
            linear_term += u[i] * self.y[i] - epsilon * u[i].abs();
        }
        found.add_excess(u.iter().sum::<f64>().abs(), l1_norm(u));
        let (primal, dual) = (squared_norm / 2.0 + loss, linear_term - squared_norm / 2.0);
        Measures { primal, dual, ..found }
    }

    /// Measures an answer of ν-SVR, with the `ε ≥ 0` that the solver found.
    ///
    /// The primal gains the term `ε · ν Σ Cᵢ`. The dual has no ε, but has the limit `Σ |uᵢ| ≤ ν Σ Cᵢ`, which it must
    /// reach unless ε is 0.
    ///
    /// # Panics
    /// If the lengths differ.
    pub fn measure_nu(&self, u: &[f64], bias: f64, epsilon: f64, nu: f64) -> Measures {
        let mut found = self.measure(u, bias, epsilon);
        let (used, budget) = (l1_norm(u), nu * self.c.iter().sum::<f64>());
        found.add_excess(used - budget, budget);
        found.add_excess(-epsilon, epsilon.abs());
        keep_worst(&mut found.slackness, epsilon * (1.0 - used / budget));
        let (primal, dual) = (found.primal + epsilon * budget, found.dual + epsilon * used);
        Measures { primal, dual, ..found }
    }
}

fn l1_norm(u: &[f64]) -> f64 {
    u.iter().map(|u| u.abs()).sum()
}
