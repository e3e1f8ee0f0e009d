//! One machine's dual problem, with all that solving it and certifying it need.

use widemargin_core::Control;
use widemargin_qp::Solution;

use crate::Error;
use crate::dual::conditioning::Shifted;
use crate::dual::duplicate_rows::Merged;
use crate::dual::formulation::{Formulation, Program};
use crate::dual::gram::matrix::Gram;
use crate::problem::solved::Goal;
use crate::problem::subproblem::Members;

pub(crate) struct Dual<'a> {
    pub(crate) gram: &'a Gram<'a>,
    pub(crate) shifted: &'a Shifted<'a>,
    /// If copies are `merged`, the distinct members. Splits and terms are still those of all.
    pub(crate) members: &'a Members,
    pub(crate) merged: Option<&'a Merged<'a>>,
    pub(crate) formulation: Formulation,
    pub(crate) goal: Goal,
    pub(crate) memory: usize,
    pub(crate) is_convex: bool,
    pub(crate) control: Control<'a>,
}

impl Dual<'_> {
    pub(crate) fn program(&self) -> Program<'_> {
        self.formulation.on(&self.members.y, &self.members.penalties)
    }

    /// Each member's `u`.
    pub(crate) fn pulls(&self, solution: &Solution) -> impl Iterator<Item = f64> {
        solution.x().chunks(self.formulation.variables_per_row()).map(|pulls| pulls.iter().sum())
    }
}

/// The settings are checked, the sums feasible and the box finite: only the numbers and the memory can fail.
pub(crate) fn optimiser_error(error: widemargin_qp::Error) -> Error {
    match error {
        widemargin_qp::Error::OutOfMemory => Error::OutOfMemory,
        _ => Error::NotFinite,
    }
}
