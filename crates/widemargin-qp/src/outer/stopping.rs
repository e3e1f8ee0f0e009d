//! The stopping rule, and how far to descend before it is tried.

use crate::problem::iterate::Iterate;
use crate::{Audit, Solver};

pub(crate) struct Aim<'a> {
    settings: &'a Solver<'a>,
    diagonal: &'a [f64],
    /// The violation of the worst pair at which to try the rule.
    pub(crate) target: f64,
}

impl<'a> Aim<'a> {
    pub(crate) fn new(settings: &'a Solver<'a>, diagonal: &'a [f64]) -> Self {
        Self {
            settings,
            diagonal,
            target: settings.adaptive.map_or(settings.tolerance, |_| f64::INFINITY),
        }
    }

    pub(crate) fn tolerance(&self, audit: &Audit) -> f64 {
        self.settings.adaptive.map_or(self.settings.tolerance, |adaptive| adaptive.0(audit))
    }

    /// Whether a point meets the rule as stated, which may be less than the [goal](Self::goal).
    pub(crate) fn is_met(&self, audit: &Audit) -> bool {
        self.gap_excess(audit) <= 1.0 && audit.kkt_violation() <= self.tolerance(audit)
    }

    /// The violation to aim at, for a point with this audit.
    pub(crate) fn goal(&self, iterate: &Iterate<'_>, audit: &Audit) -> f64 {
        self.tolerance(audit)
            * if self.settings.adaptive.is_some() { 1.0 } else { self.unit(iterate) }
    }

    /// Lowers the target if `audit`, with its worst pair at `violation`, falls short.
    pub(crate) fn lower(&mut self, iterate: &Iterate<'_>, audit: &Audit, violation: f64) -> bool {
        // An adaptive tolerance is only a guess until the point is near, so it is approached in stages.
        let stage = if self.settings.adaptive.is_some() { violation / 100.0 } else { 0.0 };
        let (goal, gap_excess) = (self.goal(iterate, audit), self.gap_excess(audit));
        if goal == f64::INFINITY {
            return false;
        }
        if gap_excess > 1.0 {
            // The gap falls roughly in step with the violation.
            self.target = self.target.min(violation * (0.5 / gap_excess).max(0.01));
        }
        if audit.kkt_violation() > goal {
            self.target = self.target.min(goal.max(stage)).min(violation / 2.0);
        }
        gap_excess > 1.0 || audit.kkt_violation() > goal
    }

    fn gap_excess(&self, audit: &Audit) -> f64 {
        self.settings.gap.zip(audit.relative_gap()).map_or(0.0, |(wanted, gap)| gap / wanted)
    }

    /// What the tolerance is a share of: 1, or less if `Qx` varies by less. The reach of a single
    /// variable is a floor, or an optimum with a constant `Qx` could never be accepted. Until anything
    /// has moved, `p` gives the units.
    fn unit(&self, iterate: &Iterate<'_>) -> f64 {
        let (mut least, mut most, mut reach) = (f64::INFINITY, f64::NEG_INFINITY, 0.0_f64);
        for ((&product, x), diagonal) in iterate.product.iter().zip(iterate.x()).zip(self.diagonal)
        {
            (least, most, reach) =
                (least.min(product), most.max(product), reach.max((x * diagonal).abs()));
        }
        let spread = (most - least).max(reach);
        let unit = if spread > 0.0 { spread } else { iterate.problem.largest_linear() };
        if unit > 0.0 { unit.min(1.0) } else { 1.0 }
    }
}
