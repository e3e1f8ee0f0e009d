//! What the commands that train share: the library's estimator and the rows to fit it on.

mod class_weights;
pub mod grid;
pub mod like;
pub mod settings;
pub mod test_set;
mod training_set;
pub mod warnings;

pub use self::class_weights::ClassWeights;
pub use self::training_set::{Purpose, TrainingSet};
