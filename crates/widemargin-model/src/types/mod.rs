//! Plain values that models, reports and errors are made of.

mod certificate;
mod failure;
#[doc(hidden)]
mod fit;
mod kind;
mod multiclass;
mod report;
mod rule;
mod solver;
mod witness;

pub use certificate::Certificate;
pub use failure::Failure;
pub use fit::Fit;
pub use kind::Kind;
pub use multiclass::{MAX_CLASSES, Multiclass, Sides};
pub use report::Report;
pub use rule::Rule;
pub use solver::Solver;
pub use witness::Witness;
