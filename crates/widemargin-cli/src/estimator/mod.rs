//! What the commands that train share: the library's estimator and the rows to fit it on.

pub mod settings;
pub mod trainer;
pub mod training_set;
pub mod warnings;
