//! The crate's error, and the checks that raise it.

use widemargin_core::DataError;
use widemargin_core::memory::OutOfMemory;

/// Why a problem has no solution to return.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The features are malformed.
    #[error(transparent)]
    Data(#[from] DataError),
    /// A vector has the wrong length.
    #[error("there are {found} {what} where {expected} are expected")]
    Length {
        /// Which vector.
        what: &'static str,
        /// Its length.
        found: usize,
        /// The length that it must have.
        expected: usize,
    },
    /// A value is out of range, or a setting cannot be honoured. The text says what is allowed.
    #[error("{0}")]
    Invalid(&'static str),
    /// The numbers have left the range of `f64`.
    #[error("the objective overflows: scale the features, or lower C")]
    NotFinite,
    /// A buffer that grows with the data could not be allocated.
    #[error("{OutOfMemory}")]
    OutOfMemory,
}

impl From<OutOfMemory> for Error {
    fn from(_: OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}

/// Fails with `rule` unless it holds. Callers test for what is allowed, so that NaN fails.
pub(crate) fn require(holds: bool, rule: &'static str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Invalid(rule)) }
}

pub(crate) fn require_len(what: &'static str, found: usize, expected: usize) -> Result<(), Error> {
    if found == expected { Ok(()) } else { Err(Error::Length { what, found, expected }) }
}

pub(crate) fn is_positive(value: f64) -> bool {
    value > 0.0 && value.is_finite()
}
