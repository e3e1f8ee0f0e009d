#![doc = include_str!("../README.md")]

#[doc(hidden)]
pub mod compensated;
mod control;
mod convert;
mod csr;
#[doc(hidden)]
pub mod defaults;
mod element;
mod error;
mod features;
#[doc(hidden)]
pub mod lanes;
mod level;
mod loss;
#[doc(hidden)]
pub mod memory;
mod row;
mod schema;
#[doc(hidden)]
pub mod scratch;

#[doc(hidden)]
pub use control::Monitor;
pub use control::{Control, Observer, Progress, Stop};
pub use convert::{AsFeatures, AsRow};
#[doc(hidden)]
pub use csr::Csr;
pub use element::{Element, SparseIndex};
pub use error::DataError;
pub use features::{Features, IndexBase, MAX_COLUMNS};
pub use level::SimdLevel;
pub use loss::Loss;
pub use row::Row;
pub use schema::{Column, Missing, Schema};
