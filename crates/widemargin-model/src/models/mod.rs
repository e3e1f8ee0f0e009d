//! The public types of model, and their methods.

mod accessors;
mod any;
mod classifier;
mod detector;
mod explain;
mod regressor;
mod save_load;

pub use any::Model;
pub use classifier::Classifier;
pub use detector::Detector;
pub use explain::{Placement, Role};
pub use regressor::Regressor;
