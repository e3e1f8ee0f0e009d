//! Ways to hold and divide the training rows.

pub(crate) mod folds;
pub(crate) mod spool;
