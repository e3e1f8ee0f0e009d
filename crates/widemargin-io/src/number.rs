//! Plain numbers and class labels, which both formats read alike.

use widemargin_core::memory;

use crate::{Cause, Error};

pub(crate) fn parse_finite(token: &[u8]) -> Option<f64> {
    fast_float2::parse::<f64, _>(token).ok().filter(|value| value.is_finite())
}

pub(crate) fn to_class(label: f64) -> Result<i64, Cause> {
    /// From 2⁵³ on, different integers parse to the same `f64`.
    const INEXACT: f64 = (1_u64 << 53) as f64;
    match label.abs() {
        _ if label.fract() != 0.0 => Err(Cause::FractionalLabel(label)),
        INEXACT.. => Err(Cause::HugeLabel(label)),
        _ => Ok(label as i64),
    }
}

/// Converts the labels of the file `name`. `line_of` gives the line of the first row that fails.
pub(crate) fn to_classes(
    labels: &[f64],
    name: &str,
    line_of: impl Fn(usize) -> Option<usize>,
) -> Result<Vec<i64>, Error> {
    let mut classes = memory::with_capacity(labels.len()).map_err(|e| Error::new(name, None, e))?;
    for (row, &label) in labels.iter().enumerate() {
        classes.push(to_class(label).map_err(|cause| Error::new(name, line_of(row), cause))?);
    }
    Ok(classes)
}
