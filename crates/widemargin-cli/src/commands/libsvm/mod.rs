//! `svm-train` and `svm-predict`: LIBSVM's two programs, with their options and their output.

mod log;
mod nu;
pub mod predict;
mod predictions;
pub mod train;
mod training_file;
