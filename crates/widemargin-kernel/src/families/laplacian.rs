//! `exp(−γ‖x − z‖₁)`.
//!
//! Rounding moves a row by at most `εs` in this distance, and the slope along it is at most γ.

use crate::function::definition::{Definition, Magnitudes, Parameters};
use crate::function::{number::Number, statistic::Statistic};

pub(super) const DEFINITION: Definition = Definition {
    name: "laplacian",
    statistic: Statistic::L1Distance,
    has_gamma: true,
    has_degree: false,
    has_coef0: false,
    uses_norms: false,
    is_for_counts: false,
    is_positive_semidefinite: |_| true,
    magnitudes: |_, _| Magnitudes::both(1.0),
    f32_error: |p, it| it.of_decay(p.gamma, 0.0, p.gamma * it.norm),
};

#[inline(always)]
pub(super) fn value<N: Number>(p: Parameters, distance: N, _norms: N) -> N {
    distance.decay(p.gamma, p.cutoff)
}
