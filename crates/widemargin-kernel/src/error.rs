//! The errors of kernels and their matrices.

use widemargin_core::DataError;
use widemargin_core::memory::OutOfMemory;

/// Why a kernel cannot be used on some data.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data is malformed.
    #[error(transparent)]
    Data(#[from] DataError),
    /// A parameter is out of range.
    #[error("{name} must be {allowed}, not {value:?}")]
    Parameter {
        /// The parameter's name.
        name: &'static str,
        /// The value that was given.
        value: f64,
        /// The values that are allowed.
        allowed: &'static str,
    },
    /// The kernel's values, or the variance behind an automatic γ, do not fit an `f64`.
    #[error("the kernel overflows on this data: scale the features, or lower the degree or gamma")]
    Overflow,
    /// The χ² kernel was given a negative value.
    #[error(
        "the chi2 kernel takes no negative values, but {feature} is {value} in row {row}, counting from 0"
    )]
    Negative {
        /// The first such value's row.
        row: usize,
        /// Its column.
        column: usize,
        /// That column as the data names or numbers it.
        feature: String,
        /// The value.
        value: f64,
    },
    /// A precomputed matrix is not square.
    #[error("a precomputed kernel needs a square matrix, not {rows} rows of {columns} columns")]
    NotSquare {
        /// Its rows.
        rows: usize,
        /// Its columns.
        columns: usize,
    },
    /// A precomputed matrix differs from its transpose by more than rounding explains.
    #[error("the precomputed kernel is not symmetric at row {row}, column {column}")]
    NotSymmetric {
        /// The row of one such value.
        row: usize,
        /// Its column.
        column: usize,
    },
    /// A precomputed kernel was asked for a value between two feature rows.
    #[error("a precomputed kernel has no formula to apply to rows")]
    NoFormula,
    /// An automatic γ was needed before [`Kernel::fitted`](crate::Kernel::fitted) gave it a value.
    #[error("an automatic gamma has no value until the kernel is fitted to data")]
    NotFitted,
    /// The weights for an automatic γ are not one finite, non-negative number for each row.
    #[error("there must be one finite, non-negative weight for each row")]
    Weights,
    /// A buffer that grows with the data could not be allocated.
    #[error("{OutOfMemory}")]
    OutOfMemory,
}

impl From<OutOfMemory> for Error {
    fn from(_: OutOfMemory) -> Self {
        Self::OutOfMemory
    }
}
