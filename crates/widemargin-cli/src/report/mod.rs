//! What the commands say about a model, a search or a set of predictions, as text and as JSON.

pub mod confusion;
pub mod grid;
pub mod residuals;
pub mod summary;
