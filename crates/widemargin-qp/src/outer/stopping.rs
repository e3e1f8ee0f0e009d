//! The stopping rule, and how far to descend before it is tried.

use crate::linalg::max_norm;
use crate::problem::Iterate;
use crate::{Audit, Solver, tuning};

pub(super) struct StoppingRule<'a> {
    settings: &'a Solver<'a>,
    diagonal: &'a [f64],
    /// The violation of the worst pair at which to try the rule.
    pub(super) target: f64,
}

impl<'a> StoppingRule<'a> {
    pub(super) fn new(settings: &'a Solver<'a>, diagonal: &'a [f64]) -> Self {
        let target = settings.adaptive.map_or(settings.tolerance, |_| f64::INFINITY);
        Self { settings, diagonal, target }
    }

    pub(super) fn tolerance(&self, audit: &Audit) -> f64 {
        self.settings.adaptive.map_or(self.settings.tolerance, |adaptive| adaptive.0(audit))
    }

    /// Whether a point meets the rule as the caller stated it, which may be looser than [`Self::goal`].
    pub(super) fn is_met(&self, audit: &Audit) -> bool {
        self.gap_ratio(audit) <= 1.0 && audit.kkt_violation() <= self.tolerance(audit)
    }

    /// The KKT violation to reach: the tolerance, tightened for a problem in small units.
    pub(super) fn goal(&self, iterate: &Iterate<'_>, audit: &Audit) -> f64 {
        let unit = if self.settings.adaptive.is_some() { 1.0 } else { self.unit(iterate) };
        self.tolerance(audit) * unit
    }

    /// Whether `audit` meets the goal and the gap. If not, lowers the target below `violation`,
    /// which is that of the point's worst pair.
    pub(super) fn accept_or_lower_target(
        &mut self,
        iterate: &Iterate<'_>,
        audit: &Audit,
        violation: f64,
    ) -> bool {
        let (goal, gap_ratio) = (self.goal(iterate, audit), self.gap_ratio(audit));
        if goal == f64::INFINITY {
            return true;
        }
        let (misses_gap, misses_goal) = (gap_ratio > 1.0, audit.kkt_violation() > goal);
        if misses_gap {
            let share = (tuning::GAP_SAFETY / gap_ratio).max(tuning::MIN_TARGET_SHARE);
            self.target = self.target.min(violation * share);
        }
        if misses_goal {
            let stage = self.settings.adaptive.map_or(0.0, |_| violation / tuning::ADAPTIVE_STAGE);
            self.target = self.target.min(goal.max(stage)).min(violation / tuning::PROGRESS_FACTOR);
        }
        !misses_gap && !misses_goal
    }

    /// The relative gap divided by the one that is wanted, or zero if either is absent.
    fn gap_ratio(&self, audit: &Audit) -> f64 {
        self.settings.gap.zip(audit.relative_gap()).map_or(0.0, |(wanted, gap)| gap / wanted)
    }

    /// What the tolerance is multiplied by: the range of `Qx`, but at most 1. The largest
    /// `|xᵢ Qᵢᵢ|` is a floor, or an optimum with a constant `Qx` could never be accepted. While
    /// both are zero, `p` gives it.
    fn unit(&self, iterate: &Iterate<'_>) -> f64 {
        let (mut min, mut max, mut floor) = (f64::INFINITY, f64::NEG_INFINITY, 0.0_f64);
        for ((&product, x), q) in iterate.product.iter().zip(iterate.x()).zip(self.diagonal) {
            (min, max, floor) = (min.min(product), max.max(product), floor.max((x * q).abs()));
        }
        let range = (max - min).max(floor);
        let unit = if range > 0.0 { range } else { max_norm(&iterate.problem.linear) };
        if unit > 0.0 { unit.min(1.0) } else { 1.0 }
    }
}
