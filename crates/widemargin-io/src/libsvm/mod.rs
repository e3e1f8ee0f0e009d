mod dataset;
pub(crate) mod line;
mod reader;
mod writer;

pub use dataset::Dataset;
pub use reader::{Batches, Reader};
pub use writer::write_libsvm;
