//! The two routes that work on a kernel matrix.

use widemargin_core::{Control, Features};
use widemargin_kernel::{Family, Kernel, KernelMatrix};

use crate::Error;
use crate::copies::Fingerprints;
use crate::dual::Dual;
use crate::folds::{HeldOut, Split};
use crate::formulation::Formulation;
use crate::gram::Gram;
use crate::hulls::Hulls;
use crate::machine::{Goal, Solved};
use crate::members::Members;
use crate::plan::{Plan, Route};
use crate::settings::Settings;
use crate::shift::Shifted;

/// What all the machines on one kernel matrix share.
pub(crate) struct Smo<'a> {
    pub(crate) gram: Gram<'a>,
    shifted: &'a Shifted<'a>,
    fingerprints: Option<Fingerprints<'a>>,
    solver: widemargin_qp::Solver<'static>,
    goal: Goal,
    is_convex: bool,
}

impl<'a> Smo<'a> {
    /// `x` is the view of `shifted`.
    pub(crate) fn new(
        plan: &Plan<'_>,
        kernel: &Kernel,
        shifted: &'a Shifted<'a>,
        x: &'a Features<'a>,
    ) -> Result<Self, Error> {
        let Settings { level, shrinking, .. } = *plan.settings;
        let (goal, is_convex) = (plan.goal(), kernel.is_positive_semidefinite());
        let solver = widemargin_qp::Solver::new()
            .simd(level)
            .shrinking(shrinking)
            .gap(is_convex.then_some(goal.gap));
        let gram = Gram::new(KernelMatrix::new(kernel, x)?.simd(level));
        Ok(Self { gram, shifted, fingerprints: None, solver, goal, is_convex })
    }

    /// Makes [`solve`](Self::solve) merge [copies](crate::copies), if the kernel is a formula of the rows' values.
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

    pub(crate) fn solve(
        &self,
        route: Route,
        members: &Members,
        splits: &[Split],
        memory: usize,
        control: Control<'_>,
    ) -> Result<(Solved, Vec<HeldOut>), Error> {
        let Self { ref gram, shifted, goal, .. } = *self;
        let solver = self.solver(control);
        match route {
            Route::Dual(formulation) => {
                let merged = self.fingerprints.as_ref().and_then(|rows| rows.merge(members));
                // A capped bound would leave some copies out of the gap.
                let merged = merged.filter(|merged| {
                    let Members { y, penalties, .. } = &merged.distinct;
                    !formulation.on(y, penalties).is_capped()
                });
                let distinct = merged.as_ref().map_or(members, |merged| &merged.distinct);
                let dual = self.dual(formulation, distinct, memory, control);
                Dual { merged: merged.as_ref(), ..dual }.solve(solver, splits)
            }
            Route::Hulls { smallest } => Hulls { gram, shifted, members, goal, smallest }.solve(
                solver.memory(memory),
                control,
                splits,
            ),
            Route::Primal(_) => unreachable!("that route needs no kernel matrix"),
        }
    }
}
