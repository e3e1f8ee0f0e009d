//! Solves one machine of one fold for each cell of a kernel in turn, with C increasing.
//!
//! Each cell is warm-started from the one before: `u` and `Ku` are multiplied by the ratio of the
//! two values of C. Variables on their bounds stay there, so the start is feasible and costs one
//! pass over a vector. If few are on their bounds, the free ones hardly change with C, and only
//! those few are moved. If none is, the machine stays as it is.
//! The first cell starts likewise from an [earlier round](super::warm_starts), if it can, but must compute its `Ku`.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use widemargin_core::{Features, Progress, Stop};
use widemargin_gram::Submatrix;
use widemargin_qp::{Solution, Workspace};

use super::fold::SearchFold;
use super::scores::failure_of;
use super::warm_starts::{Fit, WarmStarts};
use crate::dual::{Formulation, Smo, arrange};
use crate::problem::{Request, Solved, Subproblem};
use crate::train::{Algorithm, Plan, SharedProgress};
use crate::tuning::FEW_AT_BOUND;
use crate::{Error, Failure, primal};

/// The microseconds that all the machines of one cell in one fold have used of their time limit.
#[derive(Default)]
pub(super) struct Stopwatch(AtomicU64);

impl Stopwatch {
    /// Calls `work` with the time that is left, and counts the time that it takes.
    fn time<T>(&self, limit: Option<Duration>, work: impl FnOnce(Duration) -> T) -> T {
        let (start, used) = (Instant::now(), Duration::from_micros(self.0.load(Relaxed)));
        let result = work(limit.map_or(Duration::MAX, |limit| limit.saturating_sub(used)));
        self.0.fetch_add(start.elapsed().as_micros() as u64, Relaxed);
        result
    }
}

pub(super) struct CPath<'a> {
    pub(super) x: Features<'a>,
    /// `None` if every cell uses a linear solver.
    pub(super) smo: Option<&'a Smo<'a>>,
    pub(super) plans: &'a [Plan<'a>],
    /// The number of each plan's cell.
    pub(super) cells: &'a [usize],
    pub(super) warm_starts: &'a WarmStarts,
    pub(super) progress: &'a SharedProgress<'a>,
    pub(super) memory: usize,
}

/// The previous cell's solution.
#[derive(Default)]
struct WarmStart {
    /// With its formulation and its C.
    dual: Option<(Solution, Formulation, f64)>,
    /// Its machine, if no variable is on the bound that C sets. It is then also the machine for any larger C.
    off_bounds: Option<Solved>,
    primal: Option<widemargin_primal::Solution>,
}

impl WarmStart {
    fn still_optimal(&self, formulation: Formulation, c: f64) -> Option<(&Solved, &Solution)> {
        let (solution, last_formulation, last_c) = self.dual.as_ref()?;
        let solved = self
            .off_bounds
            .as_ref()
            .filter(|_| *last_formulation == formulation && *last_c <= c)?;
        Some((solved, solution))
    }
}

impl CPath<'_> {
    /// Returns the machine, or why it failed, for each cell. Each cell has its own stopwatch.
    pub(super) fn solve(
        &self,
        fold: &SearchFold,
        machine: usize,
        stopwatches: &[Stopwatch],
    ) -> Result<Vec<Result<Solved, Failure>>, Error> {
        let mut at_unit_c = fold.decomposition.subproblem(machine);
        if let Some(smo) = self.smo {
            at_unit_c = arrange(&smo.gram, at_unit_c);
        }
        let rows = at_unit_c.variable_rows(fold.variables_per_row);
        let matrix = self.smo.map(|smo| smo.gram.submatrix(&rows));
        let mut cached = matrix.as_ref().map(|matrix| (matrix, Workspace::new(matrix)));
        let mut previous = WarmStart::default();

        let observer = |progress: &Progress| self.progress.report(progress);
        let cell = |((plan, &cell), stopwatch): ((&Plan<'_>, &usize), &Stopwatch)| {
            let fit = Fit { sides: fold.sides(machine), cell, fold: fold.number };
            let outcome = stopwatch.time(plan.settings.time_limit, |left| {
                let control = plan.limits.deadline_in(left).observer(&observer);
                if let Err(stop) = control.poll(&Progress::default()) {
                    return Ok(plan.best_constant(&at_unit_c, stop));
                }
                fold.decomposition.check_nu(plan.objective.nu)?;
                let subproblem = &at_unit_c.with_penalties_times(plan.penalty())?;
                let request = Request { subproblem, folds: &[], memory: self.memory, control };
                self.solve_cell(plan, fit, request, &mut previous, cached.as_mut())
            });
            self.progress.add_done(1);
            outcome.map(Ok).or_else(|error| failure_of(error).map(Err))
        };
        self.plans.iter().zip(self.cells).zip(stopwatches).map(cell).collect()
    }

    fn solve_cell(
        &self,
        plan: &Plan<'_>,
        fit: Fit,
        request: Request<'_>,
        previous: &mut WarmStart,
        cached: Option<&mut (&Submatrix<'_>, Workspace<'_>)>,
    ) -> Result<Solved, Error> {
        let Request { subproblem, memory, control, .. } = request;
        match (plan.algorithm, self.smo.zip(cached)) {
            (Algorithm::SoftMargin(formulation), Some((smo, (matrix, workspace)))) => {
                let (c, per_row) = (plan.penalty(), formulation.variables_per_row());
                let variable = |k: usize| subproblem.rows[k / per_row] * per_row + k % per_row;
                let keep = |solution: &Solution| {
                    let non_zeros = solution.x().iter().enumerate().filter(|&(_, &u)| u != 0.0);
                    self.warm_starts
                        .keep(fit, c, || non_zeros.map(|(k, &u)| (variable(k), u)).collect());
                };
                if let Some((solved, solution)) = previous.still_optimal(formulation, c) {
                    keep(solution);
                    return Ok(solved.clone());
                }
                let last = previous.dual.take();
                let start = last.and_then(|last| adapt(last, formulation, c, subproblem, matrix));
                let carried = self.warm_starts.nearest(fit).filter(|_| start.is_none());
                let carried = carried.map(|(variables, last_c)| {
                    let value = |k| {
                        variables
                            .binary_search_by_key(&variable(k), |it| it.0)
                            .map_or(0.0, |at| variables[at].1)
                    };
                    let u = Vec::from_iter((0..per_row * subproblem.rows.len()).map(value));
                    let scaled = || u.iter().map(|u| c / last_c * u).collect();
                    with_few_moved(&u, c / last_c, formulation, subproblem).unwrap_or_else(scaled)
                });
                let mut instance = smo.instance(formulation, matrix, request);
                // A score needs the tolerance to be met, but needs no certificate.
                instance.solver = instance.solver.always_audit(false);
                if let Some((earlier, u)) = &start {
                    instance.solver = instance.solver.resume(earlier).warm_start(u);
                } else if let Some(u) = &carried {
                    instance.solver = instance.solver.warm_start(u);
                }
                let (solved, solution) = instance.solve(workspace)?;
                keep(&solution);
                let is_inside = |(k, u): (usize, &f64)| u.abs() < subproblem.penalties[k / per_row];
                let ignores_c =
                    matches!(formulation, Formulation::Svc { .. } | Formulation::Svr { .. })
                        && solved.fit.stop == Stop::Converged
                        && solution.x().iter().enumerate().all(is_inside);
                previous.off_bounds = ignores_c.then(|| solved.clone());
                previous.dual = Some((solution, formulation, c));
                Ok(solved)
            }
            (Algorithm::Primal(solver), _) => {
                let solver = solver.control(control).memory(memory);
                let earlier = previous.primal.take().filter(primal::can_resume);
                let solver = earlier.as_ref().map_or(solver, |earlier| solver.resume(earlier));
                let solution =
                    primal::with_problem(self.x, subproblem, plan.objective, |it| solver.solve(it));
                let solved = solution.map(|it| primal::hyperplane(previous.primal.insert(it)));
                Ok(plan.or_fallback(self.x, request, solved.map(|it| (it, Vec::new())))?.0)
            }
            (Algorithm::HardMargin { smallest_margin }, Some((smo, _))) => {
                Ok(smo.hard_margin(smallest_margin, request)?.0)
            }
            (_, None) => unreachable!("a kernel matrix is made for every algorithm that needs one"),
        }
    }
}

/// Adapts the last cell's solution to this cell. Returns a solution to resume from and the point to
/// start at, or `None` if the cells differ both in C and in ν or ε.
fn adapt(
    (last, last_formulation, last_c): (Solution, Formulation, f64),
    formulation: Formulation,
    c: f64,
    subproblem: &Subproblem,
    matrix: &Submatrix<'_>,
) -> Option<(Solution, Vec<f64>)> {
    let ratio = c / last_c;
    if last_formulation != formulation {
        let u = last.x().to_vec();
        return (ratio == 1.0).then_some((last, u));
    }
    if let Some(u) = with_few_moved(last.x(), ratio, formulation, subproblem) {
        return Some((last, u));
    }
    let scaled =
        last.scaled(ratio, &formulation.on(&subproblem.y, &subproblem.penalties).to_qp(matrix));
    let u = scaled.x().to_vec();
    Some((scaled, u))
}

/// If few variables were on their bounds before those grew by `ratio`, moves only them to the new bounds.
fn with_few_moved(
    u: &[f64],
    ratio: f64,
    formulation: Formulation,
    subproblem: &Subproblem,
) -> Option<Vec<f64>> {
    let bound = |k: usize| subproblem.penalties[k / formulation.variables_per_row()];
    let is_at_bound = |&k: &usize| ratio * u[k].abs() > (1.0 - 1e-9) * bound(k);
    let sums_grow_with_c = matches!(formulation, Formulation::NuSvr { .. });
    let non_zeros = u.iter().filter(|&&u| u != 0.0).count();
    let are_few = FEW_AT_BOUND * (0..u.len()).filter(is_at_bound).count() <= non_zeros;
    let moved = |k: usize| if is_at_bound(&k) { bound(k).copysign(u[k]) } else { u[k] };
    (are_few && !sums_grow_with_c).then(|| (0..u.len()).map(moved).collect())
}
