//! How far a value in `f32` may err, and how much the samples may therefore be rounded.

pub(crate) mod f32_error;
pub(crate) mod quantise;
