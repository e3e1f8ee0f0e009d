//! Fits the probabilities of a model to the decision values of held-out rows.

pub(crate) mod density_marks;
pub(crate) mod platt;
