//! What a model does to labels and features before its machines see them.

mod column_statistics;
pub(crate) mod label;
pub(crate) mod scaling;
