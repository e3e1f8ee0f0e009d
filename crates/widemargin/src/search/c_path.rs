//! One machine of one fold, through all the cells of one kernel.
//!
//! From one C to the next, `u` and `Ku` are multiplied by their ratio. The variables on their bounds then
//! stay there, and the start is feasible for the price of a pass over a vector. If few are on their bounds,
//! the free ones hardly change with C, and only those few grow. If none is, the solver has only to confirm the start.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use widemargin_core::{Control, Features, Progress};
use widemargin_qp::{Matrix, Solution, Workspace};

use super::fold::Fold;
use super::scores::failure_of;
use crate::dual::formulation::Formulation;
use crate::dual::smo::Smo;
use crate::problem::solved::Solved;
use crate::problem::subproblem::Members;
use crate::train::memory_shares::Schedule;
use crate::train::plan::{Plan, Route};
use crate::{Error, Failure, primal};

/// The variables on their bounds are few if at most one non-zero in this many is.
const FEW: usize = 10;

/// What a fold's fit of one cell has used of its time limit, over all of its machines.
#[derive(Default)]
pub(super) struct Stopwatch(AtomicU64);

impl Stopwatch {
    fn time<T>(&self, limit: Option<Duration>, work: impl FnOnce(Duration) -> T) -> T {
        let (start, used) = (Instant::now(), Duration::from_micros(self.0.load(Relaxed)));
        let result = work(limit.map_or(Duration::MAX, |limit| limit.saturating_sub(used)));
        self.0.fetch_add(start.elapsed().as_micros() as u64, Relaxed);
        result
    }
}

pub(super) struct Path<'a> {
    pub(super) x: Features<'a>,
    /// `None` if every cell takes the primal route.
    pub(super) smo: Option<&'a Smo<'a>>,
    pub(super) plans: &'a [Plan<'a>],
    pub(super) fold: &'a Fold,
    pub(super) stopwatches: &'a [Stopwatch],
    pub(super) schedule: &'a Schedule<'a>,
    pub(super) memory: usize,
}

/// Where the last cell's solver ended.
#[derive(Default)]
struct Footing {
    /// With its formulation and its C.
    dual: Option<(Solution, Formulation, f64)>,
    primal: Option<widemargin_primal::Solution>,
}

impl Path<'_> {
    pub(super) fn walk(&self, machine: usize) -> Result<Vec<Result<Solved, Failure>>, Error> {
        let members = self.fold.members(machine);
        let variables = members.variables(1 + usize::from(self.plans[0].kind.is_regression()));
        let matrix = self.smo.map(|smo| smo.gram.restricted(&variables));
        let mut dual = matrix.as_ref().map(|matrix| (matrix, Workspace::new(matrix)));
        let mut footing = Footing::default();

        let relay = |progress: &Progress| self.schedule.relay(progress);
        let cell = |(plan, stopwatch): (&Plan<'_>, &Stopwatch)| {
            let outcome = stopwatch.time(plan.settings.time_limit, |left| {
                let control = plan.limits.deadline_in(left).observer(&relay);
                if let Err(stop) = control.poll(&Progress::default()) {
                    return Ok(plan.constant(&members, stop));
                }
                self.fold.check_nu(plan.objective.nu)?;
                let members = members.times(plan.penalty())?;
                self.step(plan, &members, control, &mut footing, dual.as_mut())
            });
            self.schedule.count_done(1);
            outcome.map(Ok).or_else(|error| failure_of(error).map(Err))
        };
        self.plans.iter().zip(self.stopwatches).map(cell).collect()
    }

    fn step(
        &self,
        plan: &Plan<'_>,
        members: &Members,
        control: Control<'_>,
        footing: &mut Footing,
        dual: Option<&mut (&impl Matrix, Workspace<'_>)>,
    ) -> Result<Solved, Error> {
        match (plan.route, self.smo.zip(dual)) {
            (Route::Dual(formulation), Some((smo, (matrix, workspace)))) => {
                let c = plan.penalty();
                let start = footing
                    .dual
                    .take()
                    .and_then(|last| start(last, formulation, c, members, *matrix));
                // A score needs no proof, only the tolerance.
                let solver = smo.solver(control).always_audit(false);
                let solver = start
                    .as_ref()
                    .map_or(solver, |(earlier, u)| solver.resume(earlier).warm_start(u));
                let dual = smo.dual(formulation, members, self.memory, control);
                let (solved, solution) = dual.whole(solver, *matrix, workspace)?;
                footing.dual = Some((solution, formulation, c));
                Ok(solved)
            }
            (Route::Primal(solver), _) => {
                let solver = solver.control(control).memory(self.memory);
                let earlier = footing.primal.take().filter(primal::can_resume);
                let solver = earlier.as_ref().map_or(solver, |earlier| solver.resume(earlier));
                let solution = primal::with_problem(self.x, members, plan.objective, |problem| {
                    solver.solve(problem)
                })?;
                Ok(primal::solved(footing.primal.insert(solution)))
            }
            (Route::Hulls { smallest }, Some((smo, _))) => {
                Ok(smo.hard_margin(smallest, members, &[], self.memory, control)?.0)
            }
            (_, None) => unreachable!("a kernel matrix is made for every route that needs one"),
        }
    }
}

/// A solution to go on from, and the point to start at, if the last cell is a neighbour.
fn start(
    (last, last_formulation, last_c): (Solution, Formulation, f64),
    formulation: Formulation,
    c: f64,
    members: &Members,
    matrix: &impl Matrix,
) -> Option<(Solution, Vec<f64>)> {
    let (ratio, mut u) = (c / last_c, last.x().to_vec());
    if last_formulation != formulation {
        return (ratio == 1.0).then_some((last, u));
    }
    let bound = |k: usize| members.penalties[k / formulation.variables_per_row()];
    let pressed: Vec<usize> =
        (0..u.len()).filter(|&k| ratio * u[k].abs() > (1.0 - 1e-9) * bound(k)).collect();
    let has_sums_in_c = matches!(formulation, Formulation::NuSvr { .. });
    if !has_sums_in_c && FEW * pressed.len() <= u.iter().filter(|&&u| u != 0.0).count() {
        pressed.into_iter().for_each(|k| u[k] = bound(k).copysign(u[k]));
        return Some((last, u));
    }
    let scaled =
        last.scaled(ratio, &formulation.on(&members.y, &members.penalties).problem(matrix));
    let u = scaled.x().to_vec();
    Some((scaled, u))
}
