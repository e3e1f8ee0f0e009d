//! Computes blocks of kernel values.

pub(crate) mod apply_formula;
pub(crate) mod dense;
pub(crate) mod engine;
pub(crate) mod fused_rbf;
pub(crate) mod weighted_sum;
