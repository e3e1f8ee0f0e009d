//! Chooses how to compute with the samples, and packs them into tiles and queries for that method.

pub(crate) mod bounds;
pub(crate) mod choose;
pub(crate) mod dense;
pub(crate) mod locality;
mod order;
pub(crate) mod prepared;
pub(crate) mod sparse;
