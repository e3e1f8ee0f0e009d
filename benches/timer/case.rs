//! The command line: which library to time, and on what problem.

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

#[derive(Parser)]
pub struct Case {
    pub library: Library,
    /// LIBSVM text. Without it the rows are generated.
    #[arg(long)]
    pub data: Option<PathBuf>,
    /// The rows to predict [default: the training rows]
    #[arg(long)]
    pub test: Option<PathBuf>,
    /// How many rows to generate
    #[arg(long, required_unless_present = "data")]
    pub rows: Option<usize>,
    #[arg(long, default_value_t = 1.0)]
    pub c: f64,
    /// Without it the kernel is linear
    #[arg(long)]
    pub gamma: Option<f64>,
    /// Makes it a regression
    #[arg(long)]
    pub epsilon: Option<f64>,
    /// The instruction set to force on widemargin
    #[arg(long)]
    pub simd: Option<String>,
    /// widemargin's memory budget, in MiB
    #[arg(long, default_value_t = 1024)]
    pub memory_mb: usize,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Library {
    Widemargin,
    #[cfg(feature = "rivals")]
    LibsvmRs,
    #[cfg(feature = "rivals")]
    LinfaSvm,
    #[cfg(feature = "rivals")]
    Smartcore,
}
