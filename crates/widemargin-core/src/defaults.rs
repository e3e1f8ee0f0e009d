//! The defaults that the solvers and the estimators share.

/// The bytes that a fit may use for cached values: 1 GiB.
pub const MEMORY: usize = 1 << 30;

/// The largest KKT violation to accept. It is LIBSVM's default too.
pub const TOLERANCE: f64 = 1e-3;

/// The largest relative duality gap that the exact linear solvers accept.
pub const LINEAR_GAP: f64 = 1e-5;
