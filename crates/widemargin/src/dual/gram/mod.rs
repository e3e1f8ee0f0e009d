//! A kernel matrix in the form that the QP optimiser takes.

mod in_memory;
pub(crate) mod matrix;
mod svr_pairs;
