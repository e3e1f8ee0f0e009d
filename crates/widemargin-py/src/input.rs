//! Borrows NumPy arrays and SciPy CSR matrices without copying them.

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use widemargin::{AsFeatures, Features};

use crate::error::to_exception;

pub enum Rows<'py> {
    F64(PyReadonlyArray2<'py, f64>),
    F32(PyReadonlyArray2<'py, f32>),
    /// The last field is the number of columns.
    Csr(Indices<'py>, Values<'py>, usize),
}

/// A CSR matrix's row offsets and column indices, to which SciPy gives the same integer type.
pub enum Indices<'py> {
    I32(PyReadonlyArray1<'py, i32>, PyReadonlyArray1<'py, i32>),
    I64(PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, i64>),
}

pub enum Values<'py> {
    F64(PyReadonlyArray1<'py, f64>),
    F32(PyReadonlyArray1<'py, f32>),
}

/// Extracts the first variant that fits. A derived extraction would print the dtype for each one that
/// does not, which runs Python code and discards its exceptions, such as a `KeyboardInterrupt`.
macro_rules! extract_first {
    ($name:ident: $first:expr, $($other:expr),+) => {
        impl<'a, 'py> FromPyObject<'a, 'py> for $name<'py> {
            type Error = PyErr;

            fn extract(object: Borrowed<'a, 'py, PyAny>) -> PyResult<Self> {
                object.extract().map($first)$(.or_else(|_| object.extract().map($other)))+
            }
        }
    };
}

extract_first!(Rows: Self::F64, Self::F32, |(indices, x, width)| Self::Csr(indices, x, width));
extract_first!(Indices: |(a, b)| Self::I32(a, b), |(a, b)| Self::I64(a, b));
extract_first!(Values: Self::F64, Self::F32);

impl Rows<'_> {
    pub fn with_features<T>(&self, work: impl FnOnce(Features<'_>) -> PyResult<T>) -> PyResult<T> {
        macro_rules! csr {
            ($offsets:ident, $indices:ident, $values:ident, $columns:ident) => {{
                let (offsets, indices) = ($offsets.as_slice()?, $indices.as_slice()?);
                match $values {
                    Values::F64(x) => Features::csr(offsets, indices, x.as_slice()?, *$columns),
                    Values::F32(x) => Features::csr(offsets, indices, x.as_slice()?, *$columns),
                }
            }};
        }
        let x = match self {
            Self::F64(x) => return work(x.as_array().as_features().map_err(to_exception)?),
            Self::F32(x) => return work(x.as_array().as_features().map_err(to_exception)?),
            Self::Csr(Indices::I32(offsets, indices), x, width) => csr!(offsets, indices, x, width),
            Self::Csr(Indices::I64(offsets, indices), x, width) => csr!(offsets, indices, x, width),
        };
        work(x.map_err(to_exception)?)
    }
}
