#![doc = include_str!("../README.md")]

mod certificate;
mod columns;
mod coordinate;
mod design;
mod error;
mod finish;
mod hessian;
mod loss;
mod monitor;
mod newton;
mod prepared;
mod problem;
mod schedule;
mod solution;
mod solver;
mod stream;
mod subgradient;

pub use error::Error;
pub use prepared::Prepared;
pub use problem::Problem;
pub use solution::Solution;
pub use solver::{Method, Solver};
pub use stream::Stream;
pub use widemargin_core::{
    AsFeatures, Control, DataError, Element, Features, Loss, Observer, Progress, Row, SimdLevel,
    SparseIndex, Stop,
};
