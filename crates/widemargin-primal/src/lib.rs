#![doc = include_str!("../README.md")]

mod certificate;
mod data;
mod error;
mod loss;
mod methods;
mod prepared;
mod problem;
mod solution;
mod solver;
mod stream;
mod tuning;

pub use error::Error;
pub use methods::Method;
pub use prepared::Prepared;
pub use problem::Problem;
pub use solution::Solution;
pub use solver::Solver;
pub use stream::Stream;
pub use widemargin_core::{
    AsFeatures, Control, DataError, Element, Features, Loss, Observer, Penalty, Progress, Row,
    SimdLevel, SparseIndex, Stop,
};
