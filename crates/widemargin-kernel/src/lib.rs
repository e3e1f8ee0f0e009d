#![doc = include_str!("../README.md")]

mod auto_gamma;
mod compute;
mod cutoff;
mod error;
mod f32_error;
mod formula;
mod kernel;
mod layout;
mod matrix;
mod one_row;
mod packed;
mod samples;
mod tile;
mod tuning;

pub use error::Error;
pub use kernel::{Family, Gamma, Kernel};
pub use matrix::KernelMatrix;
#[doc(hidden)]
pub use one_row::Panels;
pub use packed::Packed;
pub use widemargin_core::{
    AsFeatures, AsRow, DataError, Element, Features, Row, SimdLevel, SparseIndex,
};
