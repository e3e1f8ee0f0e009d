//! Poses each of the five machines as `minimise ½ uᵀKu + pᵀu`, with `uᵢ` between 0 and a bound.
//!
//! With `f(x) = Σ uᵢ K(xᵢ, x) + b`, each row's penalty or weight `Cᵢ`, and their total `W`:
//!
//! ```text
//!             bound     p          sums                        from the multipliers λ
//! C-SVC       yᵢCᵢ      −yᵢ        Σu = 0, or none             b = −λ
//! ν-SVC       yᵢCᵢ      0          Σ₊u = νW/2, Σ₋u = −νW/2     ρ = (λ₊ − λ₋)/2, b = −(λ₊ + λ₋)/2
//! one-class   Cᵢ        0          Σu = νW                     b = −λ
//! ε-SVR       ±Cᵢ       ±ε − yᵢ    Σu = 0                      b = −λ
//! ν-SVR       ±Cᵢ       −yᵢ        Σ₊u = νW/2, Σ₋u = −νW/2     ε = (λ₋ − λ₊)/2, b = −(λ₊ + λ₋)/2
//! ```
//!
//! In a regression each row has two variables, one for each edge of the tube. ν-SVC's margin lies
//! at `f = ±ρ`. Divided by `ρ`, it is the C-SVC machine with `C = 1/ρ` (Schölkopf et al. 2000). In
//! each case the optimiser's gap is exactly the machine's primal objective minus its dual.

use std::ops::Range;

use widemargin_qp::{Matrix, Problem};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Formulation {
    Svc { has_bias: bool },
    // The fit gives up below `smallest_margin`, which is a share of the data's radius.
    NuSvc { nu: f64, smallest_margin: f64 },
    OneClass { nu: f64 },
    Svr { epsilon: f64 },
    NuSvr { nu: f64 },
}

/// What turns the optimiser's `u` into the decision function `f = scale·Ku + bias`.
#[derive(Clone, Copy)]
pub(crate) struct DecisionParams {
    pub(crate) scale: f64,
    pub(crate) bias: f64,
    /// The C or the ε that is equivalent to ν.
    pub(crate) implied: Option<f64>,
    /// How far a negative ε was raised to reach 0. A row's KKT violation may grow by as much.
    pub(crate) epsilon_correction: f64,
}

/// A formulation applied to some rows. It gives the table above for each variable `k`.
#[derive(Clone, Copy)]
pub(crate) struct DualProblem<'a> {
    pub(crate) formulation: Formulation,
    y: &'a [f64],
    c: &'a [f64],
    /// The absolute value of each sum, if ν sets it.
    pub(crate) sum: Option<f64>,
    /// An extra distance by which each row must clear its margin, or stay inside its tube.
    pub(crate) clearance: f64,
}

impl DualProblem<'_> {
    pub(crate) fn variables(&self) -> Range<usize> {
        0..self.y.len() * self.formulation.variables_per_row()
    }

    pub(crate) fn row(&self, k: usize) -> usize {
        if self.formulation.is_regression() { k / 2 } else { k }
    }

    /// The side of 0 that a variable lies on.
    pub(crate) fn sign(&self, k: usize) -> f64 {
        if self.formulation.is_regression() { [-1.0, 1.0][k % 2] } else { self.y[k] }
    }

    /// The linear term `pₖ`.
    pub(crate) fn linear(&self, k: usize) -> f64 {
        match self.formulation {
            Formulation::Svc { .. } => -self.y[k] * (1.0 + self.clearance),
            Formulation::NuSvc { .. } | Formulation::OneClass { .. } => 0.0,
            Formulation::Svr { epsilon } => {
                self.sign(k) * (epsilon - self.clearance) - self.y[k / 2]
            }
            Formulation::NuSvr { .. } => -self.y[k / 2],
        }
    }

    pub(crate) fn penalty(&self, k: usize) -> f64 {
        self.c[self.row(k)]
    }

    /// The signed bound. No variable can exceed its group's sum, so a far larger one is capped.
    pub(crate) fn bound(&self, k: usize) -> f64 {
        self.sign(k) * self.penalty(k).min(self.cap())
    }

    pub(crate) fn is_capped(&self) -> bool {
        self.c.iter().any(|&c| c > self.cap())
    }

    fn cap(&self) -> f64 {
        self.sum.map_or(f64::MAX, |sum| 2.0 * sum)
    }

    /// Whether each sign has a sum and a multiplier of its own.
    pub(crate) fn has_two_sums(&self) -> bool {
        self.sum.is_some() && !matches!(self.formulation, Formulation::OneClass { .. })
    }

    pub(crate) fn has_two_capped_sums(&self) -> bool {
        self.has_two_sums() && self.is_capped()
    }

    /// The share of the tolerance that the optimiser may use. Raising ε to 0, or choosing a capped
    /// problem's best multipliers, may afterwards double the KKT violation that it leaves.
    pub(crate) fn share_of_tolerance(&self) -> f64 {
        let is_nu_svr = matches!(self.formulation, Formulation::NuSvr { .. });
        if is_nu_svr || self.has_two_capped_sums() { 0.5 } else { 1.0 }
    }

    pub(crate) fn to_qp<'m>(self, matrix: &'m dyn Matrix) -> Problem<'m> {
        let each = |value: &dyn Fn(usize) -> f64| self.variables().map(value).collect::<Vec<_>>();
        let problem = Problem::new(matrix)
            .linear(each(&|k| self.linear(k)))
            .bounds(each(&|k| self.bound(k).min(0.0)), each(&|k| self.bound(k).max(0.0)));
        match (self.formulation, self.sum) {
            (Formulation::Svc { has_bias: false }, _) => problem,
            // Rows on the boundary then count as inliers, so that ν bounds the predicted outliers.
            (Formulation::OneClass { .. }, Some(sum)) => problem.sum(sum).low_multipliers(),
            (_, Some(sum)) => {
                problem.groups([-sum, sum], |k| Some(usize::from(self.sign(k) > 0.0)))
            }
            (_, None) => problem.sum(0.0),
        }
    }
}

impl Formulation {
    pub(crate) fn is_regression(self) -> bool {
        matches!(self, Self::Svr { .. } | Self::NuSvr { .. })
    }

    pub(crate) fn variables_per_row(self) -> usize {
        if self.is_regression() { 2 } else { 1 }
    }

    /// The largest [clearance](DualProblem::clearance) that the margin or the tube has room for.
    pub(crate) fn max_clearance(self) -> f64 {
        match self {
            Self::Svc { .. } => 1.0,
            Self::Svr { epsilon } => epsilon,
            _ => 0.0,
        }
    }

    /// `y` has each row's label or target, and `c` its penalty. A row whose `c` is 0 takes no part.
    pub(crate) fn on<'a>(self, y: &'a [f64], c: &'a [f64]) -> DualProblem<'a> {
        DualProblem { formulation: self, y, c, sum: self.sum(y, c), clearance: 0.0 }
    }

    fn sum(self, y: &[f64], c: &[f64]) -> Option<f64> {
        let total: f64 = c.iter().sum();
        let side = |sign| y.iter().zip(c).filter(|(y, _)| **y == sign).map(|(_, c)| c).sum();
        match self {
            Self::Svc { .. } | Self::Svr { .. } => None,
            // A fold may be less balanced than the full data, so a class may lack the weight.
            Self::NuSvc { nu, .. } => Some((nu * total / 2.0).min(side(-1.0)).min(side(1.0))),
            Self::OneClass { nu } => Some(nu * total),
            // Equal targets need `u = 0`. Pairs that cancel would leave rounding errors.
            Self::NuSvr { .. } if y.iter().all(|&target| target == y[0]) => Some(0.0),
            // At ν = 1 the bounds limit `Σ|u|`, and ε is 0. Two sums would leave ε to rounding.
            Self::NuSvr { nu } if nu > 1.0 - 1e-12 => None,
            Self::NuSvr { nu } => Some(nu * total / 2.0),
        }
    }

    /// Reads the last column of the table from the multipliers of the sums.
    pub(crate) fn params(self, multipliers: &[f64]) -> DecisionParams {
        let (bias, half_distance) = match *multipliers {
            [negative, positive] => (-negative.midpoint(positive), (positive - negative) / 2.0),
            [multiplier] => (-multiplier, 0.0),
            _ => (0.0, 0.0),
        };
        let (scale, implied) = match self {
            Self::NuSvc { .. } => {
                let c = Some(half_distance.recip()).filter(|c| *c > 0.0 && c.is_finite());
                (c.unwrap_or(0.0), c)
            }
            Self::NuSvr { .. } => (1.0, Some((0.0 - half_distance).max(0.0))),
            _ => (1.0, None),
        };
        let epsilon_correction =
            if matches!(self, Self::NuSvr { .. }) { half_distance.max(0.0) } else { 0.0 };
        DecisionParams { scale, bias: scale * bias + 0.0, implied, epsilon_correction }
    }
}
