//! A run from start to end: it validates the input, descends in `f32` and, if need be, in `f64`,
//! and decides what the solution may claim.

use std::time::Duration;

use widemargin_core::{Monitor, Stop};

use super::schedule::Schedule;
use super::small;
use super::state::{OuterLoop, Run};
use super::stopping::StoppingRule;
use crate::block::Block;
use crate::columns::{ColumnSource, MemoryPlan, exact_product};
use crate::error::Halt;
use crate::linalg::max_norm;
use crate::problem::Iterate;
use crate::solution::ResumeState;
use crate::verify::constants::MAX_AUDIT_ROUNDING;
use crate::verify::{ErrorBound, LastCheck, is_on_unbounded_ray, likely_f64_rounding};
use crate::{Audit, Error, Problem, Solution, Solver, Work, Workspace, tuning};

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
        let mut run = Run {
            settings: self,
            iterate: Iterate::new(problem, problem.feasible_start(self.start)?),
            diagonal: &diagonal,
            rule: StoppingRule::new(self, &diagonal),
            schedule: Schedule::default(),
            last_check: LastCheck::default(),
            monitor: Monitor::new(self.control),
            work: Work::default(),
        };
        // A thread of the pool shares its work out, whereas one outside hands all of it over and sleeps.
        let outcome = match problem.size() {
            ..=tuning::LARGE_WORKING_SET => converge(&mut run, workspace),
            _ => rayon::scope(|_| converge(&mut run, workspace)),
        };
        let ((stop, audit), resume_state) = match outcome {
            Ok((audit, state)) => ((Stop::Converged, audit), state),
            Err(Halt::Stop(stop)) => (audit_unfinished(&mut run, stop)?, None),
            Err(Halt::Fail(error)) => return Err(error),
        };
        Ok(Solution { resume_state, ..into_solution(run, stop, audit)? })
    }
}

/// Unless the problem is small, descends on the `f32` copy if there is one. Whatever that cannot solve is left to `f64`.
fn converge(
    run: &mut Run<'_>,
    workspace: &mut Workspace<'_>,
) -> Result<(Option<Audit>, Option<ResumeState>), Halt> {
    let (matrix, settings, diagonal) = (workspace.matrix, run.settings, run.diagonal);
    let (size, level) = (matrix.size(), settings.level);
    let mut plan = MemoryPlan::new(matrix, settings.memory, settings.working_set);
    let is_small = (1..=tuning::MAX_SMALL_SIZE.min(plan.working_set)).contains(&size);
    if is_small {
        let block = workspace.whole.get_or_insert_with(|| Block::new(level));
        if let Some(audit) = small::attempt(run, block)? {
            return Ok((Some(audit), None));
        }
    }
    workspace.whole = None;
    let needed_f64 = settings.resumed().is_some_and(|(_, state)| !state.is_rough);
    let tries_f32 = size > tuning::MAX_SIZE_WITHOUT_F32 && !is_small && !needed_f64;
    if let Some(rough) = matrix.rough().filter(|_| tries_f32) {
        workspace.exact = None;
        let pack = |rows: &[usize]| rough.rows(rows);
        let source = ColumnSource::reuse_or_new(&mut workspace.rough, pack, size, plan, level);
        let new_bound = || ErrorBound::for_f32(matrix, rough);
        match OuterLoop::new(run, source, new_bound).and_then(OuterLoop::descend) {
            Err(Halt::Stop(Stop::Stalled) | Halt::Fail(Error::NotFinite | Error::Unbounded)) => {}
            outcome => return outcome,
        }
        plan = source.plan; // A working set that has grown keeps its size.
    }
    workspace.rough = None;
    let plan = plan.without(matrix.extra_f64_bytes());
    let pack = |rows: &[usize]| matrix.rows(rows);
    let source = ColumnSource::reuse_or_new(&mut workspace.exact, pack, size, plan, level);
    OuterLoop::new(run, source, || ErrorBound::for_f64(diagonal))?.descend()
}

/// Audits the point of a run that was cut short. A stalled one may meet the stopping rule all the same.
fn audit_unfinished(run: &mut Run<'_>, stop: Stop) -> Result<(Stop, Option<Audit>), Error> {
    if stop == Stop::Cancelled {
        return Ok((stop, None));
    }
    run.monitor.control = run.monitor.control.extended_by(GRACE_PERIOD);
    match exact_product(run.iterate.problem.matrix, &run.iterate.non_zeros(), &run.monitor) {
        Ok(product) => run.iterate.product = product,
        Err(stop) => return Ok((stop, None)),
    }
    let audit = Audit::new(&run.iterate)?;
    let has_stalled = stop == Stop::Stalled;
    if has_stalled && is_on_unbounded_ray(&run.iterate, run.diagonal, &audit) {
        return Err(Error::Unbounded);
    }
    Ok((if has_stalled && run.rule.is_met(&audit) { Stop::Converged } else { stop }, Some(audit)))
}

/// Builds the solution, without any claim that the rounding error of `f64` could make false.
fn into_solution(run: Run<'_>, stop: Stop, audit: Option<Audit>) -> Result<Solution, Error> {
    let Run { iterate, diagonal, rule, work, .. } = run;
    // Without an audit, the multipliers come from the last estimate of the gradient.
    let (is_audited, latest) = (audit.is_some(), audit.map_or_else(|| Audit::new(&iterate), Ok)?);
    let rounding = likely_f64_rounding(iterate.x(), diagonal);
    let is_resolved = rounding <= rule.tolerance(&latest);
    let is_meaningful = rounding <= MAX_AUDIT_ROUNDING * max_norm(&iterate.problem.linear);
    let (x, product) = iterate.into_point_and_product();
    Ok(Solution {
        x,
        product,
        resume_state: None,
        multipliers: latest.multipliers().to_vec(),
        stop: if stop == Stop::Converged && !is_resolved { Stop::Stalled } else { stop },
        audit: (is_audited && (is_resolved || is_meaningful)).then_some(latest),
        work,
    })
}
