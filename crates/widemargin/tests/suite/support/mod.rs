//! What several test modules share: inputs, and checks that use none of the solvers' code.

pub mod checks;
pub mod exact;
pub mod inputs;
pub mod reference;
pub mod refusals;
pub mod saved_model;
