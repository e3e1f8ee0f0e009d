//! One module for each command, each with a `run` that takes its flags.

pub mod cv;
pub mod evaluate;
pub mod example;
pub mod explain;
pub mod export;
pub mod importance;
pub mod inspect;
pub mod libsvm;
pub mod plot;
pub mod predict;
pub mod train;
pub mod tune;
