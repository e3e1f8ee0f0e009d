//! Fits the probabilities of a model to the decision values of held-out rows.

pub(crate) mod held_out;
pub(crate) mod platt;
