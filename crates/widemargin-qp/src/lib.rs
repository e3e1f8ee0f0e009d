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
mod workspace;

pub use error::Error;
pub use problem::{Audit, Dense, Matrix, Problem, RoughMatrix, Rows};
pub use settings::Solver;
pub use solution::{Solution, Work};
pub use widemargin_core::{Control, Observer, Progress, SimdLevel, Stop};
pub use workspace::Workspace;
