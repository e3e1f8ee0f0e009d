//! The facade's errors as Python's exceptions.

use std::io;

use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyValueError};
use widemargin::Error;

pub fn raise(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    match &error {
        // The kind chooses the subclass of `OSError`, and our message has the path.
        Error::Io { cause, .. } => io::Error::new(cause.kind(), error.to_string()).into(),
        Error::OutOfMemory => PyMemoryError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}
