//! A kernel whose values come from Python, a block at a call. Each row's only feature is its number.

use std::sync::{Arc, OnceLock};

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use widemargin::{Features, Kernel};

#[derive(Clone)]
pub struct BlockFunction(Arc<(Py<PyAny>, OnceLock<PyErr>)>);

impl BlockFunction {
    /// `fill` takes two arrays of row numbers, and returns their values as a flat array.
    pub fn new(fill: Bound<'_, PyAny>) -> Self {
        Self(Arc::new((fill.unbind(), OnceLock::new())))
    }

    pub fn kernel(&self) -> Kernel {
        let shared = self.0.clone();
        // After an exception no value is written, which ends the fit.
        Kernel::custom_block(move |x, z, out| {
            let (fill, failure) = &*shared;
            if failure.get().is_none()
                && let Err(error) = Python::attach(|py| call(fill.bind(py), [x, z], out))
            {
                let _ = failure.set(error);
            }
        })
    }

    /// The exception that the function has raised, if any, and otherwise the outcome.
    pub fn check<T>(function: Option<&Self>, outcome: PyResult<T>) -> PyResult<T> {
        let failure = function.and_then(|function| function.0.1.get());
        failure.map_or(outcome, |error| Err(Python::attach(|py| error.clone_ref(py))))
    }
}

fn call(fill: &Bound<'_, PyAny>, sides: [Features<'_>; 2], out: &mut [f64]) -> PyResult<()> {
    let numbers = |side: Features<'_>| {
        PyArray1::from_iter(fill.py(), side.iter().map(|row| row.get(0) as isize))
    };
    let values: PyReadonlyArray1<'_, f64> =
        fill.call1((numbers(sides[0]), numbers(sides[1])))?.extract()?;
    out.iter_mut().zip(values.as_slice()?).for_each(|(out, &value)| *out = value);
    Ok(())
}
