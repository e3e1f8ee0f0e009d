//! Linear algebra that knows nothing of the problem.

mod anderson;
mod cholesky;
mod large_factor;
mod tiled_cholesky;
mod triangular;
mod vector;

pub(crate) use anderson::{Anderson, Evaluation};
pub(crate) use cholesky::Cholesky;
pub(crate) use large_factor::{Fill, LargeFactor};
pub(crate) use vector::{SparseVector, add_columns, dot, l1_norm, l2_norm, max_norm};
