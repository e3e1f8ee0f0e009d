//! A bound on the rounding error of a kernel value that is computed in `f32`.
//!
//! Each sample gets an `e` such that `|K̃(x,z) − K(x,z)| ≤ e(x) + e(z)`. It includes the value's share
//! of the error of a weighted sum, and the [cutoff](crate::cutoff) of RBF. Below, `ε = 2⁻²⁴` and `s = ‖x‖²` after centring.
//!
//! If each term of a dot product is rounded at most `a` times, counting its inputs, the error is at
//! most `aε‖x‖‖z‖ ≤ aε(sₓ + s_z)/2`. The kernel's derivative then scales that error:
//!
//! | kernel | how the error is scaled |
//! |---|---|
//! | polynomial | the base is at most `√(BₓB_z)` for `B = γs + ∣coef0∣`, and the power multiplies its relative error by the degree |
//! | sigmoid | `tanh′ ≤ 1` |
//! | RBF from dots | `exp′ ≤ 1`, and the exponent's terms come to at most `2γ(sₓ + s_z)` |
//! | RBF from differences | a relative error in `t = γ‖x−z‖²` is scaled by `t·e⁻ᵗ ≤ 0.37`; rounding moves an input by `ε√s`, and the slope along the distance is at most `0.86√γ` |
//!
//! Both of RBF's errors, and that of its sum, also [decay] as `t` grows.

use widemargin_core::lanes::Real;

use crate::compute::weighted_sum::SUM_DEPTH;
use crate::formula::Formula;
use crate::layout::{choose::largest, prepared::PreparedSamples};
use crate::tile::SLICE_WIDTH;

/// Covers the terms of second order, which [`is_safe`] keeps below a hundredth.
const SAFETY_FACTOR: f64 = 1.05;
/// The error of the vectorised `exp` and `tanh`, in units of ε.
const EXP_ERROR: f64 = 4.0;
const TANH_ERROR: f64 = 12.0;
/// Magnitudes within this factor of 1 can be multiplied in `f32` without leaving its range.
const SAFE_RANGE: f64 = 1e15;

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
    let (formula, s) = (prepared.formula, prepared.squared_norms[sample]);
    let dense_additions = prepared.width.min(SLICE_WIDTH) + prepared.width / SLICE_WIDTH;
    let a = 3.0 + prepared.sparse().map_or(dense_additions, |rows| rows.non_zeros(sample)) as f64;
    let roundings = match formula {
        Formula::Linear => a * s / 2.0,
        Formula::Polynomial { degree, .. } => {
            f64::from(degree) * (a + 4.0) * formula.magnitude(s) / 2.0
        }
        Formula::Sigmoid { .. } => ((a + 3.0) * formula.magnitude(s) + TANH_ERROR) / 2.0,
        Formula::Rbf { gamma } if prepared.takes_differences() => {
            0.37 * (a + 2.0) / 2.0 + 0.86 * (gamma * s).sqrt() + EXP_ERROR / 2.0
        }
        Formula::Rbf { gamma } => (a + 6.0) * gamma * s + EXP_ERROR / 2.0,
    };
    let is_cut = matches!(formula, Formula::Rbf { .. });
    let cut = if is_cut { prepared.cutoff.error::<f32>() / 2.0 } else { 0.0 };
    SAFETY_FACTOR * f32::ROUNDOFF * roundings + cut + of_summing(prepared, sample)
}

/// The part of `e` that comes from a weighted sum, and not from the kernel value.
pub(crate) fn of_summing(prepared: &PreparedSamples<'_>, sample: usize) -> f64 {
    let magnitude = match prepared.formula {
        Formula::Sigmoid { .. } => 1.0,
        formula => formula.magnitude(prepared.squared_norms[sample]),
    };
    // The last term is far larger than anything that underflow can lose.
    SAFETY_FACTOR * f32::ROUNDOFF * SUM_DEPTH as f64 * magnitude / 2.0
        + 1e-7 / (SAFE_RANGE * SAFE_RANGE)
}

/// Whether `f32` has the range for these samples, and keeps at least two digits of every value.
pub(crate) fn is_safe(prepared: &PreparedSamples<'_>) -> bool {
    let norm = largest(&prepared.squared_norms);
    let magnitude = prepared.formula.magnitude(norm);
    let (gamma, scale) = match prepared.formula {
        Formula::Linear => (1.0, magnitude),
        Formula::Polynomial { gamma, .. } | Formula::Rbf { gamma } => (gamma, magnitude),
        Formula::Sigmoid { gamma, .. } => (gamma, 1.0),
    };
    [norm, gamma, magnitude].iter().all(|x| (SAFE_RANGE.recip()..SAFE_RANGE).contains(x))
        && (0..prepared.squared_norms.len()).all(|sample| total(prepared, sample) < 5e-3 * scale)
}
