//! Plain values that models, reports and errors are made of.

pub(crate) mod certificate;
pub(crate) mod failure;
#[doc(hidden)]
pub(crate) mod fit;
pub(crate) mod kind;
pub(crate) mod multiclass;
pub(crate) mod report;
pub(crate) mod rule;
pub(crate) mod solver;
pub(crate) mod witness;
