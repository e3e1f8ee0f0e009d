//! How near the optimum a point is.
//!
//! Any `α = Cβ` with `β` [in range](crate::loss), and with `Σ αᵢyᵢ = 0` if there is a bias, gives a
//! lower bound. With `u = Σ αᵢyᵢxᵢ` and the shortfalls `eᵢ = 1 − yᵢ(w·xᵢ + b)`,
//!
//! ```text
//! lower bound = Σ Cᵢ(βᵢ − ½ softness·βᵢ²) − ½‖u‖²
//! gap         = Σ Cᵢ(loss(eᵢ) − βᵢeᵢ + ½ softness·βᵢ²) + ½‖w − u‖²
//! ```
//!
//! No term of the gap is negative, so nothing cancels.

use crate::Loss;
use crate::data::design::{Design, dot};
use crate::loss::DualForm;

/// A machine `v` and a dual point `β`, with what follows from each.
#[derive(Clone)]
pub(crate) struct Point {
    pub(crate) v: Vec<f64>,
    pub(crate) shortfalls: Vec<f64>,
    pub(crate) beta: Vec<f64>,
    /// [`Design::combination`] of `β`.
    pub(crate) combination: Vec<f64>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Figures {
    pub(crate) lower_bound: f64,
    pub(crate) gap: f64,
    pub(crate) violation: f64,
    /// What the tolerance is a share of: 1, or less if `f` varies by less.
    unit: f64,
}

/// When a point is good enough.
#[derive(Clone, Copy)]
pub(crate) struct Rule {
    pub(crate) gap: f64,
    pub(crate) tolerance: f64,
}

impl Figures {
    pub(crate) fn relative_gap(&self) -> f64 {
        if self.gap == 0.0 { 0.0 } else { self.gap / (self.lower_bound + self.gap).abs() }
    }

    /// The factor by which the figures miss what a solver aims at; at most 1 if they meet it.
    pub(crate) fn distance(&self, rule: Rule) -> f64 {
        let distance =
            (self.relative_gap() / rule.gap).max(self.violation / self.unit / rule.tolerance);
        if self.gap.is_finite() { distance } else { f64::INFINITY }
    }

    /// Whether they meet the rule as stated, which may be less than a solver aims at.
    pub(crate) fn meet(&self, rule: Rule) -> bool {
        Self { unit: 1.0, ..*self }.distance(rule) <= 1.0
    }
}

impl Point {
    pub(crate) fn zero(design: &Design) -> Self {
        let (v, rows) = (vec![0.0; design.len], design.rows());
        Self { combination: v.clone(), v, shortfalls: vec![1.0; rows], beta: vec![0.0; rows] }
    }

    /// The figures. They are a proof once `β` is [feasible](Self::settle_dual), and else an estimate.
    pub(crate) fn figures(&self, design: &Design) -> Figures {
        let loss = design.loss;
        let [mut gain, mut gap, mut violation, mut reach] = [0.0_f64; 4];
        let (mut least, mut most) = (f64::INFINITY, f64::NEG_INFINITY);
        for (i, (&beta, &shortfall)) in self.beta.iter().zip(&self.shortfalls).enumerate() {
            let (c, f) = (design.c[i], design.y[i] * (1.0 - shortfall));
            gain += c * beta * (1.0 - loss.softness() * beta / 2.0);
            gap += c * loss.gap(shortfall, beta);
            violation = violation.max(loss.violation(shortfall, beta));
            reach = reach.max(c * beta * design.squared_norms[i]);
            (least, most) = (least.min(f), most.max(f));
        }
        let (w, u) = (&self.v[1..], &self.combination[1..]);
        let mismatch: f64 = w.iter().zip(u).map(|(w, u)| (w - u).powi(2)).sum();
        // One row's reach is a floor, or an optimum with a constant `f` could never be accepted.
        let unit = (most - least).max(reach);
        // What is left of `Σ αᵢyᵢ` counts against one objective or the other.
        let imbalance = self.v[0] * self.combination[0];
        Figures {
            lower_bound: gain - dot(design.level, u, u) / 2.0 - imbalance.max(0.0),
            gap: gap + mismatch / 2.0 + imbalance.abs(),
            violation,
            unit: if unit > 0.0 { unit.min(1.0) } else { 1.0 },
        }
    }

    /// Makes `β` feasible, and recomputes its combination.
    pub(crate) fn settle_dual(&mut self, design: &Design) {
        if design.has_bias {
            // Taking away most of a class leaves the rounding of what has gone, which the second time removes.
            self.balance(design);
            self.balance(design);
        }
        self.combination = design.combination(&self.beta);
        self.combination[0] = 0.0;

        // Far from the optimum, a fraction of `β` proves more than all of it.
        let u = &self.combination[1..];
        let (mut gain, mut cost) = (0.0, dot(design.level, u, u));
        for (beta, c) in self.beta.iter().zip(&design.c) {
            gain += c * beta;
            cost += c * beta * beta * design.loss.softness();
        }
        if gain < 0.9 * cost {
            self.beta
                .iter_mut()
                .chain(&mut self.combination)
                .for_each(|value| *value *= gain / cost);
        }
    }

    /// `Σ αᵢyᵢ`, `Σ αᵢ`, and what rounding may add to either.
    fn sums(&self, design: &Design) -> [f64; 3] {
        let (mut excess, mut total) = (0.0, 0.0);
        for ((beta, c), y) in self.beta.iter().zip(&design.c).zip(&design.y) {
            excess += c * beta * y;
            total += c * beta;
        }
        [excess, total, f64::EPSILON * total * (design.rows() as f64).sqrt()]
    }

    pub(crate) fn is_balanced(&self, design: &Design) -> bool {
        let [excess, _, rounding] = self.sums(design);
        excess.abs() <= rounding
    }

    /// Restores `Σ αᵢyᵢ = 0`. Rows on a bound stay there if the others have room enough; if not, the
    /// heavier class is scaled down.
    fn balance(&mut self, design: &Design) {
        let [excess, total, rounding] = self.sums(design);
        if excess.abs() <= rounding {
            return;
        }
        // How far a row may move in the direction that helps.
        let room = |beta: f64, y: f64| match design.loss {
            loss if !loss.is_free(beta) => 0.0,
            _ if y * excess > 0.0 => -beta,
            Loss::Hinge => 1.0 - beta,
            _ => beta,
        };
        let rooms = self.beta.iter().zip(&design.y).map(|(&beta, &y)| room(beta, y).abs());
        let total_room: f64 = rooms.zip(&design.c).map(|(room, c)| c * room).sum();
        let rows = self.beta.iter_mut().zip(&design.y);
        if excess.abs() <= total_room + rounding {
            let share =
                if excess.abs() < total_room - rounding { excess.abs() / total_room } else { 1.0 };
            rows.for_each(|(beta, &y)| *beta += share * room(*beta, y));
        } else {
            let factor = (total - excess.abs()) / (total + excess.abs());
            rows.filter(|(_, y)| *y * excess > 0.0).for_each(|(beta, _)| *beta *= factor);
        }
    }

    /// Recomputes the shortfalls, and makes the most of `w`.
    pub(crate) fn settle_primal(&mut self, design: &Design) {
        self.shortfalls = design.shortfalls(&self.v);
        if design.has_bias {
            self.settle_bias(design);
        }
        self.clear_edges(design, 0.0);
    }

    /// At a huge C, rows that rounding has left just inside the margin can make up all of the gap. A
    /// machine that is longer in its last digits has them outside, by `clearance` or more. Returns whether it
    /// was lengthened.
    pub(crate) fn clear_edges(&mut self, design: &Design, clearance: f64) -> bool {
        let [mut deepest, mut paid, mut total] = [0.0_f64; 3];
        for ((&beta, &shortfall), c) in self.beta.iter().zip(&self.shortfalls).zip(&design.c) {
            total += c * beta;
            if design.loss == Loss::Hinge && beta < 1.0 && shortfall > 0.0 {
                deepest = deepest.max(shortfall);
                paid += c * (1.0 - beta) * shortfall;
            }
        }
        let stretch = 2.0 * deepest + clearance + 1e-13;
        let pays = stretch <= 1e-10 && paid > 100.0 * stretch * total;
        if pays {
            self.v.iter_mut().for_each(|value| *value *= 1.0 + stretch);
            self.shortfalls = design.shortfalls(&self.v);
        }
        pays
    }

    /// The bias that the free rows imply on average or, if there are none, the middle of the interval
    /// that the others allow.
    fn settle_bias(&mut self, design: &Design) {
        let (mut sum, mut weight) = (0.0, 0.0);
        let (mut least, mut most) = (f64::NEG_INFINITY, f64::INFINITY);
        for (i, (&beta, shortfall)) in self.beta.iter().zip(&self.shortfalls).enumerate() {
            let implied = design.y[i] * (shortfall - design.loss.softness() * beta);
            if design.loss.is_free(beta) {
                sum += design.c[i] * implied;
                weight += design.c[i];
            } else if (beta == 0.0) == (design.y[i] > 0.0) {
                least = least.max(implied);
            } else {
                most = most.min(implied);
            }
        }
        let shift = if weight > 0.0 { sum / weight } else { least.midpoint(most) };
        if shift.is_finite() {
            self.v[0] += shift;
            self.shift_values(design, shift);
        }
    }

    /// Brings the shortfalls up to date with a rise in every decision value.
    pub(crate) fn shift_values(&mut self, design: &Design, rise: f64) {
        self.shortfalls.iter_mut().zip(&design.y).for_each(|(shortfall, y)| *shortfall -= y * rise);
    }
}
