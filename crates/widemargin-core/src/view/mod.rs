//! Borrowed views of samples.

pub(crate) mod convert;
pub(crate) mod element;
pub(crate) mod features;
pub(crate) mod row;
