//! Plain values that models, reports and errors are made of.

mod certificate;
mod failure;
mod kind;
mod multiclass;
mod report;
mod rule;
mod solver;
mod witness;

pub use certificate::Certificate;
pub use failure::Failure;
pub use kind::Kind;
pub use multiclass::{MAX_CLASSES, Multiclass, Sides};
pub use report::{Fit, Report};
pub use rule::Rule;
pub use solver::Solver;
pub use witness::Witness;
