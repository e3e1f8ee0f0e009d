//! One set of names for pulp's `f32` and `f64` operations, so that SIMD code can be generic.

use std::fmt::Debug;
use std::ops::{Add, AddAssign, Mul, Sub};

use bytemuck::Pod;
use pulp::Simd;

/// `f32` or `f64`.
pub trait Real:
    Pod
    + Debug
    + Default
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
    fn vector_abs<S: Simd>(simd: S, a: Self::Vector<S>) -> Self::Vector<S>;
    fn mul_add<S: Simd>(simd: S, operands: [Self::Vector<S>; 3]) -> Self::Vector<S>;
    fn select_less<S: Simd>(simd: S, operands: [Self::Vector<S>; 4]) -> Self::Vector<S>;
    fn reduce_max<S: Simd>(simd: S, a: Self::Vector<S>) -> Self;
    fn reduce_sum<S: Simd>(simd: S, a: Self::Vector<S>) -> Self;
    /// Moves the lowest bits of the mantissa into the exponent.
    fn shift_into_exponent(self) -> Self;
    /// `1/x` with a relative error of at most 1/8, if `x` is positive and `1/x` is a normal float.
    /// A float's bits approximate its logarithm, so negating them approximates the reciprocal.
    fn rough_reciprocal(self) -> Self;
}

macro_rules! real {
    (
        $float:ty, $vector:ident,
        [$splat:ident, $abs:ident, $mul_add:ident, $less:ident, $select:ident, $reduce_max:ident, $reduce_sum:ident],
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
            fn vector_abs<S: Simd>(simd: S, a: S::$vector) -> S::$vector {
                simd.$abs(a)
            }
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
        }
    };
}
real!(
    f32,
    f32s,
    [
        splat_f32s,
        abs_f32s,
        mul_add_e_f32s,
        less_than_f32s,
        select_f32s,
        reduce_max_f32s,
        reduce_sum_f32s
    ],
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
    [
        splat_f64s,
        abs_f64s,
        mul_add_e_f64s,
        less_than_f64s,
        select_f64s,
        reduce_max_f64s,
        reduce_sum_f64s
    ],
    [
        vector_add = add_f64s,
        vector_sub = sub_f64s,
        vector_mul = mul_f64s,
        vector_div = div_f64s,
        vector_min = min_f64s,
        vector_max = max_f64s
    ]
);
