#![doc = include_str!("../README.md")]

mod error;
mod format;
mod libsvm;
mod table;

pub use error::{Cause, Error};
pub use format::Format;
pub use libsvm::{Batches, Dataset, Reader, write_libsvm};
pub use table::{DecimalMark, Note, Table, TableFault, TableReader};
pub use widemargin_core::{
    AsFeatures, Column, DataError, Features, IndexBase, Missing, Row, Schema,
};

/// The largest feature index that a file may have: 2³¹ − 1.
pub const MAX_INDEX: u32 = i32::MAX as u32;
/// The most bytes that a line of LIBSVM text may have: 256 MiB.
pub const MAX_LINE: usize = 1 << 28;
/// The most values that a text column may have.
pub const MAX_VALUES: usize = 256;
