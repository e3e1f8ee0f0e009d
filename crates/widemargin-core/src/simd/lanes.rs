//! SIMD arithmetic written once for every float type and instruction set.
//!
//! This module serves the other widemargin crates and is no part of the public API.
//!
//! Code keeps its target features only while it is inlined into the function that
//! [`vectorized!`](crate::vectorized) dispatches. So everything here is `#[inline(always)]`, its
//! callers must be too, and vector arithmetic stays out of closures.

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Mul, Sub};

use bytemuck::Pod;
pub use pulp::{Simd, WithSimd};

use crate::view::element::Values;
use crate::view::features::Storage;

/// Defines `fn name(level: SimdLevel, ...)` from a body that is generic over `S: Simd`, and perhaps
/// over a float type. [`Simd`] must be in scope.
#[doc(hidden)]
#[macro_export]
macro_rules! vectorized {
    (
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident<$S:ident: Simd>(
            $simd:ident: $_S:ty $(, $argument:ident: $type:ty)* $(,)?
        ) $(-> $output:ty)? $body:block
    ) => {
        $(#[$attribute])*
        #[inline]
        $visibility fn $name(level: $crate::SimdLevel $(, $argument: $type)*) $(-> $output)? {
            $crate::vectorized!(
                fn generic<Unused: Sized, $S: Simd>($simd: $S $(, $argument: $type)*) $(-> $output)? {
                    let _ = std::marker::PhantomData::<Unused>;
                    $body
                }
            );
            generic::<()>(level $(, $argument)*)
        }
    };
    (
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident<$T:ident: $bound:path, $S:ident: Simd>(
            $simd:ident: $_S:ty $(, $argument:ident: $type:ty)* $(,)?
        ) $(-> $output:ty)? $body:block
    ) => {
        $(#[$attribute])*
        #[inline]
        $visibility fn $name<$T: $bound>(level: $crate::SimdLevel $(, $argument: $type)*) $(-> $output)? {
            #[inline(always)]
            fn body<$T: $bound, $S: Simd>($simd: $S $(, $argument: $type)*) $(-> $output)? $body

            struct Call<T, Arguments>(std::marker::PhantomData<T>, Arguments);
            impl<$T: $bound> $crate::lanes::WithSimd for Call<$T, ($($type,)*)> {
                #[allow(unused_parens)]
                type Output = ($($output)?);

                #[inline(always)]
                fn with_simd<$S: $crate::lanes::Simd>(self, simd: $S) -> Self::Output {
                    let ($($argument,)*) = self.1;
                    body::<$T, $S>(simd $(, $argument)*)
                }
            }
            level.dispatch(Call(std::marker::PhantomData::<$T>, ($($argument,)*)))
        }
    };
}

/// `f32` or `f64`, with pulp's operations under one set of names.
pub trait Real:
    Pod
    + Debug
    + Send
    + Sync
    + PartialOrd
    + AddAssign
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
{
    const ZERO: Self;
    /// The largest relative error of one rounding.
    const ROUNDOFF: f64;
    const IS_SINGLE: bool = size_of::<Self>() == 4;
    type Vector<S: Simd>: Pod;

    fn from_f64(value: f64) -> Self;
    fn to_f64(self) -> f64;

    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn vector_add<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn vector_sub<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn vector_mul<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn vector_div<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn vector_min<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn vector_max<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn mul_add<S: Simd>(simd: S, operands: [Self::Vector<S>; 3]) -> Self::Vector<S>;
    fn select_less<S: Simd>(simd: S, operands: [Self::Vector<S>; 4]) -> Self::Vector<S>;
    fn reduce_max<S: Simd>(simd: S, a: Self::Vector<S>) -> Self;
    fn reduce_sum<S: Simd>(simd: S, a: Self::Vector<S>) -> Self;
    /// Moves the lowest bits of the mantissa into the exponent.
    fn shift_into_exponent(self) -> Self;
    /// `1/x` within an eighth, for a positive `x` whose reciprocal is normal too: negating a float's bits
    /// negates its logarithm.
    fn rough_reciprocal(self) -> Self;

    fn erase(values: &[Self]) -> Values<'_>;
    fn erase_vecs(rows: &[Vec<Self>]) -> Storage<'_>;
    fn erase_slices<'a>(rows: &'a [&'a [Self]]) -> Storage<'a>;
}

macro_rules! real {
    (
        $float:ty, $vector:ident, [$values:ident, $vecs:ident, $slices:ident],
        [$splat:ident, $mul_add:ident, $less:ident, $select:ident, $reduce_max:ident, $reduce_sum:ident],
        [$($name:ident = $binary:ident),*]
    ) => {
        impl Real for $float {
            const ZERO: Self = 0.0;
            const ROUNDOFF: f64 = Self::EPSILON as f64 / 2.0;
            type Vector<S: Simd> = S::$vector;

            #[inline(always)]
            fn from_f64(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self.into()
            }
            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
                simd.$splat(value)
            }
            $(
                #[inline(always)]
                fn $name<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
                    simd.$binary(a, b)
                }
            )*
            #[inline(always)]
            fn mul_add<S: Simd>(simd: S, [a, b, c]: [S::$vector; 3]) -> S::$vector {
                simd.$mul_add(a, b, c)
            }
            #[inline(always)]
            fn select_less<S: Simd>(simd: S, [a, b, yes, no]: [S::$vector; 4]) -> S::$vector {
                simd.$select(simd.$less(a, b), yes, no)
            }
            #[inline(always)]
            fn reduce_max<S: Simd>(simd: S, a: S::$vector) -> Self {
                simd.$reduce_max(a)
            }
            #[inline(always)]
            fn reduce_sum<S: Simd>(simd: S, a: S::$vector) -> Self {
                simd.$reduce_sum(a)
            }
            #[inline(always)]
            fn shift_into_exponent(self) -> Self {
                Self::from_bits(self.to_bits() << (Self::MANTISSA_DIGITS - 1))
            }
            #[inline(always)]
            fn rough_reciprocal(self) -> Self {
                Self::from_bits((2 * Self::to_bits(1.0)).wrapping_sub(self.to_bits()))
            }

            fn erase(values: &[Self]) -> Values<'_> {
                Values::$values(values)
            }
            fn erase_vecs(rows: &[Vec<Self>]) -> Storage<'_> {
                Storage::$vecs(rows)
            }
            fn erase_slices<'a>(rows: &'a [&'a [Self]]) -> Storage<'a> {
                Storage::$slices(rows)
            }
        }
    };
}
real!(
    f32,
    f32s,
    [Single, SingleVecs, SingleSlices],
    [splat_f32s, mul_add_e_f32s, less_than_f32s, select_f32s, reduce_max_f32s, reduce_sum_f32s],
    [
        vector_add = add_f32s,
        vector_sub = sub_f32s,
        vector_mul = mul_f32s,
        vector_div = div_f32s,
        vector_min = min_f32s,
        vector_max = max_f32s
    ]
);
real!(
    f64,
    f64s,
    [Double, DoubleVecs, DoubleSlices],
    [splat_f64s, mul_add_e_f64s, less_than_f64s, select_f64s, reduce_max_f64s, reduce_sum_f64s],
    [
        vector_add = add_f64s,
        vector_sub = sub_f64s,
        vector_mul = mul_f64s,
        vector_div = div_f64s,
        vector_min = min_f64s,
        vector_max = max_f64s
    ]
);

/// Reads a value from each cache line. The processor fetches these together, where the scattered reads of later
/// work would wait for one line after another.
#[inline(always)]
pub fn warm<T: Copy>(values: &[T]) {
    values.iter().step_by(64 / size_of::<T>()).for_each(|&value| _ = std::hint::black_box(value));
}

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

    /// `value` in every lane of a vector of this one's type.
    #[inline(always)]
    pub fn constant(self, value: f64) -> Self {
        Self::splat(self.simd, T::from_f64(value))
    }

    /// The first [`LEN`](Self::LEN) of `values`.
    #[inline(always)]
    pub fn load(simd: S, values: &[T]) -> Self {
        let bytes = bytemuck::cast_slice(&values[..Self::LEN]);
        Self { simd, registers: bytemuck::pod_read_unaligned(bytes) }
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

    /// The sum of the lanes.
    #[inline(always)]
    pub fn sum(self) -> T {
        let mut sum = self.registers[0];
        for k in 1..N {
            sum = T::vector_add(self.simd, sum, self.registers[k]);
        }
        T::reduce_sum(self.simd, sum)
    }

    /// Moves the lowest bits of each mantissa into the exponent.
    #[inline(always)]
    pub fn shift_into_exponent(mut self) -> Self {
        // pulp has no 64-bit shift; the compiler turns this loop into one shift a register.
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
    ($visibility:vis fn $name:ident = $operation:ident) => {
        #[inline(always)]
        $visibility fn $name(mut self, other: Self) -> Self {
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

impl<T: Real, S: Simd, const N: usize> Lanes<T, S, N> {
    lanewise!(pub fn min = vector_min);
    lanewise!(pub fn max = vector_max);
}
