//! The training data as the methods read it: which columns are kept, how the rows are stored, and products.

mod columns;
mod design;
mod rows;
mod vector;

pub(crate) use columns::{Columns, DataSummary, TargetScale, require_rows};
pub(crate) use design::Design;
pub(crate) use vector::{add_scaled, dense_add, dense_dot, dot, scale, squared_norm_of_w};
