//! Ways to hold and divide the training rows.

mod fold_assignment;
pub(crate) mod folds;
pub(crate) mod spool;
