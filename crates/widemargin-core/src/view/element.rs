//! The number types that a view can borrow, and slices of them with the type erased.

use std::ops::Range;

/// A float type that views can borrow and kernels can compute in: `f32` or `f64`.
///
/// It is sealed, and what its supertrait offers is no part of the API.
pub trait Element: crate::lanes::Real {}

impl Element for f32 {}
impl Element for f64 {}

/// An integer type that a CSR matrix can be indexed by: `u32`, `i32`, `u64`, `i64` or `usize`. It is sealed.
pub trait SparseIndex: Erase {}

pub trait Erase: Sized {
    fn erase(indices: &[Self]) -> Indices<'_>;
}

// A negative index reads as one past `MAX_COLUMNS`, which validation refuses.
macro_rules! sparse_index {
    ($($integer:ty),*) => {$(
        impl SparseIndex for $integer {}
        impl Erase for $integer {
            fn erase(indices: &[Self]) -> Indices<'_> {
                match size_of::<Self>() {
                    4 => Indices::Narrow(bytemuck::cast_slice(indices)),
                    _ => Indices::Wide(bytemuck::cast_slice(indices)),
                }
            }
        }
    )*};
}
sparse_index!(u32, i32, u64, i64, usize);

#[derive(Clone, Copy)]
pub enum Values<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

#[derive(Clone, Copy)]
pub enum Indices<'a> {
    Narrow(&'a [u32]),
    Wide(&'a [u64]),
}

impl Values<'_> {
    #[inline]
    pub(crate) fn len(self) -> usize {
        match self {
            Self::Single(values) => values.len(),
            Self::Double(values) => values.len(),
        }
    }

    #[inline]
    pub(crate) fn at(self, position: usize) -> f64 {
        match self {
            Self::Single(values) => values[position].into(),
            Self::Double(values) => values[position],
        }
    }

    #[inline]
    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::Single(values) => Self::Single(&values[range]),
            Self::Double(values) => Self::Double(&values[range]),
        }
    }

    /// Visits the values beside their columns, deciding the float type once.
    #[inline]
    pub(crate) fn zip_each(
        self,
        columns: impl Iterator<Item = usize>,
        mut visit: impl FnMut(usize, f64),
    ) {
        match self {
            Self::Single(values) => columns.zip(values).for_each(|(j, &x)| visit(j, x.into())),
            Self::Double(values) => columns.zip(values).for_each(|(j, &x)| visit(j, x)),
        }
    }
}

impl Indices<'_> {
    #[inline]
    pub(crate) fn at(self, position: usize) -> usize {
        match self {
            Self::Narrow(indices) => indices[position] as usize,
            Self::Wide(indices) => usize::try_from(indices[position]).unwrap_or(usize::MAX),
        }
    }

    #[inline]
    pub(crate) fn slice(self, range: Range<usize>) -> Self {
        match self {
            Self::Narrow(indices) => Self::Narrow(&indices[range]),
            Self::Wide(indices) => Self::Wide(&indices[range]),
        }
    }

    pub(crate) fn position(self, column: usize) -> Option<usize> {
        match self {
            Self::Narrow(indices) => indices.binary_search(&column.try_into().ok()?).ok(),
            Self::Wide(indices) => indices.binary_search(&(column as u64)).ok(),
        }
    }

    /// Whether the indices increase strictly and stay below `width`.
    pub(crate) fn are_valid(self, width: usize) -> bool {
        fn valid<I: Copy + Ord + Into<u64>>(indices: &[I], width: usize) -> bool {
            indices.is_sorted_by(|a, b| a < b)
                && indices.last().is_none_or(|&j| j.into() < width as u64)
        }
        match self {
            Self::Narrow(indices) => valid(indices, width),
            Self::Wide(indices) => valid(indices, width),
        }
    }
}
