//! One soft-margin machine to train, with all that solving it and certifying it need.

use widemargin_core::Control;
use widemargin_qp::{Solution, Solver};

use super::duplicate_rows::MergedRows;
use super::formulation::DualProblem;
use super::{ConditionedRows, Formulation, Submatrix};
use crate::Error;
use crate::problem::{Subproblem, Tolerances};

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
