#![doc = include_str!("../README.md")]

mod error;
mod format;
mod libsvm;
mod limits;
mod number;
mod source;
mod table;

pub use error::{Cause, Error, TableFault};
pub use format::Format;
pub use libsvm::{Batches, Dataset, Reader, write_libsvm};
pub use limits::{MAX_INDEX, MAX_LINE, MAX_VALUES};
pub use table::{DecimalMark, Note, Table, TableReader};
pub use widemargin_core::{
    AsFeatures, Column, DataError, Features, IndexBase, Missing, Row, Schema,
};
