//! `exp(−γ‖x − z‖²)`. A distance may overflow harmlessly: its exponential is still 0.
//!
//! Rounding moves a row by at most `ε√s`, and the slope along the distance is at most [`slope`].

use crate::function::definition::{Definition, Magnitudes, Parameters};
use crate::function::{number::Number, statistic::Statistic};

pub(super) const DEFINITION: Definition = Definition {
    name: "rbf",
    statistic: Statistic::SquaredDistance,
    has_gamma: true,
    has_degree: false,
    has_coef0: false,
    uses_norms: false,
    is_for_counts: false,
    is_positive_semidefinite: |_| true,
    magnitudes: |_, _| Magnitudes::both(1.0),
    f32_error: |p, it| it.of_decay(p.gamma, 0.0, slope(p.gamma) * it.norm.sqrt()),
};

/// `√(2γ/e)`, rounded up.
pub(crate) fn slope(gamma: f64) -> f64 {
    0.86 * gamma.sqrt()
}

#[inline(always)]
pub(super) fn value<N: Number>(p: Parameters, distance: N, _norms: N) -> N {
    distance.decay(p.gamma, p.cutoff)
}
