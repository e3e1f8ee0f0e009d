//! The public types of model, and their methods.

mod accessors;
pub(crate) mod any;
pub(crate) mod classifier;
pub(crate) mod detector;
pub(crate) mod explain;
pub(crate) mod regressor;
mod save_load;
