//! Linear algebra that knows nothing of the problem.

mod cholesky;
mod vector;

pub(crate) use cholesky::Cholesky;
pub(crate) use vector::{SparseVector, add_columns, dot, l1_norm, l2_norm, max_norm};
