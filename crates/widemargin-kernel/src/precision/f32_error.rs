//! A bound on the rounding error of a kernel value that is computed in `f32`.
//!
//! Each sample gets an `e` such that `|K̃(x,z) − K(x,z)| ≤ e(x) + e(z)`. It includes the value's share
//! of the error of a weighted sum, and the [cutoff](crate::function::cutoff). Below, `ε = 2⁻²⁴`, and `s` is the
//! sample's [norm](crate::function::statistic) after centring.
//!
//! If each term of a dot product is rounded at most `a` times, counting its inputs, the error is at
//! most `aε‖x‖‖z‖ ≤ aε(sₓ + s_z)/2`. Each [family](crate::families) says how its function scales the error of its statistic.
//!
//! Distances between [integers](crate::integer) are rounded only a few times. A sample then adds its residual times RBF's steepest slope.
//!
//! RBF's error, and that of its sum, also [decay] as its exponent `t` grows.

use rayon::prelude::*;
use widemargin_core::lanes::Real;

use crate::compute::weighted_sum::SUM_DEPTH;
use crate::families::rbf;
use crate::function::definition::{Magnitudes, Rounding};
use crate::layout::{choose::largest, prepared::PreparedSamples};
use crate::tile::SLICE_WIDTH;
use crate::tuning::samples_per_task;

/// Covers the terms of second order, which [`is_safe`] keeps below a hundredth.
const SAFETY_FACTOR: f64 = 1.05;
/// Magnitudes within this factor of 1 can be multiplied in `f32` without leaving its range.
const SAFE_RANGE: f64 = 1e15;

/// The most that `e` may be, as a share of the kernel's largest value.
pub(crate) const MAX_ERROR: f64 = 5e-3;

/// The share of `e(x) + e(z)` that no distance removes. It covers the cutoff, as `e` is at least `6ε`.
pub(crate) const MIN_DECAY: f64 = 5e-5;

/// The share of `e(x) + e(z)`, beyond [`MIN_DECAY`], that an RBF value can reach if its exponent `t` is
/// computed as at least `least`. The term that falls most slowly is `t·e⁻ᵗ`, from its peak at `t = 1`.
pub(crate) fn decay(least: f64) -> f64 {
    // [`is_safe`] keeps the true exponent well above this.
    let t = 0.9 * least - 0.1;
    if t > 1.0 { t * (1.0 - t).exp() } else { 1.0 }
}

/// `e` for one sample.
#[inline]
pub(crate) fn total(prepared: &PreparedSamples<'_>, sample: usize) -> f64 {
    let Some(integers) = &prepared.quantised else { return of_floats(prepared, sample) };
    let is_expanded = !integers.has_common_step();
    let norm = if is_expanded { prepared.norms[sample] } else { 0.0 };
    of_rounding(prepared, sample, Rounding { norm, depth: 6.0, is_expanded })
        + rbf::slope(prepared.formula.parameters.gamma) * integers.residuals[sample]
}

/// What `e` is without integers.
#[inline]
pub(crate) fn of_floats(prepared: &PreparedSamples<'_>, sample: usize) -> f64 {
    let dense_additions = prepared.width.min(SLICE_WIDTH) + prepared.width / SLICE_WIDTH;
    let additions = prepared.sparse().map_or(dense_additions, |rows| rows.non_zeros(sample));
    let (norm, is_expanded) = (prepared.norms[sample], prepared.expands_distances());
    of_rounding(prepared, sample, Rounding { norm, depth: 3.0 + additions as f64, is_expanded })
}

#[inline]
fn of_rounding(prepared: &PreparedSamples<'_>, sample: usize, rounding: Rounding) -> f64 {
    let formula = prepared.formula;
    let roundings = (formula.definition.f32_error)(formula.parameters, rounding);
    SAFETY_FACTOR * f32::ROUNDOFF * roundings
        + formula.cut::<f32>() / 2.0
        + of_summing(prepared, sample)
}

/// The part of `e` that comes from a weighted sum, and not from the kernel value.
pub(crate) fn of_summing(prepared: &PreparedSamples<'_>, sample: usize) -> f64 {
    let magnitude = prepared.formula.magnitudes(prepared.norms[sample]).value;
    // The last term is far larger than anything that underflow can lose.
    SAFETY_FACTOR * f32::ROUNDOFF * SUM_DEPTH as f64 * magnitude / 2.0
        + 1e-7 / (SAFE_RANGE * SAFE_RANGE)
}

/// Whether `f32` has the range for these samples, and keeps at least two digits of every value.
pub(crate) fn is_safe(prepared: &PreparedSamples<'_>) -> bool {
    let norm = largest(&prepared.norms);
    let Magnitudes { value, intermediate } = prepared.formula.magnitudes(norm);
    let factors = [norm, prepared.formula.parameters.gamma, intermediate];
    // The slope bounds what a residual of any size does.
    let error = |sample| match &prepared.quantised {
        Some(integers) if integers.has_common_step() => total(prepared, sample),
        _ => of_floats(prepared, sample),
    };
    factors.iter().all(|x| (SAFE_RANGE.recip()..SAFE_RANGE).contains(x))
        && (0..prepared.norms.len())
            .into_par_iter()
            .with_min_len(samples_per_task(0))
            .all(|sample| error(sample) < MAX_ERROR * value)
}
