//! From decision values to probabilities.

#[doc(hidden)]
mod calibration;
mod pairwise;
#[doc(hidden)]
mod platt;

pub(crate) use calibration::inlier_probability;
pub use calibration::{Calibration, DensityMarks};
pub(crate) use pairwise::couple;
pub use platt::Sigmoid;
