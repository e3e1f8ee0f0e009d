//! Reads the data files and model files that the commands are given.

mod class_names;
mod data;
mod source;

pub use self::class_names::{ClassNames, listed};
pub use self::data::{Data, sparse_for};
pub use self::source::Source;
