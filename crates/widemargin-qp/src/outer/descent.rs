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
//! until the stopping rule holds                                     aim.rs
//! ```
//!
//! A round costs `active × moved` values of `Q`, and a check `checked × non-zero`.

use std::time::Duration;

use widemargin_core::lanes::Real;
use widemargin_core::{Monitor, Stop};

use crate::block::state::Block;
use crate::columns::source::Columns;
use crate::error::Halt;
use crate::outer::shrinking::ActiveSet;
use crate::outer::stall::{self as watchdog, Watchdog};
use crate::outer::stopping::Aim;
use crate::outer::working_set::Selector;
use crate::problem::iterate::{Extremes, Iterate};
use crate::verify::recheck::{Drift, Verifier};
use crate::verify::symmetric_product as symmetric;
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
    aim: Aim<'a>,
    /// Whether a cache buys a working set's columns ahead, or each when a step needs it.
    buys_batches: bool,
    work: Work,
}

impl<'a> Run<'a> {
    pub(crate) fn new(
        settings: &'a Solver<'a>,
        problem: &'a Problem<'a>,
        diagonal: &'a [f64],
    ) -> Result<Self, Error> {
        let iterate = Iterate::new(problem, problem.feasible_start(settings.start)?);
        let (matrix, size) = (problem.matrix, problem.size());
        let fits_whole = size <= LARGEST && size * size * BYTES_PER_PAIR <= settings.memory / 3 * 2;
        let buys_batches = matrix.is_costly() && (matrix.needs_batches() || !fits_whole);
        let wanted =
            settings.working_set.unwrap_or_else(|| Selector::default_size(size, buys_batches));
        // Half of the budget is then for the cache.
        let bytes = settings.memory / if buys_batches { 2 } else { 1 };
        Ok(Self {
            settings,
            iterate,
            diagonal,
            monitor: Monitor::new(settings.control),
            verifier: Verifier::default(),
            working_set: wanted.min((bytes / BYTES_PER_PAIR).isqrt().max(16)),
            aim: Aim::new(settings, diagonal),
            buys_batches,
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
        let is_resolved = rounding <= self.aim.tolerance(&last);
        let audit = audit
            .filter(|_| is_resolved || rounding <= 1e-6 * self.iterate.problem.largest_linear());
        let stop = if stop == Stop::Converged && !is_resolved { Stop::Stalled } else { stop };
        let (x, multipliers) = (self.iterate.x().to_vec(), last.multipliers().to_vec());
        let (product, work) = (self.iterate.product, self.work);
        Ok(Solution { x, product, trail, multipliers, stop, audit, work })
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
                Err(
                    Halt::Stop(Stop::Stalled) | Halt::Fail(Error::NotFinite | Error::Unbounded),
                ) => {}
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
            let reachable = self.aim.target.max(watchdog.noise()).max(drift.likely_error());
            self.monitor.progress.violation = Some(violation);

            if violation <= reachable {
                if active.is_shrunk() {
                    active.restore(&mut self.iterate, columns, &mut drift, &self.monitor)?;
                    self.work.restores += 1;
                    continue;
                }
                let (strays, changes) = self.iterate.land_strays();
                if !strays.is_empty() {
                    drift.record(&strays, &changes);
                    self.update(columns, &active, &strays, &changes)?;
                    continue;
                }
                let can_aim_lower = self.aim.target >= reachable && violation > watchdog.noise();
                if can_aim_lower {
                    let estimate = Audit::new(&self.iterate)?;
                    if self.aim.lower(&self.iterate, &estimate, violation) {
                        continue;
                    }
                    if !self.settings.needs_audit && self.is_credible(&estimate, &drift) {
                        return Ok((None, self.trail::<T>(drift)));
                    }
                }
                let audit = self.check(columns, &mut drift)?;
                let violation = Extremes::worst(&self.iterate.extremes(0..problem.size())?);
                if !self.aim.lower(&self.iterate, &audit, violation) {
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
            // A warm start's gradient misleads. Where one block holds all variables, a rough first round is cheap.
            let waits = self.settings.start.is_some()
                && self.work.rounds == 0
                && problem.size() <= self.working_set;
            if self.settings.shrinking
                && !waits
                && active.shrink(&self.iterate, &extremes, drift.path)
            {
                columns.forget_active_rows();
                self.work.shrinks += 1;
            }

            if selector.is_outgrown() {
                self.grow(columns);
            }
            let quota = columns.quota(active.members(), self.working_set, self.buys_batches);
            let is_paid = |i| columns.is_paid(i);
            let chosen =
                selector.choose(&self.iterate, active.members(), &extremes, quota, is_paid);
            let is_everything = chosen.len() == active.members().len();
            let rows = block.load(&self.iterate, self.diagonal, chosen)?;
            columns.lend(rows, &mut block.columns, self.buys_batches, &self.monitor)?;
            let share = match (is_everything, waits) {
                (true, false) => 1e-5,
                (true, true) => 0.03,
                (false, _) => 0.1,
            };
            let outcome = block.solve((share * violation).max(0.9 * reachable), allowed)?;

            let is_updated = block.add_product(&mut self.iterate, active.members().len());
            let (moved, changes) = block.store(&mut self.iterate);
            columns.take_back(&mut block.columns);
            self.count_round::<T>(outcome.steps, outcome.newton_steps);
            // A column that is bought for a sample is often bought in vain.
            if !self.buys_batches {
                selector.learn(&self.iterate, &moved);
            }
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
    ) -> Result<(), Halt> {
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
        active: &[usize],
        fresh: impl FnOnce() -> Drift,
    ) -> Result<Drift, Halt> {
        let earlier = self.earlier().filter(|(_, trail)| trail.is_rough == T::IS_SINGLE);
        let (mut drift, (moved, changes)) = match earlier {
            Some((solution, trail)) => {
                self.verifier.clone_from(&trail.verifier);
                let changes = self.iterate.changes_since(solution.x.iter().copied().enumerate());
                (trail.drift.clone(), changes)
            }
            None => (fresh(), self.iterate.non_zeros()),
        };
        match earlier {
            Some((solution, _)) => self.iterate.product.clone_from(&solution.product),
            None => self.iterate.product.fill(0.0),
        }
        let update = columns.product(active, &moved, &changes, &self.monitor)?;
        active.iter().zip(update).for_each(|(&i, change)| self.iterate.product[i] += change);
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
        self.work.checks += 1;
        if !T::IS_SINGLE && drift.is_direct(self.iterate.x()) {
            return Ok(Audit::new(&self.iterate)?);
        }
        let (matrix, monitor) = (self.iterate.problem.matrix, &self.monitor);
        let level = self.settings.level;
        let mut exact = Columns::new(|rows| matrix.rows(rows), matrix.size(), None, level);
        let is_cached = !T::IS_SINGLE && matrix.is_costly();
        let rough = matrix.rough().filter(|_| T::IS_SINGLE);
        let checked =
            self.verifier.verify(&mut self.iterate, (drift, rough), |rows, moved, weights| {
                if rows.len() > 2 * SMALL && rows == moved && !is_cached {
                    Ok(symmetric::product(matrix, (rows, weights), level, monitor)?)
                } else if T::IS_SINGLE {
                    exact.product(rows, moved, weights, monitor)
                } else {
                    columns.product(rows, moved, weights, monitor)
                }
            })?;
        self.work.checked_rows += checked as u64;
        Ok(Audit::new(&self.iterate)?)
    }

    /// Whether `Qx` is near enough without a check.
    fn is_credible(&self, estimate: &Audit, drift: &Drift) -> bool {
        (drift.probable_bound(self.iterate.x())..f64::INFINITY)
            .contains(&self.aim.goal(&self.iterate, estimate))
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
            Err(Halt::Stop(stop)) => return Ok((stop, None)),
            Err(Halt::Fail(error)) => return Err(error),
        }

        let audit = Audit::new(&self.iterate)?;
        if stop == Stop::Stalled && watchdog::has_run_away(&self.iterate, self.diagonal, &audit) {
            return Err(Error::Unbounded);
        }
        let passes = stop == Stop::Stalled && self.aim.is_met(&audit);
        Ok((if passes { Stop::Converged } else { stop }, Some(audit)))
    }
}
