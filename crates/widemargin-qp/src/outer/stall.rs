//! Decides when more work would not help. It counts steps and never looks at a clock, so that its
//! verdict is the same on every machine.
//!
//! In `f32` a stall only hands over to `f64`, so there the watchdog is far less patient.

use widemargin_core::Stop;
use widemargin_core::lanes::Real;

use crate::Audit;
use crate::block::state::Outcome;
use crate::problem::iterate::Iterate;
use crate::verify::recheck::Drift;

/// A round counts as at least this many steps: it has costs of its own.
const ROUND_STEPS: u64 = 256;
/// `f32` is given up once one variable's error may be this share of the gradient. A smaller share sends a
/// whole fit to `f64` for a single heavy row, and at 1 ill-conditioned fits take ten times as long.
const SWAMPING: f64 = 0.1;

pub(crate) struct Watchdog<'a> {
    diagonal: &'a [f64],
    is_rough: bool,
    /// The size of the gradient at the start.
    scale: f64,
    /// The largest `|xᵢ Qᵢᵢ|` so far.
    reach: f64,
    /// The steps that may pass without the violation halving or the gap closing.
    patience: u64,
    idle_steps: u64,
    idle_gain: f64,
    best_violation: f64,
    best_check: f64,
    fruitless_checks: u32,
}

impl<'a> Watchdog<'a> {
    pub(crate) fn new<T: Real>(iterate: &Iterate<'_>, diagonal: &'a [f64]) -> Self {
        let largest = |values: &mut dyn Iterator<Item = f64>| {
            values.fold(0.0, |most: f64, value| most.max(value.abs()))
        };
        let patience = (diagonal.len() as u64).max(1000) * if T::IS_SINGLE { 100 } else { 1000 };
        Self {
            diagonal,
            is_rough: T::IS_SINGLE,
            scale: largest(&mut iterate.problem.linear.iter().chain(&iterate.product).copied()),
            reach: largest(&mut iterate.x().iter().zip(diagonal).map(|(x, q)| x * q)),
            patience,
            idle_steps: 0,
            idle_gain: 0.0,
            best_violation: f64::INFINITY,
            best_check: f64::INFINITY,
            fruitless_checks: 0,
        }
    }

    /// The least violation that `f64` can resolve: the last bits of a gradient, and of a variable.
    pub(crate) fn noise(&self) -> f64 {
        2.0 * f64::EPSILON * (self.scale + self.reach)
    }

    pub(crate) fn round(
        &mut self,
        iterate: &Iterate<'_>,
        drift: &Drift,
        moved: &[usize],
        violation: f64,
        outcome: Outcome,
    ) -> Result<(), Stop> {
        let x = iterate.x();
        self.reach =
            moved.iter().fold(self.reach, |reach, &i| reach.max((x[i] * self.diagonal[i]).abs()));
        let is_swamped = self.is_rough
            && moved.iter().any(|&i| x[i].abs() * drift.entry_error(i) > SWAMPING * self.scale);
        if moved.is_empty() || is_swamped {
            return Err(Stop::Stalled);
        }

        self.idle_steps += outcome.steps.max(ROUND_STEPS);
        self.idle_gain += outcome.gain;
        if violation < self.best_violation / 2.0 {
            self.best_violation = violation;
        } else if self.idle_steps < self.patience {
            return Ok(());
        } else {
            let audit = Audit::new(iterate).map_err(|_| Stop::Stalled)?;
            let distance = audit.gap().unwrap_or(10.0 * audit.objective().abs());
            if self.idle_gain <= 1e-3 * distance {
                return Err(Stop::Stalled);
            }
        }
        (self.idle_steps, self.idle_gain) = (0, 0.0);
        Ok(())
    }

    /// Notes a check that found this violation. Refinement must keep reducing it.
    pub(crate) fn failed_check(&mut self, violation: f64) -> Result<(), Stop> {
        if violation < self.best_check / 2.0 {
            self.best_check = violation;
        } else {
            self.fruitless_checks += 1;
        }
        // The violation starts afresh from the corrected gradient.
        self.best_violation = f64::INFINITY;
        if self.fruitless_checks > if self.is_rough { 1 } else { 4 } {
            Err(Stop::Stalled)
        } else {
            Ok(())
        }
    }
}

/// The likely error of `Qx` in `f64`, among the variables that are not zero: each term rounds in
/// proportion to `|Qᵢⱼxⱼ| ≤ √(QᵢᵢQⱼⱼ)·|xⱼ|`, and independently of the others.
pub(crate) fn rounding(iterate: &Iterate<'_>, diagonal: &[f64]) -> f64 {
    let (mut longest, mut length) = (0.0_f64, 0.0_f64);
    for (x, q) in iterate.x().iter().zip(diagonal).filter(|&(&x, _)| x != 0.0) {
        (longest, length) = (longest.max(q.abs()), length + x * x * q.abs());
    }
    f64::EPSILON * longest.sqrt() * length.sqrt()
}

/// Whether a stalled point lies far out along a feasible ray that is flat and leads downhill.
pub(crate) fn has_run_away(iterate: &Iterate<'_>, diagonal: &[f64], audit: &Audit) -> bool {
    let (problem, x) = (iterate.problem, iterate.x());
    let length = x.iter().map(|x| x * x).sum::<f64>().sqrt();
    let steepest = diagonal.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
    let is_negligible = |value: f64| value.abs() < 1e-6 * length;
    let is_open = |i: usize| {
        is_negligible(x[i])
            || if x[i] > 0.0 { problem.upper[i] } else { problem.lower[i] }.is_infinite()
    };
    let slope: f64 = x.iter().zip(&problem.linear).map(|(x, p)| x * p).sum();
    (0..x.len()).all(is_open)
        && problem.sums.iter().all(|&sum| is_negligible(sum))
        && audit.quadratic() <= 1e-12 * steepest * length * length
        && slope < 0.0
}
