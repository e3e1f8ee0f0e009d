//! A bound on what computing in `f32` does to a kernel value.
//!
//! Each sample gets an `e` such that `|K̃(x,z) − K(x,z)| ≤ e(x) + e(z)`, also counting the value's
//! share of the error of a weighted sum. Below, `ε = 2⁻²⁴` and `s = ‖x‖²` after centring.
//!
//! A dot product whose terms each meet at most `a` roundings, those of the inputs included, is off
//! by at most `aε‖x‖‖z‖ ≤ aε(sₓ + s_z)/2`. The rest is the kernel's derivative:
//!
//! | kernel | sensitivity |
//! |---|---|
//! | polynomial | the base is at most `√(BₓB_z)` for `B = γs + ∣coef0∣`, and its relative error grows by the degree |
//! | sigmoid | `tanh′ ≤ 1` |
//! | RBF from dots | `exp′ ≤ 1`, and the exponent's terms come to at most `2γ(sₓ + s_z)` |
//! | RBF from differences | a relative error in `t = γ‖x−z‖²` counts `t·e⁻ᵗ ≤ 0.37`; inputs move by `ε√s`, and the slope along the distance is at most `0.86√γ` |

use widemargin_core::lanes::Real;

use crate::compute::dense::SLICE;
use crate::compute::weighted_sum::SUM_DEPTH;
use crate::formula::Formula;
use crate::layout::choose::{Layout, Method, largest};

/// Covers the terms of second order, which [`single_is_safe`] keeps below a hundredth.
const SLACK: f64 = 1.05;
/// The error of the vectorised `exp` and `tanh`, in units of ε.
const EXP_ERROR: f64 = 4.0;
const TANH_ERROR: f64 = 12.0;
/// Magnitudes within this factor of 1 can be multiplied in `f32` without leaving its range.
const RANGE: f64 = 1e15;

/// `e` for one sample.
pub(crate) fn single_error(layout: &Layout, sample: usize) -> f64 {
    let s = layout.squared_norms[sample];
    let a = 3.0
        + match &layout.method {
            Method::SparseDots(rows) => rows.non_zeros(sample),
            _ => layout.width.min(SLICE) + layout.width / SLICE,
        } as f64;
    let roundings = match layout.formula {
        Formula::Linear => a * s / 2.0,
        Formula::Polynomial { degree, .. } => {
            f64::from(degree) * (a + 4.0) * layout.formula.magnitude(s) / 2.0
        }
        Formula::Sigmoid { .. } => ((a + 3.0) * layout.formula.magnitude(s) + TANH_ERROR) / 2.0,
        Formula::Rbf { gamma } => {
            let exponent = match layout.method {
                Method::Differences => 0.37 * (a + 2.0) / 2.0 + 0.86 * (gamma * s).sqrt(),
                _ => (a + 6.0) * gamma * s,
            };
            exponent + EXP_ERROR / 2.0
        }
    };
    SLACK * f32::ROUNDOFF * roundings + summing_error(layout, sample)
}

/// The part of `e` that is not in the values.
pub(crate) fn summing_error(layout: &Layout, sample: usize) -> f64 {
    let size = match layout.formula {
        Formula::Sigmoid { .. } => 1.0,
        formula => formula.magnitude(layout.squared_norms[sample]),
    };
    // What underflows is far below the last term.
    SLACK * f32::ROUNDOFF * SUM_DEPTH as f64 * size / 2.0 + 1e-7 / (RANGE * RANGE)
}

/// Whether `f32` has the range for these samples, and keeps at least two digits of every value.
pub(crate) fn single_is_safe(layout: &Layout) -> bool {
    let norm = largest(&layout.squared_norms);
    let magnitude = layout.formula.magnitude(norm);
    let (gamma, scale) = match layout.formula {
        Formula::Linear => (1.0, magnitude),
        Formula::Polynomial { gamma, .. } | Formula::Rbf { gamma } => (gamma, magnitude),
        Formula::Sigmoid { gamma, .. } => (gamma, 1.0),
    };
    [norm, gamma, magnitude].iter().all(|x| (RANGE.recip()..RANGE).contains(x))
        && (0..layout.squared_norms.len()).all(|sample| single_error(layout, sample) < 5e-3 * scale)
}
