//! Turns the library's errors into Python exceptions.

use std::io;

use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyValueError};
use widemargin::Error;

pub fn to_exception(error: impl Into<Error>) -> PyErr {
    let error = error.into();
    match &error {
        // The error's kind selects the subclass of `OSError`, and our message names the path.
        Error::Io { cause, .. } => io::Error::new(cause.kind(), error.to_string()).into(),
        Error::OutOfMemory => PyMemoryError::new_err(error.to_string()),
        _ => PyValueError::new_err(error.to_string()),
    }
}
