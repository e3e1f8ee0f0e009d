//! `(γ x·z + coef0)^degree`.
//!
//! The base is at most `√(BₓB_z)` for `B = γs + |coef0|`, and the power multiplies its relative error by the degree.

use crate::function::definition::{Definition, Magnitudes, Parameters};
use crate::function::{number::Number, statistic::Statistic};

pub(super) const DEFINITION: Definition = Definition {
    name: "poly",
    statistic: Statistic::Dot,
    has_gamma: true,
    has_degree: true,
    has_coef0: true,
    uses_norms: false,
    is_for_counts: false,
    is_positive_semidefinite: |p| p.coef0 >= 0.0,
    magnitudes: |p, norm| Magnitudes::both(largest(p, norm)),
    f32_error: |p, it| f64::from(p.degree) * (it.depth + 4.0) * largest(p, it.norm) / 2.0,
};

#[inline(always)]
pub(super) fn value<N: Number>(p: Parameters, dot: N, _norms: N) -> N {
    dot.mul_add(dot.constant(p.gamma), dot.constant(p.coef0)).power(p.degree)
}

fn largest(p: Parameters, norm: f64) -> f64 {
    (p.gamma * norm + p.coef0.abs()).power(p.degree)
}
