//! Borrowed views of the caller's samples, whatever their container and number types.

pub(crate) mod convert;
pub(crate) mod element;
pub(crate) mod features;
pub(crate) mod row;
