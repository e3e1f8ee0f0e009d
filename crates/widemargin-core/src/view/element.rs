//! The number types that a view can borrow, and slices of them with the type erased.
//!
//! Erasing the types keeps `Features` and `Row`, and all code that reads them, from being generic.

use std::ops::Range;

use crate::simd::lanes::Real;

/// A float type that views can borrow and kernels can compute in: `f32` or `f64`.
///
/// The trait is sealed, and the items of its supertraits are not public API.
pub trait Element: Real + EraseFloats {}

pub trait EraseFloats: Sized {
    fn erase(values: &[Self]) -> FloatSlice<'_>;
    fn erase_vecs(rows: &[Vec<Self>]) -> NestedRows<'_>;
    fn erase_slices<'a>(rows: &'a [&'a [Self]]) -> NestedRows<'a>;
}

macro_rules! element {
    ($float:ty, $slice:ident, $vecs:ident, $slices:ident) => {
        impl Element for $float {}
        impl EraseFloats for $float {
            fn erase(values: &[Self]) -> FloatSlice<'_> {
                FloatSlice::$slice(values)
            }
            fn erase_vecs(rows: &[Vec<Self>]) -> NestedRows<'_> {
                NestedRows::$vecs(rows)
            }
            fn erase_slices<'a>(rows: &'a [&'a [Self]]) -> NestedRows<'a> {
                NestedRows::$slices(rows)
            }
        }
    };
}
element!(f32, F32, F32Vecs, F32Slices);
element!(f64, F64, F64Vecs, F64Slices);

/// An integer type that can index a CSR matrix: `u32`, `i32`, `u64`, `i64` or `usize`. It is sealed.
pub trait SparseIndex: Erase {}

pub trait Erase: Sized {
    fn erase(indices: &[Self]) -> IndexSlice<'_>;
}

// A negative index is reinterpreted as an unsigned one of at least `MAX_COLUMNS`, and so is refused.
macro_rules! sparse_index {
    ($($integer:ty),*) => {$(
        impl SparseIndex for $integer {}
        impl Erase for $integer {
            fn erase(indices: &[Self]) -> IndexSlice<'_> {
                match size_of::<Self>() {
                    4 => IndexSlice::U32(bytemuck::cast_slice(indices)),
                    _ => IndexSlice::U64(bytemuck::cast_slice(indices)),
                }
            }
        }
    )*};
}
sparse_index!(u32, i32, u64, i64, usize);

#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub enum FloatSlice<'a> {
    F32(&'a [f32]),
    F64(&'a [f64]),
}

#[derive(Clone, Copy)]
pub enum IndexSlice<'a> {
    U32(&'a [u32]),
    U64(&'a [u64]),
}

/// Dense rows that each have their own allocation.
#[derive(Clone, Copy)]
pub enum NestedRows<'a> {
    F32Vecs(&'a [Vec<f32>]),
    F64Vecs(&'a [Vec<f64>]),
    F32Slices(&'a [&'a [f32]]),
    F64Slices(&'a [&'a [f64]]),
}

impl FloatSlice<'_> {
    #[inline]
    pub(crate) fn len(self) -> usize {
        match self {
            Self::F32(values) => values.len(),
            Self::F64(values) => values.len(),
        }
    }

    #[inline]
    pub(crate) fn at(self, position: usize) -> f64 {
        match self {
            Self::F32(values) => values[position].into(),
            Self::F64(values) => values[position],
        }
    }

    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::F32(values) => Self::F32(&values[range]),
            Self::F64(values) => Self::F64(&values[range]),
        }
    }

    /// Visits each value with its column. The float type is matched once, outside the loop.
    #[inline]
    pub(crate) fn zip_each(
        self,
        columns: impl Iterator<Item = usize>,
        mut visit: impl FnMut(usize, f64),
    ) {
        match self {
            Self::F32(values) => columns.zip(values).for_each(|(j, &x)| visit(j, x.into())),
            Self::F64(values) => columns.zip(values).for_each(|(j, &x)| visit(j, x)),
        }
    }
}

impl IndexSlice<'_> {
    #[inline]
    pub(crate) fn at(self, position: usize) -> usize {
        match self {
            Self::U32(indices) => indices[position] as usize,
            Self::U64(indices) => usize::try_from(indices[position]).unwrap_or(usize::MAX),
        }
    }

    #[inline]
    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::U32(indices) => Self::U32(&indices[range]),
            Self::U64(indices) => Self::U64(&indices[range]),
        }
    }

    pub(crate) fn position(self, column: usize) -> Option<usize> {
        match self {
            Self::U32(indices) => indices.binary_search(&column.try_into().ok()?).ok(),
            Self::U64(indices) => indices.binary_search(&(column as u64)).ok(),
        }
    }

    /// Whether the indices increase strictly and stay below `width`.
    pub(crate) fn are_valid(self, width: usize) -> bool {
        fn valid<I: Copy + Ord + Into<u64>>(indices: &[I], width: usize) -> bool {
            indices.is_sorted_by(|a, b| a < b)
                && indices.last().is_none_or(|&j| j.into() < width as u64)
        }
        match self {
            Self::U32(indices) => valid(indices, width),
            Self::U64(indices) => valid(indices, width),
        }
    }
}
