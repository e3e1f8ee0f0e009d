//! The failures that a grid search records without giving up.

use std::fmt;

use widemargin_core::Stop;

/// Why one combination of settings in a grid search gave no model, on some fold or on all rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Failure {
    /// The solver reached a limit, or stalled.
    Unfinished(Stop),
    /// See [`Error::NuTooLarge`](crate::Error::NuTooLarge).
    NuTooLarge,
    /// See [`Error::MarginCollapsed`](crate::Error::MarginCollapsed).
    MarginCollapsed,
    /// See [`Error::NotSeparable`](crate::Error::NotSeparable).
    NotSeparable,
    /// A kernel value, or a sum, overflowed `f64`.
    Overflow,
}

impl Failure {
    /// A stable name for scripts: the [stop's](Stop::name), `nu_too_large`, `margin_collapsed`, `not_separable`
    /// or `overflow`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Unfinished(stop) => stop.name(),
            Self::NuTooLarge => "nu_too_large",
            Self::MarginCollapsed => "margin_collapsed",
            Self::NotSeparable => "not_separable",
            Self::Overflow => "overflow",
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unfinished(stop) => write!(f, "the fit {stop}"),
            Self::NuTooLarge => f.write_str("nu is too large for the smaller class"),
            Self::MarginCollapsed => f.write_str("the margin collapses at this nu"),
            Self::NotSeparable => f.write_str("the classes are not separable"),
            Self::Overflow => f.write_str("the kernel, or a sum, overflows"),
        }
    }
}
