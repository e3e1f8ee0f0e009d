//! SIMD arithmetic, written once for every float type and instruction set.

#[doc(hidden)]
pub mod lanes;
pub(crate) mod level;
pub(crate) mod prefetch;
#[doc(hidden)]
mod real;
