//! The arithmetic that kernels are written in.

use std::ops::{Add, Div, Mul, Sub};

use super::cutoff::Cutoff;

/// A plain number, a SIMD vector, or a tensor of an exported graph. A kernel's function is written
/// once for all of them.
#[doc(hidden)]
pub trait Number:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// A constant of the same kind as `self`.
    fn constant(self, value: f64) -> Self;
    /// The least positive normal number of this precision.
    fn tiny(self) -> Self;
    fn abs(self) -> Self;
    /// `yes` where `self < other`, and `no` elsewhere.
    fn if_less(self, other: Self, yes: Self, no: Self) -> Self;
    /// For a degree of at least 1.
    fn power(self, degree: u32) -> Self;
    fn tanh(self) -> Self;
    /// `exp(−rate · self)`, for a product that is not negative. Values below the cutoff may be zero.
    fn decay(self, rate: f64, cutoff: Cutoff) -> Self;

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        self * factor + term
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.if_less(other, other, self)
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.if_less(other, self, other)
    }
}

impl Number for f64 {
    #[inline(always)]
    fn constant(self, value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn tiny(self) -> Self {
        Self::MIN_POSITIVE
    }

    #[inline(always)]
    fn abs(self) -> Self {
        self.abs()
    }

    #[inline(always)]
    fn if_less(self, other: Self, yes: Self, no: Self) -> Self {
        if self < other { yes } else { no }
    }

    fn power(self, degree: u32) -> Self {
        self.powi(degree as i32)
    }

    fn tanh(self) -> Self {
        self.tanh()
    }

    fn decay(self, rate: f64, _: Cutoff) -> Self {
        (-rate * self).exp()
    }
}
