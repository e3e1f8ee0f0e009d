//! Sets up SMO on a training set's kernel matrix, and on each of its machines.

use widemargin_core::{Control, Features};
use widemargin_gram::{Gram, Submatrix};
use widemargin_kernel::Kernel;
use widemargin_qp::{Solution, Solver};

use super::duplicate_rows::{MergedRows, fingerprints};
use super::formulation::DualProblem;
use super::{ConditionedRows, Formulation};
use crate::Error;
use crate::problem::{Request, Settings, Subproblem, Tolerances};

/// What all the machines on one kernel matrix share.
pub(crate) struct Smo<'a> {
    pub(crate) gram: Gram<'a>,
    pub(super) conditioned: &'a ConditionedRows<'a>,
    pub(super) fingerprints: Option<Vec<u64>>,
    pub(super) solver: Solver<'static>,
    pub(super) tolerances: Tolerances,
    is_convex: bool,
}

impl<'a> Smo<'a> {
    /// `x` must be the view of `conditioned`, and `most_rows` is the size of the largest machine.
    pub(crate) fn new(
        tolerances: Tolerances,
        kernel: &Kernel,
        conditioned: &'a ConditionedRows<'a>,
        x: &'a Features<'a>,
        most_rows: usize,
    ) -> Result<Self, Error> {
        let Settings { level, shrinking, .. } = *conditioned.settings;
        let is_convex = kernel.is_positive_semidefinite();
        let gap = is_convex.then_some(tolerances.gap);
        let solver = Solver::new().simd(level).shrinking(shrinking).gap(gap);
        let gram = Gram::for_machines(kernel, *x, most_rows, level)?;
        Ok(Self { gram, conditioned, fingerprints: None, solver, tolerances, is_convex })
    }

    /// Makes [`soft_margin`](Self::soft_margin) merge [duplicate rows](super::duplicate_rows), if
    /// the kernel is known to depend only on the rows' values.
    pub(crate) fn merging_duplicates(self) -> Self {
        let is_formula = self.conditioned.family.statistic().is_some();
        let fingerprints = is_formula.then(|| fingerprints(self.conditioned.view())).flatten();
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
}

/// One soft-margin machine to train, with all that solving it and certifying it need.
pub(crate) struct Instance<'a> {
    pub(super) formulation: Formulation,
    /// If duplicates are `merged`, this has only the distinct rows. The folds, and the terms of the
    /// result, still refer to all rows.
    pub(super) subproblem: &'a Subproblem,
    pub(super) merged: Option<&'a MergedRows<'a>>,
    pub(super) conditioned: &'a ConditionedRows<'a>,
    /// The kernel matrix of the subproblem's variables.
    pub(super) matrix: &'a Submatrix<'a>,
    pub(super) is_convex: bool,
    pub(super) tolerances: Tolerances,
    pub(crate) solver: Solver<'a>,
    pub(super) control: Control<'a>,
}

impl Instance<'_> {
    pub(super) fn problem(&self) -> DualProblem<'_> {
        self.formulation.on(&self.subproblem.y, &self.subproblem.penalties)
    }

    /// Each row's coefficient `u`, which in a regression is the sum of its two variables.
    pub(super) fn coefficients(&self, solution: &Solution) -> impl Iterator<Item = f64> {
        solution.x().chunks(self.formulation.variables_per_row()).map(|row| row.iter().sum())
    }

    /// How far each row's `Ku` may be off through rounding in `f64`.
    pub(super) fn rounding_errors(&self, solution: &Solution) -> Vec<f64> {
        let variables = (0..solution.x().len()).step_by(self.formulation.variables_per_row());
        variables.map(self.matrix.product_error(solution.x(), self.conditioned.degree)).collect()
    }

    /// The same instance for a second attempt, with what the first has left of the iteration limit.
    pub(super) fn after_iterations(&self, spent: u64) -> Self {
        let control = self.control.max_iterations(self.control.iterations_left(spent));
        Self { control, solver: self.solver.control(control), ..*self }
    }
}

/// The problems are valid and feasible, so the optimiser can only overflow or run out of memory.
pub(super) fn optimiser_error(error: widemargin_qp::Error) -> Error {
    match error {
        widemargin_qp::Error::OutOfMemory => Error::OutOfMemory,
        _ => Error::NotFinite,
    }
}
