#![doc = include_str!("../README.md")]

mod compute;
mod error;
mod evaluator;
mod families;
mod function;
mod integer;
mod kernel;
mod layout;
mod matrix;
mod packed;
mod precision;
mod samples;
mod tile;
mod tuning;

#[doc(hidden)]
pub use compute::one_row::Panels;
pub use error::Error;
pub use families::Family;
#[doc(hidden)]
pub use families::Formula;
#[doc(hidden)]
pub use function::{cutoff::Cutoff, number::Number, statistic::Statistic};
pub use kernel::{Gamma, Kernel};
pub use matrix::KernelMatrix;
#[doc(hidden)]
pub use matrix::Shortcuts;
pub use packed::Packed;
pub use widemargin_core::{
    AsFeatures, AsRow, DataError, Element, Features, Row, SimdLevel, SparseIndex,
};
