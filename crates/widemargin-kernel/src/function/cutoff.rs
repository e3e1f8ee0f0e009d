//! The size below which a value that decays with a distance is computed as exactly zero.
//!
//! Arithmetic on subnormal numbers is very slow on some processors, and Rust cannot turn them off. So
//! values are cut, where the caller allows, long before they or their products could underflow. That also makes
//! whole tiles zero, which then [need not be computed](crate::compute::near).

use widemargin_core::lanes::Real;

/// The usual `f32` cutoff, near `e⁻²⁵`, is far below the rounding of a value near 1.
const F32_DEPTH: u32 = 36;
/// A caller who names no negligible size gets every value that is a normal number.
const MAX_F32_DEPTH: u32 = 125;
const MAX_F64_DEPTH: u32 = 1021;

/// A value is cut if its base-2 exponent rounds to `−depth` or below.
#[derive(Clone, Copy, Debug)]
pub struct Cutoff {
    f32_depth: u32,
    f64_depth: u32,
}

impl Cutoff {
    pub(crate) const DEEPEST: Self = Self { f32_depth: MAX_F32_DEPTH, f64_depth: MAX_F64_DEPTH };

    /// Cuts no value in `f64` that is above `negligible`, unless that is nearly subnormal itself.
    pub(crate) fn below(negligible: f64) -> Self {
        let depth = (1.0 - negligible.log2()).ceil() as u32;
        Self { f32_depth: F32_DEPTH, f64_depth: depth.clamp(F32_DEPTH, MAX_F64_DEPTH) }
    }

    #[inline(always)]
    pub(crate) fn depth<T: Real>(self) -> u32 {
        if T::IS_SINGLE { self.f32_depth } else { self.f64_depth }
    }

    /// `2^(1 − depth)`. No value that is cut is as large as this.
    pub(crate) fn error<T: Real>(self) -> f64 {
        f64::from_bits(u64::from(1024 - self.depth::<T>()) << 52)
    }

    /// The natural logarithm of a value at which all are cut in `f64`.
    pub fn least_exponent(self) -> f64 {
        -f64::from(self.f64_depth) * std::f64::consts::LN_2
    }

    /// Samples with at least this `‖x − z‖²` have an RBF value that is cut. Cutting begins half a unit
    /// of the exponent earlier, which is far more than the exponent's rounding.
    pub(crate) fn squared_reach<T: Real>(self, gamma: f64) -> f64 {
        f64::from(self.depth::<T>()) * std::f64::consts::LN_2 / gamma
    }
}
