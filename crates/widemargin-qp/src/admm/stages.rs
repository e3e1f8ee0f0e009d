//! ADMM in stages, each with its own set of variables, penalties `ρ` and factor.
//!
//! With one `ρ` for all, ADMM soon tells most free variables from those on their bounds, and then crawls.
//! So each stage lowers `ρ` for the variables that look free, and raises it for those that look settled, by
//! how sure that is beside the last stage's movement. The settled ones leave the set. As the movement dies
//! down, a stage becomes a Newton step on the free variables, and a few stages are enough.
//!
//! Between stages the point is slightly outside its bounds. Clipping it would ruin the gradient, which
//! chooses the next set. So the stages work on a copy, which is clipped only at the end.

use std::iter::zip;

use widemargin_core::{Monitor, SimdLevel};

use super::iteration::{Admm, Member, Outcome};
use crate::columns::exact_product;
use crate::error::Halt;
use crate::linalg::{Fill, LargeFactor, l2_norm, max_norm};
use crate::problem::{Audit, Directions, Iterate};
use crate::tuning;

/// The range of `ρ` beside the diagonal: from what `f64` needs to factor a singular matrix, to what holds a variable still.
const RHO_RANGE: [f64; 2] = [1e-12, 1e6];

/// Improves on the point until no variable violates by more than `target`, with factors of at most `capacity`
/// variables. Returns a feasible point with an exact `Qx`, or `None` if it found no better one.
pub(crate) fn solve<'a>(
    start: &Iterate<'a>,
    (diagonal, level): (&[f64], SimdLevel),
    (target, capacity): (f64, usize),
    monitor: &mut Monitor<'_>,
    factors: &mut u64,
) -> Result<Option<Iterate<'a>>, Halt> {
    let evaluated = |x: Vec<f64>, monitor: &Monitor<'_>| {
        let mut iterate = Iterate::new(start.problem, x);
        iterate.product = exact_product(start.problem.matrix, &iterate.non_zeros(), monitor)?;
        Ok::<_, Halt>((Audit::new(&iterate)?, iterate))
    };
    let (before, point) = evaluated(start.x().to_vec(), monitor)?;
    let mut stages = Stages::new(point, &before, diagonal, level);
    let precision = target / max_norm(diagonal);
    for _ in 0..tuning::MAX_ADMM_STAGES {
        *factors += 1;
        if !stages.advance(capacity, precision, monitor)? {
            break;
        }
        let (violation, excess) = stages.errors();
        monitor.report_violation(2.0 * violation, target);
        if 2.0 * violation <= target && excess <= tuning::ADMM_FINAL_EXCESS * precision {
            break;
        }
    }
    let (after, point) =
        evaluated(start.problem.feasible_start(Some(&stages.feasible_guess()))?, monitor)?;
    Ok((after.objective() < before.objective()).then_some(point))
}

struct Stages<'a, 'd> {
    diagonal: &'d [f64],
    /// The largest value of the diagonal.
    scale: f64,
    level: SimdLevel,
    /// It has the problem's sums, but may lie outside the bounds.
    point: Iterate<'a>,
    /// Where each variable is believed to belong, within its bounds.
    clipped: Vec<f64>,
    multipliers: Vec<f64>,
    /// The `ρ` of a variable that is in doubt: about a gradient over a variable.
    rho: f64,
    /// How far a variable may still be from its optimum.
    uncertainty: f64,
}

impl<'a, 'd> Stages<'a, 'd> {
    fn new(point: Iterate<'a>, audit: &Audit, diagonal: &'d [f64], level: SimdLevel) -> Self {
        let (clipped, multipliers) = (point.x().to_vec(), [audit.multipliers(), &[0.0]].concat());
        let stages = Self {
            diagonal,
            scale: max_norm(diagonal),
            level,
            point,
            clipped,
            multipliers,
            rho: 1.0,
            uncertainty: f64::INFINITY,
        };
        let (free, bound): (Vec<usize>, _) = stages.movable().partition(|&i| stages.is_free(i));
        let size = free.iter().map(|&i| stages.clipped[i].abs()).sum::<f64>() / free.len() as f64;
        let mut slacks = Vec::from_iter(bound.iter().map(|&i| stages.reduced_gradient(i).abs()));
        slacks.push(audit.kkt_violation());
        let middle = slacks.len() / 2;
        let slack = *slacks.select_nth_unstable_by(middle, f64::total_cmp).1;
        let rho = tuning::ADMM_RHO_SHARE * slack.max(audit.kkt_violation() / 10.0) / size;
        Self { rho: rho.min(stages.scale).max(RHO_RANGE[0] * stages.scale), ..stages }
    }

    fn movable(&self) -> impl Iterator<Item = usize> {
        let problem = self.point.problem;
        (0..problem.size()).filter(|&i| problem.lower[i] < problem.upper[i])
    }

    fn directions(&self, i: usize) -> Directions {
        Directions::new(self.clipped[i], self.point.problem.lower[i], self.point.problem.upper[i])
    }

    fn is_free(&self, i: usize) -> bool {
        self.directions(i).is_free()
    }

    fn reduced_gradient(&self, i: usize) -> f64 {
        self.point.reduced_gradient(i, &self.multipliers)
    }

    /// By how much a variable violates the KKT conditions. It is negative for one that rests on its bound.
    fn violation(&self, i: usize) -> f64 {
        match (self.directions(i), self.reduced_gradient(i)) {
            (Directions { down: false, .. }, gradient) => -gradient,
            (Directions { up: false, .. }, gradient) => gradient,
            (_, gradient) => gradient.abs(),
        }
    }

    /// The distance of a variable from its nearer bound.
    fn room(&self, i: usize) -> f64 {
        let problem = self.point.problem;
        (self.clipped[i] - problem.lower[i]).min(problem.upper[i] - self.clipped[i])
    }

    /// The largest violation, and the distance of the point from the bounds that it belongs on.
    fn errors(&self) -> (f64, f64) {
        let bound = self.movable().filter(|&i| !self.is_free(i));
        let excess = Vec::from_iter(bound.map(|i| self.point.x()[i] - self.clipped[i]));
        (self.movable().map(|i| self.violation(i)).fold(0.0, f64::max), l2_norm(&excess))
    }

    /// The point's own values for the free variables, since its gradient is that of those.
    fn feasible_guess(&self) -> Vec<f64> {
        let value = |i| if self.is_free(i) { self.point.x()[i] } else { self.clipped[i] };
        (0..self.clipped.len()).map(value).collect()
    }

    /// The variables that are free, violating or nearest to violating, in random order, and all the others.
    fn choose_set(&self, capacity: usize) -> (Vec<usize>, Vec<usize>) {
        let mut all = Vec::from_iter(
            self.movable().map(|i| (self.room(i) + self.violation(i) / self.rho, i)),
        );
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        let free = self.movable().filter(|&i| self.is_free(i)).count();
        let within = |margin: f64| all.partition_point(|&(depth, _)| depth >= -margin);
        let (margin, spare) = tuning::ADMM_SET_MARGIN;
        let most = tuning::admm_set_size(free, within(0.0)).max(spare).min(capacity).min(all.len());
        let size = most.min(within(margin * self.uncertainty) + spare);
        let mut set = Vec::from_iter(all.into_iter().map(|(_, i)| i));
        let others = set.split_off(size);
        fastrand::Rng::with_seed(0).shuffle(&mut set);
        (set, others)
    }

    /// A variable's `ρ`: lower the deeper it lies between its bounds, and higher the more firmly it rests on one.
    fn penalty(&self, i: usize) -> f64 {
        let slack = (-self.violation(i)).max(0.0) / self.rho;
        let rho = self.rho * (1.0 + slack / self.uncertainty).powi(2)
            / (1.0 + self.room(i).min(f64::MAX) / self.uncertainty);
        rho.min(RHO_RANGE[1] * self.scale).max(RHO_RANGE[0] * self.scale)
    }

    /// Runs one stage. Returns whether the matrix was positive definite.
    fn advance(
        &mut self,
        capacity: usize,
        precision: f64,
        monitor: &mut Monitor<'_>,
    ) -> Result<bool, Halt> {
        let (problem, (set, others)) = (self.point.problem, self.choose_set(capacity));
        let mut rho = Vec::from_iter(set.iter().map(|&i| self.penalty(i)));
        let rows = |rows: &[usize]| -> Fill<'_> {
            let mut rows = problem.matrix.rows(rows);
            Box::new(move |columns, out| rows.fill(columns, out))
        };
        let Some(factor) =
            LargeFactor::new(self.level, &rows, (&set, self.diagonal), &mut rho, monitor)?
        else {
            return Ok(false);
        };
        let slack = |i: usize| if self.violation(i) < 0.0 { self.reduced_gradient(i) } else { 0.0 };
        let starts =
            Vec::from_iter(zip(&set, &rho).map(|(&i, rho)| self.clipped[i] - slack(i) / rho));
        self.move_to(others.iter().map(|&i| (i, self.clipped[i])).collect(), monitor)?;

        let groups = Vec::from_iter(
            (0..problem.sums.len()).filter(|&k| set.iter().any(|&i| problem.group[i] == k)),
        );
        let sums = problem.group_sums(self.point.x().iter().copied());
        let missing = Vec::from_iter(groups.iter().map(|&k| problem.sums[k] - sums[k]));
        let member = |((&i, rho), start): ((&usize, f64), f64)| {
            let (x, group) =
                (self.point.x()[i], groups.iter().position(|&k| k == problem.group[i]));
            let (lower, upper) = (problem.lower[i] - x, problem.upper[i] - x);
            Member {
                gradient: self.reduced_gradient(i),
                lower,
                upper,
                rho,
                group,
                start: start - x,
            }
        };
        let members = Vec::from_iter(zip(zip(&set, rho), starts).map(member));
        let Some(admm) = Admm::new(self.level, &factor, &members, &missing) else {
            return Ok(false);
        };
        let Outcome { step, unclipped, multipliers } = admm.run(precision, monitor)?;
        if !step.iter().chain(&unclipped).all(|value| value.is_finite()) {
            return Ok(false);
        }

        zip(groups, multipliers).for_each(|(k, change)| self.multipliers[k] += change);
        let mut movements = Vec::new();
        for (&i, v) in zip(&set, unclipped) {
            let new = (self.point.x()[i] + v).clamp(problem.lower[i], problem.upper[i]);
            let old = std::mem::replace(&mut self.clipped[i], new);
            movements.extend(self.is_free(i).then_some(new - old));
        }
        let movement = l2_norm(&movements) / (movements.len() as f64).sqrt();
        self.uncertainty = (tuning::ADMM_DOUBT_SHARE * movement).max(f64::MIN_POSITIVE);
        self.move_to(
            zip(set, step).map(|(i, step)| (i, self.point.x()[i] + step)).collect(),
            monitor,
        )?;
        Ok(true)
    }

    fn move_to(&mut self, mut moves: Vec<(usize, f64)>, monitor: &Monitor<'_>) -> Result<(), Halt> {
        moves.retain(|&(i, x)| x != self.point.x()[i]);
        moves.sort_unstable_by_key(|&(i, _)| i);
        let step = self.point.move_to(&moves);
        let changes = exact_product(self.point.problem.matrix, &step, monitor)?;
        zip(&mut self.point.product, changes).for_each(|(product, change)| *product += change);
        Ok(())
    }
}
