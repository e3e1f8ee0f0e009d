//! A run from start to end: it validates the input, descends in `f32` and, if need be, in `f64`,
//! and decides what the solution may claim.

use std::time::Duration;

use widemargin_core::Stop;

use super::descent::OuterLoop;
use super::run::Run;
use crate::columns::{ColumnSource, uncached_product};
use crate::error::Halt;
use crate::linalg::max_norm;
use crate::problem::Iterate;
use crate::solution::ResumeState;
use crate::verify::constants::MAX_AUDIT_ROUNDING;
use crate::verify::{ErrorBound, is_on_unbounded_ray, likely_f64_rounding};
use crate::{Audit, Error, Problem, Solution, Solver, Workspace, tuning};

/// How long after the time limit an audit of the unfinished point may run.
const GRACE_PERIOD: Duration = Duration::from_millis(500);

impl Solver<'_> {
    /// Minimises the objective. A run that is cut short is not an error: see [`Solution::stop`].
    pub fn solve(&self, problem: &Problem<'_>) -> Result<Solution, Error> {
        self.solve_in(problem, &mut Workspace::new(problem.matrix))
    }

    /// Solves one of several problems on the same matrix, and shares the cached values with the others.
    pub fn solve_in(
        &self,
        problem: &Problem<'_>,
        workspace: &mut Workspace<'_>,
    ) -> Result<Solution, Error> {
        if !std::ptr::addr_eq(problem.matrix, workspace.matrix) {
            return Err(Error::Invalid("the workspace must be for the problem's matrix"));
        }
        self.check()?;
        problem.check()?;
        let diagonal: Vec<f64> = (0..problem.size()).map(|i| problem.matrix.entry(i, i)).collect();
        if !diagonal.iter().all(|value| value.is_finite()) {
            return Err(Error::NotFinite);
        }
        let start = Iterate::new(problem, problem.feasible_start(self.start)?);
        let mut run = Run::new(self, start, &diagonal);
        let ((stop, audit), resume_state) = match converge(&mut run, workspace) {
            Ok((audit, state)) => ((Stop::Converged, audit), Some(state)),
            Err(Halt::Stop(stop)) => (audit_unfinished(&mut run, stop)?, None),
            Err(Halt::Fail(error)) => return Err(error),
        };
        Ok(Solution { resume_state, ..into_solution(run, stop, audit)? })
    }
}

/// Descends on the `f32` copy if there is one. Whatever that cannot solve is left to `f64`.
fn converge(
    run: &mut Run<'_>,
    workspace: &mut Workspace<'_>,
) -> Result<(Option<Audit>, ResumeState), Halt> {
    let (matrix, level, diagonal) = (workspace.matrix, run.settings.level, run.diagonal);
    let size = matrix.size();
    let needed_f64 = run.earlier().is_some_and(|(_, state)| !state.is_rough);
    if let Some(rough) =
        matrix.rough().filter(|_| size > tuning::MAX_SIZE_WITHOUT_F32 && !needed_f64)
    {
        workspace.exact = None;
        let new = |bytes| ColumnSource::new(|rows| rough.rows(rows), size, bytes, level);
        let source = run.memory.reuse_or(&mut workspace.rough, new);
        let new_bound = || ErrorBound::new((0..size).map(|i| rough.error(i)).collect());
        match OuterLoop::new(run, source, new_bound).and_then(OuterLoop::descend) {
            Err(Halt::Stop(Stop::Stalled) | Halt::Fail(Error::NotFinite | Error::Unbounded)) => {}
            outcome => return outcome,
        }
    }
    workspace.rough = None;
    let new = |bytes| ColumnSource::new(|rows| matrix.rows(rows), size, bytes, level);
    let source = run.memory.reuse_or(&mut workspace.exact, new);
    OuterLoop::new(run, source, || ErrorBound::for_f64(diagonal))?.descend()
}

/// Audits the point of a run that was cut short. A stalled one may meet the stopping rule all the same.
fn audit_unfinished(run: &mut Run<'_>, stop: Stop) -> Result<(Stop, Option<Audit>), Error> {
    if stop == Stop::Cancelled {
        return Ok((stop, None));
    }
    run.monitor.control = run.monitor.control.extended_by(GRACE_PERIOD);
    let (matrix, x) = (run.iterate.problem.matrix, run.iterate.non_zeros());
    let all_rows = Vec::from_iter(0..matrix.size());
    match uncached_product(|rows| matrix.rows(rows), &all_rows, &x, &run.monitor) {
        Ok(product) => run.iterate.product = product,
        Err(stop) => return Ok((stop, None)),
    }
    let audit = Audit::new(&run.iterate)?;
    match stop {
        Stop::Stalled if is_on_unbounded_ray(&run.iterate, run.diagonal, &audit) => {
            Err(Error::Unbounded)
        }
        Stop::Stalled if run.rule.is_met(&audit) => Ok((Stop::Converged, Some(audit))),
        _ => Ok((stop, Some(audit))),
    }
}

/// Builds the solution, without any claim that the rounding error of `f64` could make false.
fn into_solution(run: Run<'_>, stop: Stop, audit: Option<Audit>) -> Result<Solution, Error> {
    let Run { iterate, diagonal, rule, work, .. } = run;
    // Without an audit, the multipliers come from the last estimate of the gradient.
    let latest = audit.clone().map_or_else(|| Audit::new(&iterate), Ok)?;
    let rounding = likely_f64_rounding(iterate.x(), diagonal);
    let is_resolved = rounding <= rule.tolerance(&latest);
    let is_meaningful = rounding <= MAX_AUDIT_ROUNDING * max_norm(&iterate.problem.linear);
    Ok(Solution {
        x: iterate.x().to_vec(),
        product: iterate.product,
        resume_state: None,
        multipliers: latest.multipliers().to_vec(),
        stop: if stop == Stop::Converged && !is_resolved { Stop::Stalled } else { stop },
        audit: audit.filter(|_| is_resolved || is_meaningful),
        work,
    })
}
