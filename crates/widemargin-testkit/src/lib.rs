#![doc = include_str!("../README.md")]

mod hulls;
pub mod kernels;
mod linear;
mod linear_svr;
mod measures;
mod one_class;
mod qp;
pub mod strategies;
mod svm;
mod svr;

pub use hulls::hull_distance;
pub use linear::Linear;
pub use linear_svr::LinearSvr;
pub use measures::{Failure, Limits, Measures};
pub use one_class::OneClass;
pub use qp::Qp;
pub use svm::Svm;
pub use svr::Svr;
