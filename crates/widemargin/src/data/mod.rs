//! Ways to hold and divide the training rows.

pub(crate) mod folds;
mod holdout;
pub(crate) mod spool;
