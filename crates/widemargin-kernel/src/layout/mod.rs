//! How the samples are prepared and laid out for computing.

pub(crate) mod choose;
pub(crate) mod sparse;
