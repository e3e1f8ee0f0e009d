#![doc = include_str!("../README.md")]

mod active;
mod aim;
mod audit;
mod block;
mod cache;
mod columns;
mod error;
mod iterate;
mod matrix;
mod passes;
mod problem;
mod run;
mod select;
mod solver;
mod symmetric;
mod verify;
mod watchdog;
mod workspace;

pub use audit::Audit;
pub use error::Error;
pub use matrix::{Dense, Matrix, RoughMatrix, Rows};
pub use problem::Problem;
pub use solver::{Solution, Solver, Work};
pub use widemargin_core::{Control, Observer, Progress, SimdLevel, Stop};
pub use workspace::Workspace;
