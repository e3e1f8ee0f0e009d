//! The quadratic program, a point in it, and how near that point is to the optimum.

mod audit;
mod definition;
mod iterate;
mod matrix;
mod survey;

pub use audit::Audit;
pub use definition::Problem;
pub(crate) use iterate::{Directions, Extremes, Iterate};
pub use matrix::{Dense, Matrix, RoughMatrix, Rows};
pub(crate) use survey::Survey;
