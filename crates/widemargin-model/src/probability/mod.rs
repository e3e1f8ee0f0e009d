//! From decision values to probabilities.

#[doc(hidden)]
pub(crate) mod calibration;
pub(crate) mod pairwise;
#[doc(hidden)]
pub(crate) mod platt;
