//! Computes a block in three stages that stay in cache: the statistic, the kernel's
//! function of it, and a weighted sum. A value must not depend on the block that it is computed in,
//! because the solver's error bound relies on getting the same value every time.

pub(crate) mod apply_formula;
pub(crate) mod dense;
pub(crate) mod engine;
mod fused_rbf;
pub(crate) mod near;
pub(crate) mod one_row;
mod probe;
mod sparse;
pub(crate) mod weighted_sum;
