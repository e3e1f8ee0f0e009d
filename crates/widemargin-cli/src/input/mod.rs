//! Reads the data files and model files that the commands are given.

mod class_names;
mod data;
mod model;
mod recipe;
mod source;
mod truth;

pub use self::class_names::ClassNames;
pub use self::data::{Data, ModelInput, read_sparse_for_model};
pub use self::model::{UNKNOWN_KIND, load_model};
pub use self::recipe::Recipe;
pub use self::source::Source;
pub use self::truth::Truth;
