//! SIMD arithmetic, and the choice of instruction set.

#[doc(hidden)]
pub mod lanes;
pub(crate) mod level;
