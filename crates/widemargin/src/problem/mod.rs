//! What a solver is given, and what it returns.

pub(crate) mod calibration_folds;
pub(crate) mod classes;
pub(crate) mod options;
pub(crate) mod scaled_input;
pub(crate) mod settings;
pub(crate) mod solved;
pub(crate) mod subproblem;
