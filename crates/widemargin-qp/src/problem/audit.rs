//! How near a point is to the optimum.
//!
//! With the reduced gradient `r = g − λ`, convexity gives `f(y) ≥ f(x) + rᵀ(y − x)` for every
//! feasible `y`. The least of that over the box is `f(x) − gap`, where
//!
//! ```text
//! gap = Σ rᵢ (xᵢ − lowerᵢ) over rᵢ > 0  +  Σ rᵢ (xᵢ − upperᵢ) over rᵢ < 0
//! ```
//!
//! No term is negative, so nothing cancels.

use crate::Error;
use crate::problem::iterate::Iterate;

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
        for (i, &x) in x.iter().enumerate() {
            let (lower, upper) = (problem.lower[i], problem.upper[i]);
            let reduced = iterate.gradient(i) - multipliers[problem.group[i]];
            let room = if reduced > 0.0 { x - lower } else { upper - x };
            if reduced != 0.0 && room > 0.0 {
                gap += reduced.abs() * room;
                violation = violation.max(reduced.abs());
            }
            linear += x * problem.linear[i];
            quadratic += x * iterate.product[i];
            infeasibility = infeasibility.max(lower - x).max(x - upper);
        }
        for (found, sum) in problem.group_sums(x.iter().copied()).iter().zip(&problem.sums) {
            infeasibility = infeasibility.max((found - sum).abs());
        }
        let objective = linear + quadratic / 2.0;
        if !objective.is_finite() {
            return Err(Error::NotFinite);
        }
        multipliers.pop();
        let gap = (objective - gap).is_finite().then_some(gap);
        let extremes = extremes[..multipliers.len()]
            .iter()
            .map(|group| (group.rising, group.falling))
            .collect();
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
    /// point feasible. `None` if an infinite bound leaves it open.
    pub fn gap(&self) -> Option<f64> {
        self.gap
    }

    /// The gap, divided by the larger in size of the objective and of `objective − gap`;
    /// 0 if both are.
    pub fn relative_gap(&self) -> Option<f64> {
        let size = |gap: f64| self.objective.abs().max((self.objective - gap).abs());
        self.gap.map(|gap| if gap == 0.0 { 0.0 } else { gap / size(gap) })
    }

    /// The largest violation of the KKT conditions: `|gᵢ − λ|` for a variable that could move
    /// downhill.
    pub fn kkt_violation(&self) -> f64 {
        self.violation
    }

    /// The most that the point breaks a bound or a sum by.
    pub fn infeasibility(&self) -> f64 {
        self.infeasibility
    }

    /// Each group's `λ`, which the gradient equals on its free variables.
    pub fn multipliers(&self) -> &[f64] {
        &self.multipliers
    }

    /// In each group, the least gradient of a variable that can rise and the greatest of one that can
    /// fall; infinite if there is none. At the optimum the first is not below the second.
    #[doc(hidden)]
    pub fn extremes(&self) -> &[(f64, f64)] {
        &self.extremes
    }
}
