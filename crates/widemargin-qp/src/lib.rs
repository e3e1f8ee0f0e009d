#![doc = include_str!("../README.md")]

mod block;
mod columns;
mod error;
mod linalg;
mod outer;
mod problem;
mod settings;
mod verify;

pub use columns::workspace::Workspace;
pub use error::Error;
pub use problem::audit::Audit;
pub use problem::definition::Problem;
pub use problem::matrix::{Dense, Matrix, RoughMatrix, Rows};
pub use settings::{Solution, Solver, Work};
pub use widemargin_core::{Control, Observer, Progress, SimdLevel, Stop};
