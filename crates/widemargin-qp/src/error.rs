//! The ways that a run can fail or be cut short.

use widemargin_core::Stop;
use widemargin_core::memory::OutOfMemory;

/// Why a problem has no solution to return.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A vector does not have one value for each variable.
    #[error("{what} has {found} values for {expected} variables")]
    Length {
        /// Which vector.
        what: &'static str,
        /// Its length.
        found: usize,
        /// The number of variables.
        expected: usize,
    },
    /// A value or a setting is out of range. The text says what is allowed.
    #[error("{0}")]
    Invalid(&'static str),
    /// No value lies within a variable's bounds.
    #[error("no value lies within the bounds of variable {variable}")]
    EmptyBox {
        /// The first such variable.
        variable: usize,
    },
    /// A group cannot reach its sum within its bounds.
    #[error("group {group} must sum to {sum}, but its bounds allow only {least} to {most}")]
    Infeasible {
        /// The first such group.
        group: usize,
        /// The sum that it must have.
        sum: f64,
        /// The sum of its lower bounds.
        least: f64,
        /// The sum of its upper bounds.
        most: f64,
    },
    /// The objective decreases without limit along a feasible ray, as far as `f64` can tell.
    #[error("the objective is unbounded below")]
    Unbounded,
    /// The matrix gave NaN or an infinity, or the gradient overflowed.
    #[error("the matrix holds a value that is not finite, or its products overflow")]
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

/// Ends the outer loop early. After a `Stop` there is still a point to return, and after a `Fail` none.
#[derive(Debug)]
pub(crate) enum Halt {
    Stop(Stop),
    Fail(Error),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<OutOfMemory> for Halt {
    fn from(error: OutOfMemory) -> Self {
        Self::Fail(error.into())
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Fail(error)
    }
}
