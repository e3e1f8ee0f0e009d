#![doc = include_str!("../README.md")]

#[doc(hidden)]
pub mod compensated;
mod control;
mod csr;
#[doc(hidden)]
pub mod defaults;
mod error;
mod loss;
#[doc(hidden)]
pub mod memory;
mod schema;
#[doc(hidden)]
pub mod scratch;
mod simd;
mod view;

#[doc(hidden)]
pub use control::Monitor;
pub use control::{Control, Observer, Progress, Stop};
#[doc(hidden)]
pub use csr::Csr;
pub use error::{DataError, MAX_COLUMNS};
pub use loss::{Loss, Penalty};
#[doc(hidden)]
pub use schema::is_missing;
pub use schema::{Column, Missing, Schema};
#[doc(hidden)]
pub use simd::lanes;
pub use simd::level::SimdLevel;
#[doc(hidden)]
pub use simd::prefetch::prefetch;
pub use view::convert::{AsFeatures, AsRow};
#[doc(hidden)]
pub use view::element::FloatSlice;
pub use view::element::{Element, SparseIndex};
pub use view::features::Features;
pub use view::row::{IndexBase, Row};
