//! `x·z`. Its error is that of the dot product.

use crate::function::definition::{Definition, Magnitudes, Parameters};
use crate::function::{number::Number, statistic::Statistic};

pub(super) const DEFINITION: Definition = Definition {
    name: "linear",
    statistic: Statistic::Dot,
    has_gamma: false,
    has_degree: false,
    has_coef0: false,
    uses_norms: false,
    is_for_counts: false,
    is_positive_semidefinite: |_| true,
    magnitudes: |_, norm| Magnitudes::both(norm),
    f32_error: |_, it| it.depth * it.norm / 2.0,
};

#[inline(always)]
pub(super) fn value<N: Number>(_: Parameters, dot: N, _norms: N) -> N {
    dot
}
