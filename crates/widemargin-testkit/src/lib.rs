#![doc = include_str!("../README.md")]

mod hulls;
pub mod kernels;
mod linear;
mod measures;
mod qp;
pub mod strategies;
mod svm;

pub use hulls::hull_distance;
pub use linear::Linear;
pub use measures::{Failure, Limits, Measures};
pub use qp::Qp;
pub use svm::Svm;
