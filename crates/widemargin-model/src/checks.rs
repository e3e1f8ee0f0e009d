//! Checks of settings and arguments, which this crate and `widemargin` share.

use crate::{Error, IndexBase};

#[doc(hidden)]
impl Error {
    /// Fails with [`Error::Setting`] unless `holds`. Callers test for what is allowed, so that NaN fails.
    pub fn require(
        holds: bool,
        name: &'static str,
        value: f64,
        allowed: &'static str,
    ) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::Setting { name, value, allowed }) }
    }

    pub fn require_positive(name: &'static str, value: f64) -> Result<(), Self> {
        Self::require(value > 0.0 && value.is_finite(), name, value, "positive and finite")
    }

    pub fn require_non_negative(name: &'static str, value: f64) -> Result<(), Self> {
        Self::require(value >= 0.0 && value.is_finite(), name, value, "finite and not negative")
    }

    pub fn require_sample_weights(weights: &[f64], rows: usize) -> Result<(), Self> {
        Self::require_length("weights", weights, rows)?;
        weights.iter().try_for_each(|&weight| Self::require_non_negative("a sample weight", weight))
    }

    /// Checks one row's `Cᵢ`, which can overflow or underflow although each of its factors is valid.
    pub fn require_penalty(value: f64) -> Result<(), Self> {
        Self::require_positive("C times a row's weights", value)
    }

    pub fn require_nu(nu: f64) -> Result<(), Self> {
        Self::require(0.0 < nu && nu <= 1.0, "nu", nu, "above 0 and at most 1")
    }

    /// Fails with [`Error::Conflict`] and the reason of the first condition that is true.
    pub fn refuse<const N: usize>(conflicts: [(bool, &'static str); N]) -> Result<(), Self> {
        let first = conflicts.into_iter().find(|&(holds, _)| holds);
        first.map_or(Ok(()), |(_, reason)| Err(Self::Conflict(reason)))
    }

    pub fn require_length<T>(what: &'static str, values: &[T], rows: usize) -> Result<(), Self> {
        let found = values.len();
        if found == rows { Ok(()) } else { Err(Self::Length { what, found, rows }) }
    }

    /// Fails if two files number their columns differently. `None`, for rows from no such file, always passes.
    pub fn require_index_base(
        expected: Option<IndexBase>,
        found: Option<IndexBase>,
    ) -> Result<(), Self> {
        match expected.zip(found) {
            Some((expected, found)) if expected != found => Err(Self::IndexBase { expected }),
            _ => Ok(()),
        }
    }
}
