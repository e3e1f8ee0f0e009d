//! How near a point is to the optimum: its duality gap and its KKT violation.
//!
//! With the reduced gradient `r = g − λ`, convexity gives `f(y) ≥ f(x) + rᵀ(y − x)` for every
//! feasible `y`. The minimum of the right side over the box is `f(x) − gap`, where
//!
//! ```text
//! gap = Σ rᵢ (xᵢ − lowerᵢ) over rᵢ > 0  +  Σ rᵢ (xᵢ − upperᵢ) over rᵢ < 0
//! ```
//!
//! No term is negative, so nothing cancels.
//!
//! If the matrix cuts values of up to `τ` to zero, each `rᵢ` is known only within `τ‖x‖₁`, and counts as the worst
//! that it could be. So does the objective.

use super::{Iterate, Problem};
use crate::Error;
use crate::linalg::l1_norm;

impl Problem<'_> {
    /// Measures how near `x`, from any solver, is to the optimum, with one product in `f64`.
    ///
    /// A variable counts as on its bound only if it is exactly there or beyond, so snap an
    /// interior-point answer to its bounds first.
    pub fn audit(&self, x: &[f64]) -> Result<Audit, Error> {
        self.check()?;
        self.check_point(x)?;
        let mut iterate = Iterate::new(self, x.to_vec());
        let mut rows = self.matrix.rows(&Vec::from_iter(0..self.size()));
        for (columns, weights) in iterate.non_zeros().chunks(rows.batch()) {
            rows.add_product(columns, weights, &mut iterate.product);
        }
        Audit::new(&iterate)
    }
}

/// Evidence of how near a point is to the optimum, computed in `f64`.
#[derive(Clone, Debug, PartialEq)]
pub struct Audit {
    objective: f64,
    quadratic: f64,
    gap: Option<f64>,
    violation: f64,
    infeasibility: f64,
    multipliers: Vec<f64>,
    extremes: Vec<(f64, f64)>,
}

impl Audit {
    pub(crate) fn new(iterate: &Iterate<'_>) -> Result<Self, Error> {
        let (problem, x) = (iterate.problem, iterate.x());
        let extremes = iterate.extremes(0..x.len())?;
        let mut multipliers = iterate.multipliers(&extremes);
        let [mut linear, mut quadratic, mut gap, mut violation, mut infeasibility] = [0.0_f64; 5];
        let doubt = iterate.truncation_error();
        for (i, &x) in x.iter().enumerate() {
            let (lower, upper) = (problem.lower[i], problem.upper[i]);
            let reduced = iterate.reduced_gradient(i, &multipliers);
            let mut largest_term = 0.0_f64;
            for (slope, room) in [(reduced + doubt, x - lower), (doubt - reduced, upper - x)] {
                if slope > 0.0 && room > 0.0 {
                    largest_term = largest_term.max(slope * room);
                    violation = violation.max(slope);
                }
            }
            gap += largest_term;
            linear += x * problem.linear[i];
            quadratic += x * iterate.product[i];
            infeasibility = infeasibility.max(lower - x).max(x - upper);
        }
        for (found, sum) in problem.group_sums(x.iter().copied()).iter().zip(&problem.sums) {
            infeasibility = infeasibility.max((found - sum).abs());
        }
        let quadratic_doubt = if doubt > 0.0 { doubt * l1_norm(x) } else { 0.0 };
        let (objective, gap) =
            (linear + (quadratic + quadratic_doubt) / 2.0, gap + quadratic_doubt);
        if !objective.is_finite() {
            return Err(Error::NotFinite);
        }
        multipliers.pop();
        let gap = (objective - gap).is_finite().then_some(gap);
        let extremes =
            extremes[..multipliers.len()].iter().map(|e| (e.min_up, e.max_down)).collect();
        Ok(Self { objective, quadratic, gap, violation, infeasibility, multipliers, extremes })
    }

    /// `½ xᵀQx + pᵀx`
    pub fn objective(&self) -> f64 {
        self.objective
    }

    /// `xᵀQx`
    pub fn quadratic(&self) -> f64 {
        self.quadratic
    }

    /// The most that the objective can exceed the optimum, if `Q` is positive semidefinite and the
    /// point feasible. `None` if an infinite bound makes it infinite.
    pub fn gap(&self) -> Option<f64> {
        self.gap
    }

    /// The gap, divided by the larger of `|objective|` and `|objective − gap|`; 0 if the gap is 0.
    pub fn relative_gap(&self) -> Option<f64> {
        let size = |gap: f64| self.objective.abs().max((self.objective - gap).abs());
        self.gap.map(|gap| if gap == 0.0 { 0.0 } else { gap / size(gap) })
    }

    /// The largest violation of the KKT conditions: `|gᵢ − λ|`, where `g = Qx + p`, for a variable
    /// whose bounds let it move downhill.
    pub fn kkt_violation(&self) -> f64 {
        self.violation
    }

    /// The largest amount by which the point violates a bound or a sum.
    pub fn infeasibility(&self) -> f64 {
        self.infeasibility
    }

    /// Each group's `λ`, which the gradient equals on its free variables.
    pub fn multipliers(&self) -> &[f64] {
        &self.multipliers
    }

    /// In each group, the least gradient of a variable that can increase and the greatest of one that can
    /// decrease; infinite if there is none. At the optimum the first is not below the second.
    #[doc(hidden)]
    pub fn extremes(&self) -> &[(f64, f64)] {
        &self.extremes
    }
}
