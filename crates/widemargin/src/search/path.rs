//! One machine of one fold, through all the cells of one kernel.
//!
//! From one C to the next, `u` and `Ku` are multiplied by their ratio. The variables on their bounds then
//! stay there, and the start is feasible for the price of a pass over a vector. Once none is on its bound,
//! every larger C has the same solution, and the solver has only to confirm it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use widemargin_core::{Control, Features, Progress};
use widemargin_qp::{Matrix, Solution, Workspace};

use super::Failure;
use super::task::Fold;
use crate::formulation::Formulation;
use crate::machine::Solved;
use crate::members::Members;
use crate::plan::{Plan, Route};
use crate::schedule::Schedule;
use crate::smo::Smo;
use crate::{Error, primal};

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
                let control = plan.limits.time_limit(left).observer(&relay);
                if let Err(stop) = control.poll(&Progress::default()) {
                    return Ok(Solved::unstarted(stop));
                }
                self.fold.check_nu(plan.objective.nu)?;
                let members = members.times(plan.penalty())?;
                self.step(plan, &members, control, &mut footing, dual.as_mut())
            });
            self.schedule.count_done(1);
            outcome.map(Ok).or_else(|error| Failure::of(error).map(Err))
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
                let start = match footing.dual.take() {
                    Some((solution, same, was)) if same == formulation => {
                        let problem = formulation.problem(*matrix, &members.y, &members.penalties);
                        let is_pressed =
                            formulation.is_pressed(solution.x(), &members.penalties, c / was);
                        Some(if is_pressed { solution.scaled(c / was, &problem) } else { solution })
                    }
                    Some((solution, _, was)) if was == c => Some(solution),
                    _ => None,
                };
                // A score needs no proof, only the tolerance.
                let solver = smo.solver(control).always_audit(false);
                let solver = start.as_ref().map_or(solver, |start| solver.resume(start));
                let dual = smo.dual(formulation, members, self.memory, control);
                let (solved, solution) = dual.whole(solver, *matrix, workspace)?;
                footing.dual = Some((solution, formulation, c));
                Ok(smo.shifted.restore(solved))
            }
            (Route::Primal(solver), _) => {
                let solver = solver.control(control).memory(self.memory);
                let earlier = footing.primal.take().filter(primal::can_resume);
                let solver = earlier.as_ref().map_or(solver, |earlier| solver.warm_start(earlier));
                let solution = primal::with_problem(self.x, members, plan.objective, |problem| {
                    solver.solve(problem)
                })?;
                Ok(primal::solved(footing.primal.insert(solution)))
            }
            (route, Some((smo, _))) => Ok(smo.solve(route, members, &[], self.memory, control)?.0),
            (_, None) => unreachable!("a kernel matrix is made for every route that needs one"),
        }
    }
}
