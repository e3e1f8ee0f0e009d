//! What the commands say about a model, a search or a set of predictions, as text and as JSON.

pub mod evaluation;
pub mod grid;
pub mod importance;
pub mod summary;
