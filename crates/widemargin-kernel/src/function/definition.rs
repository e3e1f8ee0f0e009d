//! What each [family](crate::families) of kernels states about itself, beside its function.

use super::cutoff::Cutoff;
use super::statistic::Statistic;

/// The error of the vectorised `exp` and `tanh` in `f32`, in units of ε.
pub(crate) const EXP_ERROR: f64 = 4.0;
pub(crate) const TANH_ERROR: f64 = 12.0;

pub(crate) struct Definition {
    /// For scripts and files.
    pub(crate) name: &'static str,
    pub(crate) statistic: Statistic,
    pub(crate) has_gamma: bool,
    pub(crate) has_degree: bool,
    pub(crate) has_coef0: bool,
    /// Whether its function reads the rows' norms, as only one of a dot product may.
    pub(crate) uses_norms: bool,
    /// Whether its features are counts or amounts, so that a scaling must not move their zero.
    pub(crate) is_for_counts: bool,
    pub(crate) is_positive_semidefinite: fn(Parameters) -> bool,
    /// Bounds among the rows whose norm is at most this.
    pub(crate) magnitudes: fn(Parameters, f64) -> Magnitudes,
    /// A sample's share of the [error in `f32`](crate::precision::f32_error), in units of ε.
    pub(crate) f32_error: fn(Parameters, Rounding) -> f64,
}

/// A kernel's checked parameters. Those that it lacks are neutral.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameters {
    pub(crate) gamma: f64,
    pub(crate) coef0: f64,
    pub(crate) degree: u32,
    pub(crate) cutoff: Cutoff,
}

#[derive(Clone, Copy)]
pub(crate) struct Magnitudes {
    /// Of the kernel's values.
    pub(crate) value: f64,
    /// Of the intermediate results that must not overflow.
    pub(crate) intermediate: f64,
}

impl Magnitudes {
    pub(crate) fn both(value: f64) -> Self {
        Self { value, intermediate: value }
    }
}

/// How one sample's statistics are rounded.
#[derive(Clone, Copy)]
pub(crate) struct Rounding {
    /// `s`, the sample's norm, after any centring.
    pub(crate) norm: f64,
    /// `a`, the most roundings of one term of a dot product, counting its inputs.
    pub(crate) depth: f64,
    /// Whether a distance is [expanded](super::statistic).
    pub(crate) is_expanded: bool,
}

impl Rounding {
    /// The error of `exp(−t)` for `t = γ · distance`, whose terms are rounded `extra` times more than a dot product's.
    ///
    /// Expanded, the terms of `t` come to at most `2γ(sₓ + s_z)`, and `exp′ ≤ 1`. Otherwise a relative error in `t`
    /// is scaled by `t·e⁻ᵗ ≤ 0.37`, and `of_inputs` is what the rounding of this sample's values adds.
    pub(crate) fn of_decay(self, gamma: f64, extra: f64, of_inputs: f64) -> f64 {
        let depth = self.depth + extra;
        let of_exponent = if self.is_expanded {
            (depth + 6.0) * gamma * self.norm
        } else {
            0.37 * (depth + 2.0) / 2.0 + of_inputs
        };
        of_exponent + EXP_ERROR / 2.0
    }
}
