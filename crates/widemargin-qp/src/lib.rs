#![doc = include_str!("../README.md")]

mod admm;
mod block;
mod columns;
mod error;
mod linalg;
mod outer;
mod problem;
mod settings;
mod solution;
mod tuning;
mod verify;

pub use columns::Workspace;
pub use error::Error;
pub use problem::{Audit, Dense, Matrix, Problem, RoughMatrix, Rows};
pub use settings::Solver;
pub use solution::{Solution, Work};
pub use widemargin_core::{Control, Observer, Progress, SimdLevel, Stop};
