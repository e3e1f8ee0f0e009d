//! Decides whether [integers](crate::integer) would be faster than floats, and how much they may be rounded.

use widemargin_core::SimdLevel;

use super::f32_error::{MAX_ERROR, of_floats};
use crate::families::rbf;
use crate::integer::{Quantised, Wanted};
use crate::layout::prepared::PreparedSamples;
use crate::tuning::{MIN_INTEGER_SAMPLES, MIN_INTEGER_WIDTH, MIN_OFF_GRID_WIDTH};

/// A sample that is only near a grid may err as much as it would in `f32`. Samples on no grid err some 20 times as
/// much, so they are rounded only if that is within `extra_error`. If that is `None`, the integers must be exact.
pub(crate) fn quantise(
    prepared: &PreparedSamples<'_>,
    extra_error: Option<f64>,
    level: SimdLevel,
) -> Option<Quantised> {
    let &PreparedSamples { samples, width, .. } = prepared;
    let slope = rbf::slope(prepared.formula.rbf_gamma()?);
    let is_large = samples.len() >= MIN_INTEGER_SAMPLES && width >= MIN_INTEGER_WIDTH;
    // Boxes are made from floats, and differences are taken where even `f64` has no digits to spare.
    if !is_large || prepared.locality.is_some() || prepared.takes_differences() {
        return None;
    }
    let max_error =
        |sample| extra_error.map_or(0.0, |_| of_floats(prepared, sample).min(MAX_ERROR / 2.0));
    let wanted = Wanted {
        samples,
        norms: &prepared.norms,
        centre: prepared.centre.as_deref(),
        max_words: prepared.sparse().map_or(width, |rows| rows.dot_cost),
        max_residual: &|sample| max_error(sample) / slope,
        max_mean_residual: extra_error.filter(|_| width >= MIN_OFF_GRID_WIDTH).unwrap_or(0.0)
            / slope,
    };
    Quantised::new(&wanted, level)
}
