//! Sets up SMO on a training set's kernel matrix, and solves any of its machines.

use widemargin_core::{Features, SimdLevel, Stop};
use widemargin_kernel::{Family, Kernel, KernelMatrix};
use widemargin_model::training::Fit;

use super::duplicate_rows::Fingerprints;
use super::hard_margin::HardMargin;
use super::{ConditionedRows, Formulation, Gram, Instance, Submatrix};
use crate::Error;
use crate::problem::{HeldOut, Request, Settings, SolveResult, Solved, Tolerances};

/// What all the machines on one kernel matrix share.
pub(crate) struct Smo<'a> {
    pub(crate) gram: Gram<'a>,
    conditioned: &'a ConditionedRows<'a>,
    fingerprints: Option<Fingerprints<'a>>,
    solver: widemargin_qp::Solver<'static>,
    level: SimdLevel,
    tolerances: Tolerances,
    is_convex: bool,
}

impl<'a> Smo<'a> {
    /// `x` must be the view of `conditioned`.
    pub(crate) fn new(
        &Settings { level, shrinking, .. }: &Settings,
        tolerances: Tolerances,
        kernel: &Kernel,
        conditioned: &'a ConditionedRows<'a>,
        x: &'a Features<'a>,
    ) -> Result<Self, Error> {
        let is_convex = kernel.is_positive_semidefinite();
        let gap = is_convex.then_some(tolerances.gap);
        let solver = widemargin_qp::Solver::new().simd(level).shrinking(shrinking).gap(gap);
        let gram = Gram::new(KernelMatrix::new(kernel, x)?.simd(level));
        Ok(Self { gram, conditioned, fingerprints: None, solver, level, tolerances, is_convex })
    }

    /// Makes [`soft_margin`](Self::soft_margin) merge [duplicate rows](super::duplicate_rows), if
    /// the kernel is known to depend only on the rows' values.
    pub(crate) fn merging_duplicates(self) -> Self {
        let is_formula = !matches!(self.conditioned.family, Family::Precomputed | Family::Custom);
        let fingerprints = is_formula.then(|| Fingerprints::new(self.conditioned.view())).flatten();
        Self { fingerprints, ..self }
    }

    /// `matrix` must be that of the variables of the request's subproblem.
    pub(crate) fn instance<'b>(
        &'b self,
        formulation: Formulation,
        matrix: &'b Submatrix<'b>,
        Request { subproblem, memory, control, .. }: Request<'b>,
    ) -> Instance<'b> {
        Instance {
            formulation,
            subproblem,
            merged: None,
            conditioned: self.conditioned,
            matrix,
            is_convex: self.is_convex,
            tolerances: self.tolerances,
            solver: self.solver.control(control).memory(memory),
            control,
        }
    }

    pub(crate) fn soft_margin(
        &self,
        formulation: Formulation,
        request: Request<'_>,
    ) -> SolveResult {
        let merged = self.fingerprints.as_ref().and_then(|rows| rows.merge(request.subproblem));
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
        Ok(self.retry_scaled_down(&instance, request, &first.0.fit).unwrap_or(first))
    }

    pub(crate) fn hard_margin(
        &self,
        smallest_margin: f64,
        Request { subproblem, folds, memory, control }: Request<'_>,
    ) -> SolveResult {
        let Self { ref gram, conditioned, tolerances, .. } = *self;
        let solver = self.solver.memory(memory);
        HardMargin { gram, conditioned, subproblem, tolerances, smallest_margin, solver, control }
            .solve_with_folds(folds)
    }

    /// After a linear fit has stalled, tries again with its huge columns
    /// [scaled down](super::conditioning). Returns the result only if it is better.
    fn retry_scaled_down(
        &self,
        instance: &Instance<'_>,
        request: Request<'_>,
        first: &Fit,
    ) -> Option<(Solved, Vec<HeldOut>)> {
        if first.stop != Stop::Stalled || self.conditioned.family != Family::Linear {
            return None;
        }
        // Within this limit, a decision value's rounding is a sixteenth of the tolerance even if
        // every variable is on its bound.
        let norm = instance.subproblem.penalties.iter().copied().fold(0.0, f64::hypot);
        let limit = (self.tolerances.kkt / (16.0 * f64::EPSILON * norm)).sqrt();
        let conditioned = &self.conditioned.scaled_down(&instance.subproblem.rows, limit)?;
        let x = conditioned.view();
        let gram = Gram::new(KernelMatrix::new(&Kernel::linear(), &x).ok()?.simd(self.level));
        let matrix = &gram.submatrix(instance.matrix.rows);
        let retry = Instance { matrix, conditioned, ..instance.after_iterations(first.iterations) };
        let (mut second, held_out) = retry.solve_with_folds(request).ok()?;

        let fit = &mut second.fit;
        let primal = fit.certificate.primal_objective()?;
        fit.iterations += first.iterations;
        if fit.stop == Stop::Converged && self.tolerances.are_exceeded_by(fit.certificate) {
            fit.stop = Stop::Stalled;
        }
        // Two ν-SVC objectives cannot be compared, since each is in the units of its own margin.
        let is_comparable = !matches!(instance.formulation, Formulation::NuSvc { .. });
        let is_lower = first.certificate.primal_objective().is_some_and(|first| primal < first);
        (fit.stop == Stop::Converged || is_comparable && is_lower).then_some((second, held_out))
    }
}
