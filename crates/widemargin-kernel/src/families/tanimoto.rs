//! `x·z / (‖x‖² + ‖z‖² − x·z)`, and 1 for two zero rows. It is positive semidefinite on all real rows (Tripp et al. 2023).
//!
//! It equals `r / (1 − r)` for `r = x·z / (sₓ + s_z)`. As `|r| ≤ ½`, the slope is at most 4, and `r` errs by at most
//! `(a/2 + 1)ε`. The difference and the quotient add `2ε`.

use crate::function::definition::{Definition, Magnitudes, Parameters};
use crate::function::{number::Number, statistic::Statistic};

/// The value depends on ratios, so even the shortest row must keep all its digits in `f32`.
const MIN_F32_NORM: f64 = 1e-25;

pub(super) const DEFINITION: Definition = Definition {
    name: "tanimoto",
    statistic: Statistic::Dot,
    has_gamma: false,
    has_degree: false,
    has_coef0: false,
    uses_norms: true,
    is_for_counts: true,
    is_positive_semidefinite: |_| true,
    magnitudes: |_, norm| Magnitudes { value: 1.0, intermediate: norm },
    f32_error: |_, it| {
        let may_underflow = 0.0 < it.norm && it.norm < MIN_F32_NORM;
        if may_underflow { f64::INFINITY } else { it.depth + 3.0 }
    },
};

#[inline(always)]
pub(super) fn value<N: Number>(_: Parameters, dot: N, norms: N) -> N {
    norms.if_less(norms.tiny(), norms.constant(1.0), dot / (norms - dot))
}
