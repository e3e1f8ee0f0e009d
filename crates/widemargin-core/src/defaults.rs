//! The defaults that the solvers and the estimators share.

/// The bytes that a fit may use for cached values: 1 GiB.
pub const MEMORY: usize = 1 << 30;

/// The largest KKT violation to accept. It is LIBSVM's default too.
pub const TOLERANCE: f64 = 1e-3;

/// The largest relative duality gap that the exact linear solvers accept.
pub const LINEAR_GAP: f64 = 1e-5;

/// The ν of a machine that needs one and is given none, as in LIBSVM.
pub const NU: f64 = 0.5;

/// The degree of a polynomial kernel that is given none, as in LIBSVM.
pub const DEGREE: u32 = 3;

/// The texts that stand for a missing cell of a table.
pub const MISSING_MARKERS: [&str; 6] = ["NA", "N/A", "#N/A", "NaN", "null", "?"];
