//! Trains all the machines of a model, under one memory budget and one set of limits.

pub(crate) mod memory_shares;
pub(crate) mod plan;
pub(crate) mod run;
pub(crate) mod stream;
