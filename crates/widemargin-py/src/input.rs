//! NumPy's and SciPy's matrices, borrowed where they lie.

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use widemargin::{AsFeatures, Features};

use crate::error::raise;

#[derive(FromPyObject)]
pub enum Rows<'py> {
    Double(PyReadonlyArray2<'py, f64>),
    Single(PyReadonlyArray2<'py, f32>),
    Csr(Structure<'py>, Values<'py>, usize),
}

/// The offsets and the indices, to which SciPy gives one type.
#[derive(FromPyObject)]
pub enum Structure<'py> {
    Narrow(PyReadonlyArray1<'py, i32>, PyReadonlyArray1<'py, i32>),
    Wide(PyReadonlyArray1<'py, i64>, PyReadonlyArray1<'py, i64>),
}

#[derive(FromPyObject)]
pub enum Values<'py> {
    Double(PyReadonlyArray1<'py, f64>),
    Single(PyReadonlyArray1<'py, f32>),
}

impl Rows<'_> {
    pub fn lend<T>(&self, work: impl FnOnce(Features<'_>) -> PyResult<T>) -> PyResult<T> {
        macro_rules! csr {
            ($offsets:ident, $indices:ident, $values:ident, $columns:ident) => {{
                let (offsets, indices) = ($offsets.as_slice()?, $indices.as_slice()?);
                match $values {
                    Values::Double(x) => Features::csr(offsets, indices, x.as_slice()?, *$columns),
                    Values::Single(x) => Features::csr(offsets, indices, x.as_slice()?, *$columns),
                }
            }};
        }
        match self {
            Self::Double(x) => work(x.as_array().as_features().map_err(raise)?),
            Self::Single(x) => work(x.as_array().as_features().map_err(raise)?),
            Self::Csr(structure, values, columns) => {
                let x = match structure {
                    Structure::Narrow(offsets, indices) => csr!(offsets, indices, values, columns),
                    Structure::Wide(offsets, indices) => csr!(offsets, indices, values, columns),
                };
                work(x.map_err(raise)?)
            }
        }
    }
}
