//! From decision values to probabilities.

#[doc(hidden)]
mod calibration;
mod pairwise;

pub(crate) use calibration::inlier_probability;
pub use calibration::{Calibration, DensityMarks, Sigmoid};
pub(crate) use pairwise::couple;
