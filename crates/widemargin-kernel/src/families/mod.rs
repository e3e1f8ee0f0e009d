//! The families of kernels. A new built-in one takes a file here, and its name in [`Family`] and in `built_in!`.

mod chi2;
mod laplacian;
mod linear;
mod polynomial;
pub(crate) mod rbf;
mod sigmoid;
mod tanimoto;

use widemargin_core::Row;
use widemargin_core::lanes::Real;

use crate::function::cutoff::Cutoff;
use crate::function::definition::{Definition, Magnitudes, Parameters};
use crate::function::{number::Number, statistic::Statistic};

/// The kinds of [`Kernel`](crate::Kernel).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Family {
    /// `x·z`
    Linear,
    /// `(γ x·z + coef0)^degree`
    Polynomial,
    /// `exp(−γ ‖x − z‖²)`
    Rbf,
    /// `tanh(γ x·z + coef0)`
    Sigmoid,
    /// The data is the kernel matrix.
    Precomputed,
    /// The caller's own function of two rows.
    Custom,
    /// `exp(−γ ‖x − z‖₁)`
    Laplacian,
    /// `exp(−γ Σ (xᵢ − zᵢ)² / (xᵢ + zᵢ))`
    Chi2,
    /// `x·z / (‖x‖² + ‖z‖² − x·z)`
    Tanimoto,
}

/// Ties each built-in family to its file.
macro_rules! built_in {
    ($($family:ident => $file:ident,)*) => {
        impl Family {
            /// The families that have a formula.
            #[doc(hidden)]
            pub const BUILT_IN: &[Self] = &[$(Self::$family),*];

            pub(crate) fn definition(self) -> Option<&'static Definition> {
                match self {
                    $(Self::$family => Some(&$file::DEFINITION),)*
                    Self::Precomputed | Self::Custom => None,
                }
            }
        }

        impl Formula {
            /// The kernel's value, from the statistic of two rows and the sum of their norms.
            #[inline(always)]
            pub fn value<N: Number>(self, statistic: N, norms: N) -> N {
                match self.family {
                    $(Family::$family => $file::value(self.parameters, statistic, norms),)*
                    Family::Precomputed | Family::Custom => unreachable!("a formula is built in"),
                }
            }
        }
    };
}

built_in! {
    Linear => linear,
    Polynomial => polynomial,
    Rbf => rbf,
    Sigmoid => sigmoid,
    Laplacian => laplacian,
    Chi2 => chi2,
    Tanimoto => tanimoto,
}

impl Family {
    /// A stable name for scripts and files: `linear`, `poly`, `rbf`, `sigmoid`, `laplacian`, `chi2`,
    /// `tanimoto`, `precomputed` or `custom`.
    pub fn name(self) -> &'static str {
        let other = if self == Self::Custom { "custom" } else { "precomputed" };
        self.definition().map_or(other, |it| it.name)
    }

    /// The families that a name can stand for: all but `Custom`, which needs its function.
    #[doc(hidden)]
    pub fn named() -> impl Iterator<Item = Self> {
        Self::BUILT_IN.iter().copied().chain([Self::Precomputed])
    }

    #[doc(hidden)]
    pub fn from_name(name: &str) -> Option<Self> {
        Self::named().find(|family| family.name() == name)
    }

    /// `None` unless it is built in.
    #[doc(hidden)]
    pub fn statistic(self) -> Option<Statistic> {
        self.definition().map(|it| it.statistic)
    }

    #[doc(hidden)]
    pub fn has_gamma(self) -> bool {
        self.definition().is_some_and(|it| it.has_gamma)
    }

    /// Whether its features are counts or amounts, so that a scaling must not move their zero.
    #[doc(hidden)]
    pub fn is_for_counts(self) -> bool {
        self.definition().is_some_and(|it| it.is_for_counts)
    }

    /// Whether it is undefined on negative values.
    #[doc(hidden)]
    pub fn refuses_negative(self) -> bool {
        self.statistic() == Some(Statistic::Chi2Distance)
    }
}

/// A built-in kernel with its parameters checked and known.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Formula {
    family: Family,
    pub(crate) definition: &'static Definition,
    pub(crate) parameters: Parameters,
}

impl Formula {
    /// `None` unless the family is built in.
    pub(crate) fn new(family: Family, parameters: Parameters) -> Option<Self> {
        Some(Self { family, definition: family.definition()?, parameters })
    }

    /// The same formula, in which values that decay to `negligible` may be zero.
    pub fn truncated(self, negligible: f64) -> Self {
        self.with_cutoff(Cutoff::below(negligible))
    }

    pub(crate) fn with_cutoff(self, cutoff: Cutoff) -> Self {
        Self { parameters: Parameters { cutoff, ..self.parameters }, ..self }
    }

    /// What it computes from two rows first.
    #[inline(always)]
    pub fn statistic(self) -> Statistic {
        self.definition.statistic
    }

    /// Whether [`value`](Self::value) reads the norms.
    pub fn uses_norms(self) -> bool {
        self.definition.uses_norms
    }

    /// γ if this is RBF, whose exponent is a dot product of longer rows. That allows some shortcuts.
    #[inline(always)]
    pub fn rbf_gamma(self) -> Option<f64> {
        (self.family == Family::Rbf).then_some(self.parameters.gamma)
    }

    /// Whether the value is the statistic itself.
    #[inline(always)]
    pub fn is_linear(self) -> bool {
        self.family == Family::Linear
    }

    /// The value on two rows in plain `f64`, which every vectorised path approximates.
    pub(crate) fn evaluate(self, x: Row<'_>, z: Row<'_>) -> f64 {
        let statistic = self.statistic();
        let norms = if self.uses_norms() { statistic.norm(x) + statistic.norm(z) } else { 0.0 };
        self.value(statistic.of(x, z), norms)
    }

    /// `K(x, x)`, from the row's norm.
    pub(crate) fn diagonal(self, norm: f64) -> f64 {
        self.value(if self.statistic().is_distance() { 0.0 } else { norm }, 2.0 * norm)
    }

    pub(crate) fn magnitudes(self, norm: f64) -> Magnitudes {
        (self.definition.magnitudes)(self.parameters, norm)
    }

    /// The most that cutting changes a value in `T`. Only functions of a distance are cut.
    pub(crate) fn cut<T: Real>(self) -> f64 {
        if self.statistic().is_distance() { self.parameters.cutoff.error::<T>() } else { 0.0 }
    }
}
