//! From decision values to probabilities.

#[doc(hidden)]
mod calibration;
mod pairwise;

pub use calibration::{Calibration, DensityMarks, Sigmoid};
pub(crate) use calibration::{MIN_PROBABILITY, inlier_probability};
pub(crate) use pairwise::couple;
