//! Vectors of several SIMD registers. They serve the other widemargin crates and are not public API.
//!
//! Code keeps its target features only while it is inlined into the function that
//! [`vectorized!`](crate::vectorized) dispatches. So everything here is `#[inline(always)]`, its
//! callers must be too, and vector arithmetic stays out of closures.

pub use pulp::{Simd, WithSimd};

pub use super::real::Real;

/// `N` registers that act as one long vector. Independent registers hide each other's latency.
#[derive(Clone, Copy)]
pub struct Lanes<T: Real, S: Simd, const N: usize> {
    simd: S,
    registers: [T::Vector<S>; N],
}

impl<T: Real, S: Simd, const N: usize> Lanes<T, S, N> {
    /// The number of values.
    pub const LEN: usize = N * size_of::<T::Vector<S>>() / size_of::<T>();

    #[inline(always)]
    pub fn splat(simd: S, value: T) -> Self {
        Self { simd, registers: [T::splat(simd, value); N] }
    }

    /// A vector of the same type as this one, with `value` in every lane.
    #[inline(always)]
    pub fn constant(self, value: f64) -> Self {
        Self::splat(self.simd, T::from_f64(value))
    }

    /// Loads the first [`LEN`](Self::LEN) of `values`.
    #[inline(always)]
    pub fn load(simd: S, values: &[T]) -> Self {
        let bytes = bytemuck::cast_slice(&values[..Self::LEN]);
        Self { simd, registers: bytemuck::pod_read_unaligned(bytes) }
    }

    /// Loads values of another type. The compiler turns this loop into one conversion per register.
    #[inline(always)]
    pub fn widen(simd: S, values: &[impl Real]) -> Self {
        let mut lanes = Self::splat(simd, T::ZERO);
        for (lane, value) in
            bytemuck::cast_slice_mut(&mut lanes.registers).iter_mut().zip(&values[..Self::LEN])
        {
            *lane = T::from_f64(value.to_f64());
        }
        lanes
    }

    #[inline(always)]
    pub fn store(self, values: &mut [T]) {
        values[..Self::LEN].copy_from_slice(self.as_slice());
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[T] {
        bytemuck::cast_slice(&self.registers)
    }

    /// `self · factor + term`, fused where the processor can.
    #[inline(always)]
    pub fn mul_add(mut self, factor: Self, term: Self) -> Self {
        for k in 0..N {
            let operands = [self.registers[k], factor.registers[k], term.registers[k]];
            self.registers[k] = T::mul_add(self.simd, operands);
        }
        self
    }

    #[inline(always)]
    pub fn abs(mut self) -> Self {
        for k in 0..N {
            self.registers[k] = T::vector_abs(self.simd, self.registers[k]);
        }
        self
    }

    /// `yes` where `self < other`, and `no` elsewhere.
    #[inline(always)]
    pub fn if_less(mut self, other: Self, yes: Self, no: Self) -> Self {
        for k in 0..N {
            let operands =
                [self.registers[k], other.registers[k], yes.registers[k], no.registers[k]];
            self.registers[k] = T::select_less(self.simd, operands);
        }
        self
    }

    /// The greatest lane.
    #[inline(always)]
    pub fn greatest(self) -> T {
        let mut greatest = self.registers[0];
        for k in 1..N {
            greatest = T::vector_max(self.simd, greatest, self.registers[k]);
        }
        T::reduce_max(self.simd, greatest)
    }

    /// The sum of the registers.
    #[inline(always)]
    pub fn fold(self) -> Lanes<T, S, 1> {
        let mut sum = self.registers[0];
        for k in 1..N {
            sum = T::vector_add(self.simd, sum, self.registers[k]);
        }
        Lanes { simd: self.simd, registers: [sum] }
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub fn sum(self) -> T {
        T::reduce_sum(self.simd, self.fold().registers[0])
    }

    /// [`Real::shift_into_exponent`] of each lane.
    #[inline(always)]
    pub fn shift_into_exponent(mut self) -> Self {
        // pulp has no 64-bit shift; the compiler turns this loop into one shift per register.
        for value in bytemuck::cast_slice_mut::<_, T>(&mut self.registers) {
            *value = value.shift_into_exponent();
        }
        self
    }

    /// [`Real::rough_reciprocal`] of each lane, which takes a twentieth of a division's time.
    #[inline(always)]
    pub fn rough_reciprocal(mut self) -> Self {
        for value in bytemuck::cast_slice_mut::<_, T>(&mut self.registers) {
            *value = value.rough_reciprocal();
        }
        self
    }
}

macro_rules! lanewise {
    (fn $name:ident = $operation:ident) => {
        #[inline(always)]
        fn $name(mut self, other: Self) -> Self {
            for k in 0..N {
                self.registers[k] = T::$operation(self.simd, self.registers[k], other.registers[k]);
            }
            self
        }
    };
    (impl $operator:ident, $name:ident = $operation:ident) => {
        impl<T: Real, S: Simd, const N: usize> std::ops::$operator for Lanes<T, S, N> {
            type Output = Self;
            lanewise!(fn $name = $operation);
        }
    };
}
lanewise!(impl Add, add = vector_add);
lanewise!(impl Sub, sub = vector_sub);
lanewise!(impl Mul, mul = vector_mul);
lanewise!(impl Div, div = vector_div);

const IS_ARM: bool = cfg!(target_arch = "aarch64");

/// Callers rely on both giving `other` where `self` is NaN, as x86 and scalar code do. NEON's own
/// instructions would give NaN, so there they compare and select.
impl<T: Real, S: Simd, const N: usize> Lanes<T, S, N> {
    lanewise!(fn native_min = vector_min);
    lanewise!(fn native_max = vector_max);

    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        if IS_ARM { self.if_less(other, self, other) } else { self.native_min(other) }
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        if IS_ARM { other.if_less(self, self, other) } else { self.native_max(other) }
    }
}
