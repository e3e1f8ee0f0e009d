//! `exp(−γd)`, where `d = Σ (xᵢ − zᵢ)² / (xᵢ + zᵢ)`.
//!
//! A term has a sum and a quotient more than a product has. Rounding its inputs changes it by at most
//! `2ε|xᵢ − zᵢ|`, and `Σ |xᵢ − zᵢ| ≤ √(d(sₓ + s_z))` by Cauchy and Schwarz. As `2√t·e⁻ᵗ ≤ 0.86`, each row adds `0.86ε√(γs)`.

use crate::function::definition::{Definition, Magnitudes, Parameters};
use crate::function::{number::Number, statistic::Statistic};

pub(super) const DEFINITION: Definition = Definition {
    name: "chi2",
    statistic: Statistic::Chi2Distance,
    has_gamma: true,
    has_degree: false,
    has_coef0: false,
    uses_norms: false,
    is_for_counts: true,
    is_positive_semidefinite: |_| true,
    magnitudes: |_, norm| Magnitudes { value: 1.0, intermediate: norm },
    f32_error: |p, it| it.of_decay(p.gamma, 2.0, 0.86 * (p.gamma * it.norm).sqrt()),
};

#[inline(always)]
pub(super) fn value<N: Number>(p: Parameters, distance: N, _norms: N) -> N {
    distance.decay(p.gamma, p.cutoff)
}
