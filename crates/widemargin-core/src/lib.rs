#![doc = include_str!("../README.md")]

#[doc(hidden)]
pub mod compensated;
mod control;
mod convert;
mod element;
mod error;
mod features;
#[doc(hidden)]
pub mod lanes;
mod level;
#[doc(hidden)]
pub mod memory;
mod row;
mod schema;
#[doc(hidden)]
pub mod scratch;

pub use control::{Control, Observer, Progress, Stop};
pub use convert::{AsFeatures, AsRow};
pub use element::{Element, SparseIndex};
pub use error::DataError;
pub use features::{Features, IndexBase, MAX_COLUMNS};
pub use level::SimdLevel;
pub use row::Row;
pub use schema::{Column, Missing, Schema};
