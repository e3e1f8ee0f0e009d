#![doc = include_str!("../README.md")]

mod compute;
mod error;
mod evaluator;
mod f32_error;
mod families;
mod function;
mod integer;
mod kernel;
mod layout;
mod matrix;
mod one_row;
mod packed;
mod quantise;
mod samples;
mod tile;
mod tuning;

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
#[doc(hidden)]
pub use one_row::Panels;
pub use packed::Packed;
pub use widemargin_core::{
    AsFeatures, AsRow, DataError, Element, Features, Row, SimdLevel, SparseIndex,
};
