#![doc = include_str!("../README.md")]

pub mod kernels;
mod measures;
mod qp;
pub mod strategies;
mod svm;

pub use measures::{Failure, Limits, Measures};
pub use qp::Qp;
pub use svm::Svm;
