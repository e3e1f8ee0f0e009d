//! What one run keeps for the next on the same matrix.

use std::fmt;

use crate::Matrix;
use crate::block::Block;
use crate::columns::ColumnSource;

/// The values of a small or [costly](Matrix::is_costly) matrix that one run has computed, kept for the next.
/// See [`Solver::solve_in`](crate::Solver::solve_in).
pub struct Workspace<'a> {
    pub(crate) matrix: &'a dyn Matrix,
    /// At most one of the two is kept, so that they share a budget.
    pub(crate) rough: Option<ColumnSource<'a, f32>>,
    pub(crate) exact: Option<ColumnSource<'a, f64>>,
    /// All of a small matrix.
    pub(crate) whole: Option<Block<'a, f64>>,
}

impl<'a> Workspace<'a> {
    /// An empty workspace for problems on `matrix`.
    pub fn new(matrix: &'a dyn Matrix) -> Self {
        Self { matrix, rough: None, exact: None, whole: None }
    }
}

impl fmt::Debug for Workspace<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Workspace({} variables)", self.matrix.size())
    }
}
