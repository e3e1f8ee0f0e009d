#![doc = include_str!("../README.md")]

mod dataset;
mod error;
mod parse;
mod reader;
mod writer;

pub use dataset::Dataset;
pub use error::{Cause, Error};
pub use reader::{Batches, Reader};
pub use widemargin_core::{AsFeatures, Features, IndexBase};
pub use writer::write_libsvm;

/// The largest feature index that a file may have: 2³¹ − 1.
pub const MAX_INDEX: u32 = i32::MAX as u32;
/// The most bytes that a line may have: 256 MiB.
pub const MAX_LINE: usize = 1 << 28;
