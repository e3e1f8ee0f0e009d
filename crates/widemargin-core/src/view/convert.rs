//! Views of the containers that callers already have.

use crate::{DataError, Element, Features, Row};

/// A container that can be borrowed as a matrix of samples.
pub trait AsFeatures {
    /// Borrows `self` as a view, or says what is wrong with its shape.
    fn as_features(&self) -> Result<Features<'_>, DataError>;
}

/// A container that can be borrowed as one sample.
pub trait AsRow {
    /// Borrows `self` as a row.
    fn as_row(&self) -> Row<'_>;
}

impl AsFeatures for Features<'_> {
    fn as_features(&self) -> Result<Features<'_>, DataError> {
        Ok(*self)
    }
}

impl<T: Element, const D: usize> AsFeatures for [[T; D]] {
    fn as_features(&self) -> Result<Features<'_>, DataError> {
        Features::dense(self.as_flattened(), self.len(), D)
    }
}

impl<T: Element> AsFeatures for [Vec<T>] {
    fn as_features(&self) -> Result<Features<'_>, DataError> {
        Features::nested(T::erase_vecs(self), self.iter().map(Vec::len))
    }
}

impl<T: Element> AsFeatures for [&[T]] {
    fn as_features(&self) -> Result<Features<'_>, DataError> {
        Features::nested(T::erase_slices(self), self.iter().map(|row| row.len()))
    }
}

impl AsRow for Row<'_> {
    fn as_row(&self) -> Row<'_> {
        *self
    }
}

impl<T: Element> AsRow for [T] {
    fn as_row(&self) -> Row<'_> {
        Row::dense(self)
    }
}

/// Implements a view trait for arrays, vectors and references, by forwarding to their contents.
macro_rules! forward {
    ($view:ident, $method:ident, $output:ty) => {
        impl<T, const N: usize> $view for [T; N]
        where
            [T]: $view,
        {
            fn $method(&self) -> $output {
                self.as_slice().$method()
            }
        }

        impl<T> $view for Vec<T>
        where
            [T]: $view,
        {
            fn $method(&self) -> $output {
                self.as_slice().$method()
            }
        }

        impl<T: $view + ?Sized> $view for &T {
            fn $method(&self) -> $output {
                (**self).$method()
            }
        }
    };
}
forward!(AsFeatures, as_features, Result<Features<'_>, DataError>);
forward!(AsRow, as_row, Row<'_>);

#[cfg(feature = "ndarray-0_17")]
mod from_ndarray {
    use ndarray::{ArrayBase, Data, Ix2};

    use super::{AsFeatures, DataError, Element, Features};
    use crate::view::row::EntryAccess;

    impl<T: Element, S: Data<Elem = T> + Sync> EntryAccess for ArrayBase<S, Ix2> {
        fn at(&self, row: usize, column: usize) -> f64 {
            self[(row, column)].to_f64()
        }
    }

    impl<T: Element, S: Data<Elem = T> + Sync> AsFeatures for ArrayBase<S, Ix2> {
        fn as_features(&self) -> Result<Features<'_>, DataError> {
            match self.as_slice() {
                Some(values) => Features::dense(values, self.nrows(), self.ncols()),
                None => Features::strided(self, self.nrows(), self.ncols()),
            }
        }
    }
}

#[cfg(feature = "faer-0_24")]
mod from_faer {
    use super::{AsFeatures, DataError, Element, Features};
    use crate::view::row::EntryAccess;

    macro_rules! matrix {
        ($($matrix:ty),*) => {$(
            impl<T: Element> EntryAccess for $matrix {
                fn at(&self, row: usize, column: usize) -> f64 {
                    self[(row, column)].to_f64()
                }
            }

            impl<T: Element> AsFeatures for $matrix {
                fn as_features(&self) -> Result<Features<'_>, DataError> {
                    Features::strided(self, self.nrows(), self.ncols())
                }
            }
        )*};
    }
    matrix!(faer::Mat<T>, faer::MatRef<'_, T>);
}
