//! `tanh(γ x·z + coef0)`. An error in the argument cannot grow, since `tanh′ ≤ 1`.

use crate::function::definition::{Definition, Magnitudes, Parameters, TANH_ERROR};
use crate::function::{number::Number, statistic::Statistic};

pub(super) const DEFINITION: Definition = Definition {
    name: "sigmoid",
    statistic: Statistic::Dot,
    has_gamma: true,
    has_degree: false,
    has_coef0: true,
    uses_norms: false,
    is_for_counts: false,
    is_positive_semidefinite: |_| false,
    magnitudes: |p, norm| Magnitudes { value: 1.0, intermediate: largest_argument(p, norm) },
    f32_error: |p, it| ((it.depth + 3.0) * largest_argument(p, it.norm) + TANH_ERROR) / 2.0,
};

#[inline(always)]
pub(super) fn value<N: Number>(p: Parameters, dot: N, _norms: N) -> N {
    dot.mul_add(dot.constant(p.gamma), dot.constant(p.coef0)).tanh()
}

fn largest_argument(p: Parameters, norm: f64) -> f64 {
    p.gamma * norm + p.coef0.abs()
}
