//! The two routes that work on a kernel matrix.

use widemargin_core::{Control, Features, SimdLevel, Stop};
use widemargin_kernel::{Family, Kernel, KernelMatrix};
use widemargin_model::training::Fit;

use crate::Error;
use crate::dual::conditioning::Shifted;
use crate::dual::duplicate_rows::Fingerprints;
use crate::dual::formulation::Formulation;
use crate::dual::gram::matrix::Gram;
use crate::dual::hard_margin::Hulls;
use crate::dual::instance::Dual;
use crate::problem::calibration_folds::{HeldOut, Split};
use crate::problem::settings::Settings;
use crate::problem::solved::{Goal, Solved};
use crate::problem::subproblem::Members;

/// What all the machines on one kernel matrix share.
pub(crate) struct Smo<'a> {
    pub(crate) gram: Gram<'a>,
    shifted: &'a Shifted<'a>,
    fingerprints: Option<Fingerprints<'a>>,
    solver: widemargin_qp::Solver<'static>,
    level: SimdLevel,
    goal: Goal,
    is_convex: bool,
}

impl<'a> Smo<'a> {
    /// `x` is the view of `shifted`.
    pub(crate) fn new(
        settings: &Settings,
        goal: Goal,
        kernel: &Kernel,
        shifted: &'a Shifted<'a>,
        x: &'a Features<'a>,
    ) -> Result<Self, Error> {
        let Settings { level, shrinking, .. } = *settings;
        let is_convex = kernel.is_positive_semidefinite();
        let solver = widemargin_qp::Solver::new()
            .simd(level)
            .shrinking(shrinking)
            .gap(is_convex.then_some(goal.gap));
        let gram = Gram::new(KernelMatrix::new(kernel, x)?.simd(level));
        Ok(Self { gram, shifted, fingerprints: None, solver, level, goal, is_convex })
    }

    /// Makes [`soft_margin`](Self::soft_margin) merge [copies](crate::dual::duplicate_rows), if the kernel is a formula of the rows' values.
    pub(crate) fn merging_copies(self) -> Self {
        let is_formula = !matches!(self.shifted.family, Family::Precomputed | Family::Custom);
        Self {
            fingerprints: is_formula.then(|| Fingerprints::new(self.shifted.view())).flatten(),
            ..self
        }
    }

    pub(crate) fn solver<'b>(&self, control: Control<'b>) -> widemargin_qp::Solver<'b> {
        self.solver.control(control)
    }

    pub(crate) fn dual<'b>(
        &'b self,
        formulation: Formulation,
        members: &'b Members,
        memory: usize,
        control: Control<'b>,
    ) -> Dual<'b> {
        let Self { ref gram, shifted, goal, is_convex, .. } = *self;
        Dual { gram, shifted, members, merged: None, formulation, goal, memory, is_convex, control }
    }

    pub(crate) fn soft_margin(
        &self,
        formulation: Formulation,
        members: &Members,
        splits: &[Split],
        memory: usize,
        control: Control<'_>,
    ) -> Result<(Solved, Vec<HeldOut>), Error> {
        let merged = self.fingerprints.as_ref().and_then(|rows| rows.merge(members));
        // A capped bound would leave some copies out of the gap.
        let merged = merged.filter(|merged| {
            let Members { y, penalties, .. } = &merged.distinct;
            !formulation.on(y, penalties).is_capped()
        });
        let distinct = merged.as_ref().map_or(members, |merged| &merged.distinct);
        let dual = self.dual(formulation, distinct, memory, control);
        let dual = Dual { merged: merged.as_ref(), ..dual };
        let first = dual.solve(self.solver(control), splits)?;
        Ok(self.with_shrunk_columns(&dual, splits, &first.0.fit).unwrap_or(first))
    }

    pub(crate) fn hard_margin(
        &self,
        smallest: f64,
        members: &Members,
        splits: &[Split],
        memory: usize,
        control: Control<'_>,
    ) -> Result<(Solved, Vec<HeldOut>), Error> {
        let Self { ref gram, shifted, goal, .. } = *self;
        let solver = self.solver(control).memory(memory);
        Hulls { gram, shifted, members, goal, smallest }.solve(solver, control, splits)
    }

    /// After a linear fit has stalled, a better one on [shrunk](crate::dual::conditioning) columns, if there is one.
    fn with_shrunk_columns(
        &self,
        dual: &Dual<'_>,
        splits: &[Split],
        first: &Fit,
    ) -> Option<(Solved, Vec<HeldOut>)> {
        if first.stop != Stop::Stalled || self.shifted.family != Family::Linear {
            return None;
        }
        // With every row on its bound, a decision value then rounds by a sixteenth of the tolerance.
        let length = dual.members.penalties.iter().copied().fold(0.0, f64::hypot);
        let limit = (self.goal.tolerance / (16.0 * f64::EPSILON * length)).sqrt();
        let shifted = &self.shifted.shrunk(&dual.members.rows, limit)?;
        let x = shifted.view();
        let gram = &Gram::new(KernelMatrix::new(&Kernel::linear(), &x).ok()?.simd(self.level));
        let control = dual.control.max_iterations(dual.control.iterations_left(first.iterations));
        let (mut second, held_out) =
            Dual { gram, shifted, control, ..*dual }.solve(self.solver(control), splits).ok()?;

        let fit = &mut second.fit;
        let primal = fit.certificate.primal_objective()?;
        fit.iterations += first.iterations;
        if fit.stop == Stop::Converged && self.goal.is_missed_by(fit.certificate) {
            fit.stop = Stop::Stalled;
        }
        // The objectives of two classifiers by ν are each in their own units.
        let is_comparable = !matches!(dual.formulation, Formulation::NuSvc { .. });
        let is_lower = first.certificate.primal_objective().is_some_and(|first| primal < first);
        (fit.stop == Stop::Converged || is_comparable && is_lower).then_some((second, held_out))
    }
}
