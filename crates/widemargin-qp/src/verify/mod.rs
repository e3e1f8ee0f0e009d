//! The proof: a bound on the error that updates leave in the gradient, and the check in `f64` that
//! removes that error wherever it could change the audit.

pub(crate) mod constants;
mod error_bound;
mod recheck;
mod symmetric_product;
mod unbounded;

pub(crate) use error_bound::{ErrorBound, PathLength, likely_f64_rounding};
pub(crate) use recheck::LastCheck;
pub(crate) use unbounded::is_on_unbounded_ray;
