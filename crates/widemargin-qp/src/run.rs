//! The outer loop: decomposition into working sets, first in `f32` and, if need be, in `f64`.
//!
//! ```text
//! repeat
//!     while the worst pair of active variables violates the conditions by more than the target
//!         set aside the variables that have settled                 active.rs
//!         choose a working set                                      select.rs
//!         solve it by SMO                                           block/
//!         update the active gradients from the variables that moved columns.rs
//!     bring back what was set aside, and go on if any of it violates
//!     recompute in f64 every gradient that could matter             verify.rs
//! until the stopping rule holds
//! ```
//!
//! A round costs `active × moved` values of `Q`, and a check `checked × non-zero`.

use std::time::Duration;

use widemargin_core::lanes::Real;
use widemargin_core::{Progress, Stop};

use crate::active::ActiveSet;
use crate::block::Block;
use crate::columns::{Columns, Monitor};
use crate::error::Halt;
use crate::iterate::{Extremes, Iterate};
use crate::select::Selector;
use crate::verify::{Drift, Verifier};
use crate::watchdog::{self, Watchdog};
use crate::{Audit, Error, Problem, Solution, Solver, Work, Workspace};

/// How long after the time limit an audit of the unfinished point may run.
const GRACE: Duration = Duration::from_millis(500);
/// Up to this many variables, `f32` saves less than its set-up costs.
const SMALL: usize = 64;
/// Bytes for each pair of working variables: the block, and two matrices of a Newton step.
const BYTES_PER_PAIR: usize = 3 * size_of::<f64>();

/// The range of limits on a working set that must grow. The first takes 1.5 MiB.
const ALWAYS_AFFORDABLE: usize = 256;
const LARGEST: usize = 2048;

/// What a converged run knows of the error in its `Qx`, for another that goes on from it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Trail {
    is_rough: bool,
    drift: Drift,
    verifier: Verifier,
}

impl Trail {
    pub(crate) fn scale(&mut self, factor: f64) {
        self.drift.scale(factor);
        self.verifier.scale(factor);
    }
}

pub(crate) struct Run<'a> {
    settings: &'a Solver<'a>,
    iterate: Iterate<'a>,
    diagonal: &'a [f64],
    monitor: Monitor<'a>,
    verifier: Verifier,
    working_set: usize,
    /// The violation of the worst pair at which to try the stopping rule.
    target: f64,
    work: Work,
}

impl<'a> Run<'a> {
    pub(crate) fn new(
        settings: &'a Solver<'a>,
        problem: &'a Problem<'a>,
        diagonal: &'a [f64],
    ) -> Result<Self, Error> {
        let iterate = Iterate::new(problem, problem.feasible_start(settings.start)?);
        let wanted = settings.working_set.unwrap_or_else(|| Selector::default_size(problem));
        // A costly matrix keeps half of the budget for its cache.
        let bytes = settings.memory / if problem.matrix.is_costly() { 2 } else { 1 };
        Ok(Self {
            settings,
            iterate,
            diagonal,
            monitor: Monitor { control: settings.control, progress: Progress::default() },
            verifier: Verifier::default(),
            working_set: wanted.min((bytes / BYTES_PER_PAIR).isqrt().max(16)),
            target: settings.adaptive.map_or(settings.tolerance, |_| f64::INFINITY),
            work: Work::default(),
        })
    }

    pub(crate) fn finish(mut self, workspace: &mut Workspace<'_>) -> Result<Solution, Error> {
        let ((stop, audit), trail) = match self.converge(workspace) {
            Ok((audit, trail)) => ((Stop::Converged, audit), Some(trail)),
            Err(Halt::Stop(stop)) => (self.conclude(stop)?, None),
            Err(Halt::Fail(error)) => return Err(error),
        };
        // Without an audit, the gradients are the last estimates that there were.
        let estimate = || Audit::new(&self.iterate);
        let last = audit.clone().map_or_else(estimate, Ok)?;

        // Figures that rounding has swamped would be a false proof.
        let rounding = watchdog::rounding(&self.iterate, self.diagonal);
        let is_resolved = rounding <= self.tolerance(&last);
        let audit = audit.filter(|_| is_resolved || rounding <= 1e-6 * self.largest_linear());
        let stop = if stop == Stop::Converged && !is_resolved { Stop::Stalled } else { stop };
        let (x, multipliers) = (self.iterate.x().to_vec(), last.multipliers().to_vec());
        let (product, work) = (self.iterate.product, self.work);
        Ok(Solution { x, product, trail, multipliers, stop, audit, work })
    }

    fn tolerance(&self, audit: &Audit) -> f64 {
        self.settings.adaptive.map_or(self.settings.tolerance, |adaptive| adaptive.0(audit))
    }

    fn largest_linear(&self) -> f64 {
        self.iterate.problem.linear.iter().fold(0.0, |most: f64, p| most.max(p.abs()))
    }

    fn converge(&mut self, workspace: &mut Workspace<'_>) -> Result<(Option<Audit>, Trail), Halt> {
        let (matrix, level, diagonal) = (workspace.matrix, self.settings.level, self.diagonal);
        let size = matrix.size();

        let is_promising = size > SMALL && self.earlier().is_none_or(|(_, trail)| trail.is_rough);
        if let Some(rough) = matrix.rough().filter(|_| is_promising) {
            workspace.exact = None;
            let columns = match workspace.rough.take() {
                Some(kept) => kept.reused(self.cache_bytes(), self.working_set),
                None => Columns::new(|rows| rough.rows(rows), size, self.cache_bytes(), level),
            };
            let fresh = || Drift::new((0..size).map(|i| rough.error(i)).collect());
            match self.descend(workspace.rough.insert(columns), fresh) {
                Err(Halt::Stop(Stop::Stalled) | Halt::Fail(_)) => {}
                outcome => return outcome,
            }
        }
        workspace.rough = None;
        let columns = match workspace.exact.take() {
            Some(kept) => kept.reused(self.cache_bytes(), self.working_set),
            None => Columns::new(|rows| matrix.rows(rows), size, self.cache_bytes(), level),
        };
        self.descend(workspace.exact.insert(columns), || Drift::of_f64(diagonal))
    }

    /// What the working set leaves of the budget, if the matrix is worth caching.
    fn cache_bytes(&self) -> Option<usize> {
        let left = self.settings.memory.saturating_sub(BYTES_PER_PAIR * self.working_set.pow(2));
        self.iterate.problem.matrix.is_costly().then_some(left)
    }

    /// Doubles the working set, within half of the budget.
    fn grow<T: Real>(&mut self, columns: &mut Columns<'_, T>) {
        let largest =
            (self.settings.memory / 2 / BYTES_PER_PAIR).isqrt().clamp(ALWAYS_AFFORDABLE, LARGEST);
        if self.working_set < largest {
            self.working_set = largest.min(2 * self.working_set);
            columns.limit_cache(self.cache_bytes().unwrap_or(0), self.working_set);
        }
    }

    /// Converges in the precision of `T`, or stalls where that is not enough.
    fn descend<T: Real>(
        &mut self,
        columns: &mut Columns<'_, T>,
        fresh: impl FnOnce() -> Drift,
    ) -> Result<(Option<Audit>, Trail), Halt> {
        let problem = self.iterate.problem;
        let mut active = ActiveSet::all(problem.size());
        let mut selector = Selector::new(problem.size());
        let mut block = Block::new(self.settings.level);

        let mut drift = self.start(columns, active.members(), fresh)?;
        let mut watchdog = Watchdog::new::<T>(&self.iterate, self.diagonal);

        loop {
            let extremes = self.iterate.extremes(active.members().iter().copied())?;
            let violation = Extremes::worst(&extremes);
            let reachable = self.target.max(watchdog.noise()).max(drift.likely_error());
            self.monitor.progress.violation = Some(violation);

            if violation <= reachable {
                if active.is_shrunk() {
                    active.restore(&mut self.iterate, columns, &self.monitor)?;
                    self.work.restores += 1;
                    continue;
                }
                let (strays, changes) = self.iterate.land_strays();
                if !strays.is_empty() {
                    drift.record(&strays, &changes);
                    self.update(columns, &active, &strays, &changes)?;
                    continue;
                }
                let can_aim_lower = self.target >= reachable && violation > watchdog.noise();
                if can_aim_lower {
                    let estimate = Audit::new(&self.iterate)?;
                    if self.aim_lower(&estimate, violation) {
                        continue;
                    }
                    if !self.settings.needs_audit && self.is_credible(&estimate, &drift) {
                        return Ok((None, self.trail::<T>(drift)));
                    }
                }
                let audit = self.check(columns, &mut drift)?;
                let violation = Extremes::worst(&self.iterate.extremes(0..problem.size())?);
                if !self.aim_lower(&audit, violation) {
                    return Ok((Some(audit), self.trail::<T>(drift)));
                }
                watchdog.failed_check(violation)?;
                continue;
            }

            self.monitor.poll()?;
            let allowed = self.settings.control.iterations_left(self.work.iterations);
            if allowed == 0 {
                return Err(Stop::IterationLimit.into());
            }
            if self.settings.shrinking && active.shrink(&self.iterate, &extremes) {
                columns.forget_active_rows();
                self.work.shrinks += 1;
            }

            if selector.is_outgrown() {
                self.grow(columns);
            }
            let quota = columns.quota(active.members(), self.working_set);
            let is_paid = |i| columns.is_paid(i);
            let chosen =
                selector.choose(&self.iterate, active.members(), &extremes, quota, is_paid);
            let is_everything = chosen.len() == active.members().len();
            block.load(&self.iterate, self.diagonal, chosen, columns, &self.monitor)?;
            let goal = if is_everything { 1e-5 * violation } else { 0.1 * violation };
            let outcome = block.solve(goal.max(0.9 * reachable), allowed)?;

            let is_updated = block.add_product(&mut self.iterate, active.members().len());
            let (moved, changes) = block.store(&mut self.iterate);
            self.count_round::<T>(outcome.steps, outcome.newton_steps);
            drift.record(&moved, &changes);
            if !is_updated {
                self.update(columns, &active, &moved, &changes)?;
            }
            watchdog.round(&self.iterate, &drift, &moved, violation, outcome)?;
        }
    }

    fn update<T: Real>(
        &mut self,
        columns: &mut Columns<'_, T>,
        active: &ActiveSet,
        moved: &[usize],
        changes: &[f64],
    ) -> Result<(), Stop> {
        let update = columns.active_product(active.members(), moved, changes, &self.monitor)?;
        active
            .members()
            .iter()
            .zip(update)
            .for_each(|(&i, change)| self.iterate.product[i] += change);
        Ok(())
    }

    /// Computes `Qx`, from an earlier run's if that was in the same precision.
    fn start<T: Real>(
        &mut self,
        columns: &mut Columns<'_, T>,
        everything: &[usize],
        fresh: impl FnOnce() -> Drift,
    ) -> Result<Drift, Stop> {
        let earlier = self.earlier().filter(|(_, trail)| trail.is_rough == T::IS_SINGLE);
        let (mut drift, (moved, changes)) = match earlier {
            Some((solution, trail)) => {
                self.verifier.clone_from(&trail.verifier);
                let changes = self.iterate.changes_since(solution.x.iter().copied().enumerate());
                (trail.drift.clone(), changes)
            }
            None => (fresh(), self.iterate.non_zeros()),
        };
        self.iterate.product = columns.product(everything, &moved, &changes, &self.monitor)?;
        let known = earlier.map_or(&[][..], |(solution, _)| &solution.product);
        self.iterate.product.iter_mut().zip(known).for_each(|(product, known)| *product += known);
        drift.record(&moved, &changes);
        Ok(drift)
    }

    fn earlier(&self) -> Option<(&'a Solution, &'a Trail)> {
        self.settings.earlier.and_then(|solution| Some((solution, solution.trail.as_ref()?)))
    }

    fn trail<T: Real>(&mut self, drift: Drift) -> Trail {
        Trail { is_rough: T::IS_SINGLE, drift, verifier: std::mem::take(&mut self.verifier) }
    }

    fn count_round<T: Real>(&mut self, steps: u64, newton_steps: u64) {
        self.work.iterations += steps;
        self.work.newton_steps += newton_steps;
        self.work.rounds += 1;
        self.work.rough_rounds += u64::from(T::IS_SINGLE);
        self.monitor.progress.iterations = self.work.iterations;
    }

    /// Makes the gradient exact wherever it could matter, and audits the point.
    fn check<T: Real>(
        &mut self,
        columns: &mut Columns<'_, T>,
        drift: &mut Drift,
    ) -> Result<Audit, Halt> {
        let (matrix, monitor) = (self.iterate.problem.matrix, &self.monitor);
        let mut exact =
            Columns::new(|rows| matrix.rows(rows), matrix.size(), None, self.settings.level);
        let checked = self.verifier.verify(&mut self.iterate, drift, |rows, moved, weights| {
            if T::IS_SINGLE {
                exact.product(rows, moved, weights, monitor)
            } else {
                columns.product(rows, moved, weights, monitor)
            }
        })?;
        self.work.checks += 1;
        self.work.checked_rows += checked as u64;
        Ok(Audit::new(&self.iterate)?)
    }

    /// The violation to aim at, for a point with this audit.
    fn goal(&self, audit: &Audit) -> f64 {
        self.tolerance(audit) * if self.settings.adaptive.is_some() { 1.0 } else { self.unit() }
    }

    fn is_credible(&self, estimate: &Audit, drift: &Drift) -> bool {
        (drift.largest_bound()..f64::INFINITY).contains(&self.goal(estimate))
    }

    /// Lowers the target if `audit`, with its worst pair at `violation`, falls short.
    fn aim_lower(&mut self, audit: &Audit, violation: f64) -> bool {
        // An adaptive tolerance is only a guess until the point is near, so it is approached in stages.
        let stage = if self.settings.adaptive.is_some() { violation / 100.0 } else { 0.0 };
        let tolerance = self.goal(audit);
        if tolerance == f64::INFINITY {
            return false;
        }
        let gap_excess =
            self.settings.gap.zip(audit.relative_gap()).map_or(0.0, |(wanted, gap)| gap / wanted);
        if gap_excess > 1.0 {
            // The gap falls roughly in step with the violation.
            self.target = self.target.min(violation * (0.5 / gap_excess).max(0.01));
        }
        if audit.violation() > tolerance {
            self.target = self.target.min(tolerance.max(stage)).min(violation / 2.0);
        }
        gap_excess > 1.0 || audit.violation() > tolerance
    }

    /// What the tolerance is a share of: 1, or less if `Qx` varies by less. The reach of a single
    /// variable is a floor, or an optimum with a constant `Qx` could never be accepted. Until anything
    /// has moved, `p` gives the units.
    fn unit(&self) -> f64 {
        let (mut least, mut most, mut reach) = (f64::INFINITY, f64::NEG_INFINITY, 0.0_f64);
        for ((&product, x), diagonal) in
            self.iterate.product.iter().zip(self.iterate.x()).zip(self.diagonal)
        {
            (least, most, reach) =
                (least.min(product), most.max(product), reach.max((x * diagonal).abs()));
        }
        let units = [(most - least).max(reach), self.largest_linear()];
        units.into_iter().find(|&unit| unit > 0.0).map_or(1.0, |unit| unit.min(1.0))
    }

    /// Audits a point that the descent did not finish with. It may pass the rule all the same.
    fn conclude(&mut self, stop: Stop) -> Result<(Stop, Option<Audit>), Error> {
        if stop == Stop::Cancelled {
            return Ok((stop, None));
        }
        let matrix = self.iterate.problem.matrix;
        self.monitor.control = self.monitor.control.extended_by(GRACE);
        let (everything, (non_zeros, weights)): (Vec<usize>, _) =
            ((0..matrix.size()).collect(), self.iterate.non_zeros());
        let mut exact =
            Columns::new(|rows| matrix.rows(rows), matrix.size(), None, self.settings.level);
        match exact.product(&everything, &non_zeros, &weights, &self.monitor) {
            Ok(product) => self.iterate.product = product,
            Err(stop) => return Ok((stop, None)),
        }

        let audit = Audit::new(&self.iterate)?;
        let gap_holds =
            self.settings.gap.zip(audit.relative_gap()).is_none_or(|(wanted, gap)| gap <= wanted);
        if stop == Stop::Stalled && watchdog::has_run_away(&self.iterate, self.diagonal, &audit) {
            return Err(Error::Unbounded);
        }
        let passes =
            stop == Stop::Stalled && gap_holds && audit.violation() <= self.tolerance(&audit);
        Ok((if passes { Stop::Converged } else { stop }, Some(audit)))
    }
}
