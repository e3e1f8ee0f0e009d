//! Solves a [formulation](crate::dual::formulation) by SMO, and then its folds.
//!
//! A fold is the same problem on the same matrix, with the held-out rows boxed at zero. So it goes on
//! from the whole solution, with its gradient and its cached columns, and the gradient that it ends with
//! holds the held-out rows' decision values.

use widemargin_core::Stop;
use widemargin_model::training::Fit;
use widemargin_qp::{Audit, Matrix, Solution, Workspace};

use crate::Error;
use crate::dual::formulation::{Formulation, Program, Reading};
use crate::dual::gram::matrix::radius;
use crate::dual::instance::{Dual, optimiser_error};
use crate::problem::calibration_folds::{FOLD_SLACK, HeldOut, Split, side_by_side};
use crate::problem::solved::{Goal, Solved};

impl Dual<'_> {
    pub(crate) fn solve(
        &self,
        solver: widemargin_qp::Solver<'_>,
        splits: &[Split],
    ) -> Result<(Solved, Vec<HeldOut>), Error> {
        let per_row = self.formulation.variables_per_row();
        let rows = self.members.variables(per_row);
        let matrix = self.gram.restricted(&rows);
        let mut workspace = Workspace::new(&matrix);
        let (solved, whole) = self.whole(solver, &matrix, &mut workspace)?;

        let slack = if per_row == 1 { FOLD_SLACK } else { 1.0 };
        let goal = Goal { tolerance: slack * self.goal.tolerance, ..self.goal };
        let relaxed = Self { goal, ..*self };
        let fold = |split: &Split, memory: usize, workspace: &mut Workspace<'_>| {
            let solver = solver.memory(memory).gap(None).always_audit(false).resume(&whole);
            relaxed.fold(solver, &matrix, split, workspace)
        };
        let held_out = if matrix.is_costly() {
            splits.iter().map(|split| fold(split, self.memory, &mut workspace)).collect()
        } else {
            side_by_side(splits, self.memory, |split, memory| {
                fold(split, memory, &mut Workspace::new(&matrix))
            })
        };
        Ok((solved, held_out?))
    }

    /// The machine on all of the members.
    pub(crate) fn whole(
        &self,
        solver: widemargin_qp::Solver<'_>,
        matrix: &impl Matrix,
        workspace: &mut Workspace<'_>,
    ) -> Result<(Solved, Solution), Error> {
        let solver = solver.memory(self.memory);
        let (solution, has_collapsed) = self.run(solver, matrix, self.program(), workspace)?;
        if has_collapsed {
            return Err(Error::MarginCollapsed);
        }
        let solved = self.machine(matrix, &solution, false);
        let is_short = match solved.fit.stop {
            Stop::Converged => self.goal.is_missed_by(solved.fit.certificate),
            stop => stop == Stop::Stalled,
        };
        let second =
            is_short.then(|| self.past_rounding(solver, matrix, &solution, &solved, workspace));
        Ok((second.flatten().unwrap_or(solved), solution))
    }

    /// Rounding can keep a solved problem from its goal in two ways, and each has a remedy.
    ///
    /// A row that it leaves just inside the margin pays C times that slack, which can dwarf a small objective. So the rows
    /// are asked to clear the margin or the tube by a little more than the rounding.
    ///
    /// And where the values of `f` are so large that their rounding exceeds the tolerance, that becomes a share of their
    /// spread. This is only for one class and for regression, in which no margin fixes the units of `f`.
    fn past_rounding(
        &self,
        solver: widemargin_qp::Solver<'_>,
        matrix: &impl Matrix,
        first: &Solution,
        solved: &Solved,
        workspace: &mut Workspace<'_>,
    ) -> Option<Solved> {
        let errors = self.errors(matrix, first.x()).into_iter().zip(self.pulls(first));
        let error = errors.filter(|&(_, u)| u != 0.0).fold(0.0, |most, (error, _)| error.max(most));
        let spent = first.work().iterations;
        let control = self.control.max_iterations(self.control.iterations_left(spent));
        let solver = solver.resume(first).control(control).always_audit(true);

        let (mut goal, mut program) = (self.goal, self.program());
        let noise = error.max(first.audit().map_or(f64::INFINITY, Audit::kkt_violation));
        let clearance = 4.0 * (noise + f64::EPSILON * (1.0 + solved.fit.bias.abs()));
        let room = match self.formulation {
            Formulation::Svc { .. } => 1.0,
            Formulation::Svr { epsilon } => epsilon,
            _ => 0.0,
        };
        let outcome = if clearance <= room.min(goal.tolerance) {
            program.clearance = clearance / 2.0;
            let strict =
                Self { goal: Goal { tolerance: noise.max(clearance / 8.0), ..goal }, ..*self };
            strict.run(solver.gap(None), matrix, program, workspace)
        } else if error > goal.tolerance
            && self.spread(first) > 1.0
            && solved.fit.stop == Stop::Stalled
        {
            goal.tolerance *= self.spread(first);
            Self { goal, ..*self }.run(solver, matrix, program, workspace)
        } else {
            return None;
        };
        let mut second = self.machine(matrix, &outcome.ok()?.0, true);
        second.fit.iterations += spent;
        match second.fit.stop {
            Stop::Converged => (!goal.is_missed_by(second.fit.certificate)).then_some(second),
            stop @ (Stop::Cancelled | Stop::TimeLimit) if !solved.fit.stop.is_finished() => {
                Some(Solved { fit: Fit { stop, ..solved.fit }, ..solved.clone() })
            }
            _ => None,
        }
    }

    /// The interquartile range of the values that give `f` its units.
    fn spread(&self, solution: &Solution) -> f64 {
        let mut values = match self.formulation {
            Formulation::Svc { .. } | Formulation::NuSvc { .. } => return 1.0,
            Formulation::OneClass { .. } => solution.product().to_vec(),
            Formulation::Svr { .. } | Formulation::NuSvr { .. } => self.members.y.clone(),
        };
        values.sort_unstable_by(f64::total_cmp);
        values[3 * values.len() / 4] - values[values.len() / 4]
    }

    fn fold(
        &self,
        solver: widemargin_qp::Solver<'_>,
        matrix: &impl Matrix,
        split: &Split,
        workspace: &mut Workspace<'_>,
    ) -> Result<HeldOut, Error> {
        let (penalties, test) = match self.merged {
            Some(merged) => {
                let test = split.test.iter().map(|&k| merged.places[k]).collect();
                (merged.penalties(split.training.iter().copied()), test)
            }
            None => (split.penalties(self.members), split.test.clone()),
        };
        let program = self.formulation.on(&self.members.y, &penalties);
        let (solution, has_collapsed) = self.run(solver, matrix, program, workspace)?;
        let Reading { scale, bias, .. } = self.formulation.read(solution.multipliers());
        let products = if has_collapsed {
            return Ok(HeldOut { values: vec![0.0; test.len()], stop: solution.stop() });
        } else if solution.audit().is_some() && solution.stop().is_finished() {
            // The solver doubted its gradient, and has checked only the rows that it trained on.
            let terms = self.members.terms(self.pulls(&solution).map(|u| scale * u));
            self.gram.product_within(&self.members.select(&test).rows, &terms, self.control)
        } else {
            let product = |k: usize| solution.product()[k * self.formulation.variables_per_row()];
            Ok(test.iter().map(|&k| scale * product(k)).collect())
        };
        Ok(HeldOut::new(products, bias, solution.stop()))
    }

    /// Also returns whether a margin by ν has collapsed.
    fn run(
        &self,
        solver: widemargin_qp::Solver<'_>,
        matrix: &impl Matrix,
        program: Program<'_>,
        workspace: &mut Workspace<'_>,
    ) -> Result<(Solution, bool), Error> {
        let (problem, watch) = (program.problem(matrix), self.margin_watch(matrix, program));
        let tolerance = self.goal.tolerance * program.share_of_tolerance();
        let outcome = match &watch {
            Some(watch) => {
                let tolerance = |audit: &Audit| match watch.margin(audit) {
                    Some(margin) => tolerance * margin.max(0.0),
                    None => f64::INFINITY,
                };
                solver.adaptive_tolerance(&tolerance).solve_in(&problem, workspace)
            }
            None => solver.tolerance(tolerance).solve_in(&problem, workspace),
        };
        let solution = outcome.map_err(optimiser_error)?;
        let has_collapsed =
            watch.zip(solution.audit()).is_some_and(|(watch, audit)| watch.margin(audit).is_none());
        Ok((solution, has_collapsed))
    }

    fn margin_watch(&self, matrix: &impl Matrix, program: Program<'_>) -> Option<MarginWatch> {
        let Formulation::NuSvc { smallest, .. } = self.formulation else { return None };
        let sum = program.sum?;
        Some(MarginWatch { sum, smallest: smallest * radius(matrix), is_convex: self.is_convex })
    }
}

/// ν-SVC finds the nearest points of the two classes' hulls, each drawn in by the bounds. At a small ν
/// the hulls meet, `w` and `ρ` are both zero, and no precision would tell a machine from rounding.
struct MarginWatch {
    /// Of each class's `|u|`.
    sum: f64,
    /// The distance between the hulls to give up below.
    smallest: f64,
    is_convex: bool,
}

impl MarginWatch {
    /// The estimate of `ρ`, unless the margin has collapsed.
    fn margin(&self, audit: &Audit) -> Option<f64> {
        let (multipliers, error) = (audit.multipliers(), audit.kkt_violation());
        let rho = (multipliers[1] - multipliers[0]) / 2.0;
        // Every support vector has `y·f ≤ ρ`, so `‖w‖² ≤ 2ρ·sum`. That serves where there is no `‖w‖`.
        let squared_distance =
            if self.is_convex { audit.quadratic() / self.sum } else { 2.0 * (rho + error) }
                / self.sum;
        let noise = 1e-6 * self.smallest.powi(2) * self.sum;
        (rho > (4.0 * error).max(noise) || squared_distance > self.smallest.powi(2)).then_some(rho)
    }
}
