#![doc = include_str!("../README.md")]

mod gram;
mod in_memory;
mod submatrix;
mod svr_pairs;
mod tuning;

pub use gram::Gram;
pub use submatrix::Submatrix;
