//! The optimality conditions of a linear regression that is given as `w` and `b`.

use crate::kernels::linear;
use crate::measures::{Measures, keep_worst};

/// A linear regression, in which `w` is given and need not equal `v = Σ uᵢxᵢ`:
///
/// ```text
/// primal   minimise  ½‖w‖² + Σ Cᵢ max(0, |yᵢ − w·xᵢ − b| − ε)
/// dual     maximise  Σ (yᵢuᵢ − ε|uᵢ|) − ½‖v‖²                  with |uᵢ| ≤ Cᵢ and Σ uᵢ = 0
/// ```
///
/// If the loss is squared, `Σ uᵢ²/4Cᵢ` is subtracted from the dual, and `u` has no bounds. Without a bias, `b = 0`
/// takes the place of the equality.
#[derive(Clone, Copy, Debug)]
pub struct LinearSvr<'a> {
    /// The rows.
    pub x: &'a [Vec<f64>],
    /// Each row's target.
    pub y: &'a [f64],
    /// Each row's penalty `Cᵢ`, finite and not negative.
    pub c: &'a [f64],
    /// The largest error that costs nothing.
    pub epsilon: f64,
    /// Whether the loss is squared.
    pub is_squared: bool,
    /// Whether there is a bias.
    pub has_bias: bool,
}

impl LinearSvr<'_> {
    /// Measures an answer. A difference between `w` and `v` shows in the gap.
    ///
    /// # Panics
    /// If the lengths differ.
    pub fn measure(&self, w: &[f64], b: f64, u: &[f64]) -> Measures {
        let n = self.x.len();
        assert!(
            [self.y.len(), self.c.len(), u.len()] == [n; 3],
            "there must be one y, u and C for each row"
        );
        let v =
            Vec::from_iter((0..w.len()).map(|j| (0..n).map(|i| u[i] * self.x[i][j]).sum::<f64>()));
        let mut found = Measures::zero();
        let (mut primal, mut dual) = (linear(w, w) / 2.0, -linear(&v, &v) / 2.0);
        for (i, (&u, &c)) in u.iter().zip(self.c).enumerate() {
            let error = self.y[i] - linear(w, &self.x[i]) - b;
            dual += u * self.y[i] - self.epsilon * u.abs();
            for side in [-1.0, 1.0] {
                let (alpha, shortfall) = ((side * u).max(0.0), side * error - self.epsilon);
                if self.is_squared && c > 0.0 {
                    // The multiplier implies a slack of `α/2C`.
                    let residual = shortfall - alpha / (2.0 * c);
                    keep_worst(
                        &mut found.stationarity,
                        if alpha > 0.0 { residual.abs() } else { residual },
                    );
                    keep_worst(&mut found.slackness, (alpha / c).min(1.0) * -residual);
                    (primal, dual) =
                        (primal + c * shortfall.max(0.0).powi(2), dual - alpha * alpha / (4.0 * c));
                } else {
                    found.add_multiplier(alpha, c, shortfall);
                    primal += c * shortfall.max(0.0);
                }
            }
        }
        let total: f64 = u.iter().map(|u| u.abs()).sum();
        let (excess, size) = if self.has_bias { (u.iter().sum(), total) } else { (b, 1.0) };
        found.add_excess(excess.abs(), size);
        Measures { primal, dual, ..found }
    }
}
