//! Solves a [formulation](super::formulation) by SMO, and then its calibration folds.
//!
//! A fold is the same problem on the same matrix, with the test rows' variables fixed at zero. So
//! it resumes from the full solution, with its gradient and its cached columns, and its final
//! gradient holds the test rows' decision values.

use widemargin_core::Stop;
use widemargin_gram::Gram;
use widemargin_kernel::{Family, Kernel, KernelMatrix};
use widemargin_model::training::Fit;
use widemargin_qp::{Audit, Matrix, Solution, Workspace};

use super::duplicate_rows::MergedRows;
use super::formulation::{DecisionParams, DualProblem, Formulation};
use super::smo::{Instance, Smo, optimiser_error};
use crate::Error;
use crate::problem::{
    CalibrationFold, FOLD_RELAXATION, HeldOut, Request, SolveResult, Solved, SolvedWithFolds,
    Tolerances, solve_folds_in_parallel,
};

impl Smo<'_> {
    pub(crate) fn soft_margin(
        &self,
        formulation: Formulation,
        request: Request<'_>,
    ) -> SolveResult {
        let (x, fingerprints) = (self.conditioned.view(), self.fingerprints.as_ref());
        let merged = fingerprints.and_then(|all| MergedRows::new(x, all, request.subproblem));
        // If a merged row's bound were capped, the gap would not account for all of its copies.
        let merged = merged.filter(|merged| {
            !formulation.on(&merged.distinct.y, &merged.distinct.penalties).is_capped()
        });
        let subproblem = merged.as_ref().map_or(request.subproblem, |merged| &merged.distinct);
        let rows = subproblem.variable_rows(formulation.variables_per_row());
        let matrix = self.gram.submatrix(&rows);
        let instance = self.instance(formulation, &matrix, Request { subproblem, ..request });
        let instance = Instance { merged: merged.as_ref(), ..instance };
        let first = instance.solve_with_folds(request)?;
        Ok(instance.retry_scaled_down(request, &first.0.fit).unwrap_or(first))
    }
}

impl Instance<'_> {
    /// After a linear fit has stalled, tries again with its huge columns
    /// [scaled down](super::conditioning). Returns the result only if it is better.
    fn retry_scaled_down(&self, request: Request<'_>, first: &Fit) -> Option<SolvedWithFolds> {
        if first.stop != Stop::Stalled || self.conditioned.family != Family::Linear {
            return None;
        }
        // Within this limit, a decision value's rounding is a sixteenth of the tolerance even if
        // every variable is on its bound.
        let norm = self.subproblem.penalties.iter().copied().fold(0.0, f64::hypot);
        let limit = (self.tolerances.kkt / (16.0 * f64::EPSILON * norm)).sqrt();
        let conditioned = &self.conditioned.scaled_down(&self.subproblem.rows, limit)?;
        let (x, level) = (conditioned.view(), conditioned.settings.level);
        let gram = Gram::from(KernelMatrix::new(&Kernel::linear(), &x).ok()?.simd(level));
        let matrix = &gram.submatrix(self.matrix.rows);
        let retry = Instance { matrix, conditioned, ..self.after_iterations(first.iterations) };
        let (mut second, held_out) = retry.solve_with_folds(request).ok()?;

        let fit = &mut second.fit;
        let primal = fit.certificate.primal_objective()?;
        fit.iterations += first.iterations;
        if fit.stop == Stop::Converged && self.tolerances.are_exceeded_by(fit.certificate) {
            fit.stop = Stop::Stalled;
        }
        // Two ν-SVC objectives cannot be compared, since each is in the units of its own margin.
        let is_comparable = !matches!(self.formulation, Formulation::NuSvc { .. });
        let is_lower = first.certificate.primal_objective().is_some_and(|first| primal < first);
        (fit.stop == Stop::Converged || is_comparable && is_lower).then_some((second, held_out))
    }

    fn solve_with_folds(&self, Request { folds, memory, .. }: Request<'_>) -> SolveResult {
        let mut workspace = Workspace::new(self.matrix);
        let (solved, full) = self.solve(&mut workspace)?;

        let factor = if self.formulation.is_regression() { 1.0 } else { FOLD_RELAXATION };
        let tolerances = Tolerances { kkt: factor * self.tolerances.kkt, ..self.tolerances };
        let solve_fold = |fold: &CalibrationFold, memory: usize, workspace: &mut Workspace<'_>| {
            let solver = self.solver.memory(memory).gap(None).always_audit(false).resume(&full);
            Instance { solver, tolerances, ..*self }.solve_fold(fold, workspace)
        };
        // If kernel values are costly, the folds take turns so that they can share one cache.
        let held_out = if folds.is_empty() || self.matrix.is_costly() {
            folds.iter().map(|fold| solve_fold(fold, memory, &mut workspace)).collect()
        } else {
            solve_folds_in_parallel(folds, memory, |fold, memory| {
                solve_fold(fold, memory, &mut Workspace::new(self.matrix))
            })
        };
        Ok((solved, held_out?))
    }

    /// Returns the certified machine on all of the rows, and a solution to resume from.
    pub(crate) fn solve(&self, workspace: &mut Workspace<'_>) -> Result<(Solved, Solution), Error> {
        let (solution, has_collapsed) = self.optimise(self.problem(), workspace)?;
        if has_collapsed {
            return Err(Error::MarginCollapsed);
        }
        let solved = self.certify(&solution, false);
        let falls_short = match solved.fit.stop {
            Stop::Converged => self.tolerances.are_exceeded_by(solved.fit.certificate),
            stop => stop == Stop::Stalled,
        };
        let second = falls_short.then(|| self.retry_for_rounding(&solution, &solved, workspace));
        Ok((second.flatten().unwrap_or(solved), solution))
    }

    /// Rounding can keep a fit from meeting its tolerances in two ways. If either applies, this
    /// solves again with its remedy, and returns the machine that should replace the first.
    fn retry_for_rounding(
        &self,
        first: &Solution,
        solved: &Solved,
        workspace: &mut Workspace<'_>,
    ) -> Option<Solved> {
        let errors = self.rounding_errors(first).into_iter().zip(self.coefficients(first));
        let error = errors.filter(|&(_, u)| u != 0.0).fold(0.0, |most, (error, _)| error.max(most));
        let noise = error.max(first.audit().map_or(f64::INFINITY, Audit::kkt_violation));
        let clearance = 4.0 * (noise + f64::EPSILON * (1.0 + solved.fit.bias.abs()));

        let (mut problem, mut required) = (self.problem(), self.tolerances);
        let mut retry = self.after_iterations(first.work().iterations);
        retry.solver = retry.solver.resume(first).always_audit(true);
        if clearance <= self.formulation.max_clearance().min(required.kkt) {
            // A row that is rounded to just inside the margin pays C times that slack, which can
            // dominate a small objective. So make the rows clear the margin, or the tube, by more.
            problem.clearance = clearance / 2.0;
            retry.tolerances.kkt = noise.max(clearance / 8.0);
            retry.solver = retry.solver.gap(None);
        } else if error > required.kkt && solved.fit.stop == Stop::Stalled {
            // The values of `f` are so large that their rounding exceeds the tolerance. So make the
            // tolerance relative to their spread.
            required.kkt *= Some(self.spread(first)).filter(|&spread| spread > 1.0)?;
            retry.tolerances = required;
        } else {
            return None;
        }
        let mut second = self.certify(&retry.optimise(problem, workspace).ok()?.0, true);
        second.fit.iterations += first.work().iterations;
        match second.fit.stop {
            Stop::Converged if !required.are_exceeded_by(second.fit.certificate) => Some(second),
            stop @ (Stop::Cancelled | Stop::TimeLimit) if !solved.fit.stop.is_finished() => {
                Some(Solved { fit: Fit { stop, ..solved.fit }, ..solved.clone() })
            }
            _ => None,
        }
    }

    /// The scale of `f`, as an interquartile range. In a classifier the margin fixes it at 1.
    fn spread(&self, solution: &Solution) -> f64 {
        let mut values = match self.formulation {
            Formulation::Svc { .. } | Formulation::NuSvc { .. } => return 1.0,
            Formulation::OneClass { .. } => solution.product().to_vec(),
            Formulation::Svr { .. } | Formulation::NuSvr { .. } => self.subproblem.y.clone(),
        };
        values.sort_unstable_by(f64::total_cmp);
        values[3 * values.len() / 4] - values[values.len() / 4]
    }

    fn solve_fold(
        &self,
        fold: &CalibrationFold,
        workspace: &mut Workspace<'_>,
    ) -> Result<HeldOut, Error> {
        let (penalties, test) = match self.merged {
            Some(merged) => {
                let test = fold.test.iter().map(|&k| merged.positions[k]).collect();
                (merged.penalties(fold.training.iter().copied()), test)
            }
            None => (fold.penalties(self.subproblem), fold.test.clone()),
        };
        let problem = self.formulation.on(&self.subproblem.y, &penalties);
        let (solution, has_collapsed) = self.optimise(problem, workspace)?;
        if has_collapsed {
            return Ok(HeldOut { values: vec![0.0; test.len()], stop: solution.stop() });
        }
        let DecisionParams { scale, bias, .. } = self.formulation.params(solution.multipliers());
        let products = if solution.audit().is_some() && solution.stop().is_finished() {
            // An audit means that the gradient was inexact, and it corrects only the training rows.
            let terms = self.subproblem.terms(self.coefficients(&solution).map(|u| scale * u));
            let rows = self.subproblem.select(&test).rows;
            self.matrix.gram.interruptible_product(&rows, &terms, self.control)
        } else {
            let product = |k: usize| solution.product()[k * self.formulation.variables_per_row()];
            Ok(test.iter().map(|&k| scale * product(k)).collect())
        };
        Ok(HeldOut::new(products, bias, solution.stop()))
    }

    /// Runs the optimiser. Also returns whether ν-SVC's margin has collapsed.
    fn optimise(
        &self,
        problem: DualProblem<'_>,
        workspace: &mut Workspace<'_>,
    ) -> Result<(Solution, bool), Error> {
        let qp = problem.to_qp(self.matrix);
        let tolerance = self.tolerances.kkt * problem.share_of_tolerance();
        let (Formulation::NuSvc { smallest_margin, .. }, Some(sum)) =
            (self.formulation, problem.sum)
        else {
            let solution = self.solver.tolerance(tolerance).solve_in(&qp, workspace);
            return Ok((solution.map_err(optimiser_error)?, false));
        };
        // ν-SVC's tolerance is relative to `ρ`. Once the margin collapses, any point will do.
        let smallest = smallest_margin * self.matrix.radius();
        let rho = |audit: &Audit| self.estimate_rho(audit, sum, smallest);
        let relative =
            |audit: &Audit| rho(audit).map_or(f64::INFINITY, |rho| tolerance * rho.max(0.0));
        let solver = self.solver.adaptive_tolerance(&relative);
        let solution = solver.solve_in(&qp, workspace).map_err(optimiser_error)?;
        let has_collapsed = solution.audit().is_some_and(|audit| rho(audit).is_none());
        Ok((solution, has_collapsed))
    }

    /// ν-SVC's margin `ρ`, or `None` if it has collapsed. `sum` is each class's `Σ|u|`.
    ///
    /// ν-SVC finds the nearest points of the classes' reduced convex hulls. At a small ν the hulls
    /// meet, `w` and `ρ` are both zero, and no precision could tell a machine from rounding. They
    /// count as meeting if they are within `smallest`, and `ρ` is not clearly positive.
    fn estimate_rho(&self, audit: &Audit, sum: f64, smallest: f64) -> Option<f64> {
        let (multipliers, error) = (audit.multipliers(), audit.kkt_violation());
        let rho = (multipliers[1] - multipliers[0]) / 2.0;
        // Every support vector has `y·f ≤ ρ`, so `‖w‖² ≤ 2ρ·sum`. An indefinite kernel has no norm,
        // and uses that bound instead.
        let squared_distance =
            if self.is_convex { audit.quadratic() / sum } else { 2.0 * (rho + error) } / sum;
        let noise = 1e-6 * smallest.powi(2) * sum;
        (rho > (4.0 * error).max(noise) || squared_distance > smallest.powi(2)).then_some(rho)
    }
}
