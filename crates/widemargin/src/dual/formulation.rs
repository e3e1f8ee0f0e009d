//! The five machines, each as `minimise ½ uᵀKu + pᵀu` with every `uᵢ` between 0 and a signed bound.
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
//! In regression a row has two variables, which pull `f` up and down. ν-SVC's margin lies at `f = ±ρ`,
//! so it is divided by `ρ`, and is then the C-SVC with `C = 1/ρ` (Schölkopf et al. 2000). In each case
//! the optimiser's gap is exactly the machine's primal minus its dual.

use std::ops::Range;

use widemargin_qp::{Matrix, Problem};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Formulation {
    Svc {
        has_bias: bool,
    },
    /// `smallest` is the margin to give up below, as a share of the radius.
    NuSvc {
        nu: f64,
        smallest: f64,
    },
    OneClass {
        nu: f64,
    },
    Svr {
        epsilon: f64,
    },
    NuSvr {
        nu: f64,
    },
}

/// The machine `f = scale·Ku + bias`.
#[derive(Clone, Copy)]
pub(crate) struct Reading {
    pub(crate) scale: f64,
    pub(crate) bias: f64,
    /// The C or the ε that ν stands for.
    pub(crate) implied: Option<f64>,
    /// How far that ε was raised to reach 0, which may add as much to a row's violation.
    pub(crate) correction: f64,
}

/// A formulation on some rows: the table above, variable by variable.
#[derive(Clone, Copy)]
pub(crate) struct Program<'a> {
    pub(crate) formulation: Formulation,
    y: &'a [f64],
    c: &'a [f64],
    /// The size of each group's sum, where ν sets one.
    pub(crate) sum: Option<f64>,
    /// How much further than usual each row must lie from the wrong side of its margin or tube.
    pub(crate) clearance: f64,
}

impl Program<'_> {
    pub(crate) fn variables(&self) -> Range<usize> {
        0..self.y.len() * self.formulation.variables_per_row()
    }

    pub(crate) fn row(&self, k: usize) -> usize {
        if self.formulation.variables_per_row() == 1 { k } else { k / 2 }
    }

    /// The side of 0 that a variable lies on.
    pub(crate) fn sign(&self, k: usize) -> f64 {
        if self.formulation.variables_per_row() == 1 { self.y[k] } else { [-1.0, 1.0][k % 2] }
    }

    /// `pₖ`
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

    /// No variable can exceed its group's sum, so a penalty far beyond that is capped.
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

    /// The share of the tolerance that is the optimiser's. A [correction](Reading::correction), or the move to
    /// a capped problem's best multipliers, is at most its violation and may need the rest.
    pub(crate) fn share_of_tolerance(&self) -> f64 {
        let is_moved = matches!(self.formulation, Formulation::NuSvr { .. })
            || self.has_two_sums() && self.is_capped();
        if is_moved { 0.5 } else { 1.0 }
    }

    pub(crate) fn problem<'m>(&self, matrix: &'m dyn Matrix) -> Problem<'m> {
        let each = |value: &dyn Fn(usize) -> f64| self.variables().map(value).collect::<Vec<_>>();
        let problem = Problem::new(matrix)
            .linear(each(&|k| self.linear(k)))
            .bounds(each(&|k| self.bound(k).min(0.0)), each(&|k| self.bound(k).max(0.0)));
        match (self.formulation, self.sum) {
            (Formulation::Svc { has_bias: false }, _) => problem,
            // The rows on the boundary come out just inside it, so that ν bounds the predicted outliers.
            (Formulation::OneClass { .. }, Some(sum)) => problem.sum(sum).low_multipliers(),
            (_, Some(sum)) => {
                problem.groups([-sum, sum], |k| Some(usize::from(self.sign(k) > 0.0)))
            }
            (_, None) => problem.sum(0.0),
        }
    }
}

impl Formulation {
    pub(crate) fn variables_per_row(self) -> usize {
        if matches!(self, Self::Svr { .. } | Self::NuSvr { .. }) { 2 } else { 1 }
    }

    /// `y` has each row's label or target. A row whose `c` is 0 takes no part.
    pub(crate) fn on<'a>(self, y: &'a [f64], c: &'a [f64]) -> Program<'a> {
        Program { formulation: self, y, c, sum: self.sum(y, c), clearance: 0.0 }
    }

    fn sum(self, y: &[f64], c: &[f64]) -> Option<f64> {
        let total: f64 = c.iter().sum();
        let side = |sign| y.iter().zip(c).filter(|(y, _)| **y == sign).map(|(_, c)| c).sum();
        match self {
            Self::Svc { .. } | Self::Svr { .. } => None,
            // A fold may be less balanced than the whole.
            Self::NuSvc { nu, .. } => Some((nu * total / 2.0).min(side(-1.0)).min(side(1.0))),
            Self::OneClass { nu } => Some(nu * total),
            // Equal targets need no pull at all, and two that cancel would leave rounding.
            Self::NuSvr { .. } if y.iter().all(|&target| target == y[0]) => Some(0.0),
            // At ν = 1 the box implies the limit on `Σ|u|`, and ε is 0. Two sums would leave it to rounding.
            Self::NuSvr { nu } if nu > 1.0 - 1e-12 => None,
            Self::NuSvr { nu } => Some(nu * total / 2.0),
        }
    }

    pub(crate) fn read(self, multipliers: &[f64]) -> Reading {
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
        let correction =
            if matches!(self, Self::NuSvr { .. }) { half_distance.max(0.0) } else { 0.0 };
        Reading { scale, bias: scale * bias + 0.0, implied, correction }
    }
}
