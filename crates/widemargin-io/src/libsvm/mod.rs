//! LIBSVM's text format: `label index:value index:value ...`, with one row on each line.

mod dataset;
mod line;
mod reader;
mod writer;

pub use dataset::Dataset;
pub use reader::{Batches, Reader};
pub use writer::write_libsvm;
