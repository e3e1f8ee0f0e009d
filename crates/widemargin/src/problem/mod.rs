//! What a solver is given, and what it returns. Nothing here knows how a problem is solved.

mod calibration_folds;
mod classes;
mod decomposition;
mod options;
mod request;
mod settings;
mod subproblem;

pub(crate) use calibration_folds::{
    CalibrationFold, FOLD_RELAXATION, HeldOut, HeldOutRow, solve_folds_in_parallel,
};
pub(crate) use classes::{ClassRows, class_penalties};
pub(crate) use decomposition::Decomposition;
pub use options::FitOptions;
pub(crate) use request::{MemoryNeed, Request, SolveResult, Solved, SolvedWithFolds, Tolerances};
pub(crate) use settings::Settings;
pub(crate) use subproblem::Subproblem;
