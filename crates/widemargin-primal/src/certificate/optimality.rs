//! A point's lower bound, gap and KKT violation, and the rule that they must meet.

use widemargin_core::Penalty;

use super::Point;
use crate::data::{Design, squared_norm_of_w};
use crate::loss::greater;

/// The largest relative gap and KKT violation to accept.
#[derive(Clone, Copy)]
pub(crate) struct StoppingRule {
    pub(crate) gap: f64,
    pub(crate) tolerance: f64,
}

/// A proof if the point's `β` is [feasible](Point::make_feasible), and otherwise an estimate.
#[derive(Clone, Copy)]
pub(crate) struct Optimality {
    pub(crate) lower_bound: f64,
    pub(crate) gap: f64,
    pub(crate) violation: f64,
    /// The methods aim at the tolerance times this: 1, or the range of `f` if that is less.
    tolerance_scale: f64,
}

impl Optimality {
    pub(crate) fn of(point: &Point, design: &Design<'_>) -> Self {
        let (loss, Point { v, combination: u, .. }) = (design.loss, point);
        let (shrinkage, unit) = (point.dual_shrinkage(design), design.columns.targets.unit);
        let [mut dual, mut gap, mut violation, mut largest_term] = [0.0_f64; 4];
        let (mut min_f, mut max_f) = (f64::INFINITY, f64::NEG_INFINITY);
        for (i, (&beta, &shortfall)) in point.beta.iter().zip(&point.shortfalls).enumerate() {
            let (beta, c, target) = (shrinkage * beta, design.c[i], design.target(i));
            let f = design.y[i] * (target - shortfall);
            dual += c * (loss.gain(target, beta) - loss.softness * beta * beta / 2.0);
            gap += c * loss.gap(shortfall, beta);
            violation = greater(loss.violation(shortfall, beta), violation);
            largest_term = greater(c * beta.abs() * design.squared_norms[i], largest_term);
            (min_f, max_f) = (-greater(-f, -min_f), greater(f, max_f));
        }
        let weights = v[1..].iter().zip(&u[1..]);
        if design.penalty == Penalty::L1 {
            for (w, u) in weights.filter(|&(&w, _)| w != 0.0) {
                let missing_slope = (1.0 - w.signum() * shrinkage * u).max(0.0);
                (gap, violation) = (gap + w.abs() * missing_slope, violation.max(missing_slope));
            }
        } else {
            gap += weights.map(|(w, u)| (w - u).powi(2)).sum::<f64>() / 2.0;
            dual -= squared_norm_of_w(design.level, u) / 2.0;
        }
        // The range counts as at least one row's term in `f`, or a constant `f` could never be accepted.
        let range = (max_f - min_f).max(largest_term);
        // What is left of `b·Σ αᵢyᵢ` lowers the bound or raises the objective, according to its sign.
        let imbalance = v[0] * shrinkage * u[0];
        Self {
            lower_bound: dual - imbalance.max(0.0),
            gap: gap + imbalance.abs(),
            violation,
            tolerance_scale: if range > 0.0 { (range * unit).min(1.0) } else { unit.min(1.0) },
        }
    }

    pub(crate) fn relative_gap(&self) -> f64 {
        if self.gap == 0.0 { 0.0 } else { self.gap / (self.lower_bound + self.gap).abs() }
    }

    /// The distance from the goal: the factor by which the point misses what the methods aim at. It is
    /// at most 1 once they may stop.
    pub(crate) fn distance(&self, rule: StoppingRule) -> f64 {
        let by_violation = self.violation / self.tolerance_scale / rule.tolerance;
        let distance = (self.relative_gap() / rule.gap).max(by_violation);
        if self.gap.is_finite() { distance } else { f64::INFINITY }
    }

    /// Whether the point meets the rule as stated, which may be looser than what the methods aim at.
    pub(crate) fn meets(&self, rule: StoppingRule) -> bool {
        Self { tolerance_scale: 1.0, ..*self }.distance(rule) <= 1.0
    }
}
