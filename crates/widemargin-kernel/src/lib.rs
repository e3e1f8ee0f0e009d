#![doc = include_str!("../README.md")]

mod dense;
mod error;
mod formula;
mod fused;
mod gamma;
mod kernel;
mod layout;
mod lone;
mod matrix;
mod packed;
mod reduce;
mod rounding;
mod sparse;
mod tile;
mod transform;

pub use error::Error;
pub use kernel::{Family, Gamma, Kernel};
#[doc(hidden)]
pub use lone::Panels;
pub use matrix::KernelMatrix;
pub use packed::Packed;
pub use widemargin_core::{
    AsFeatures, AsRow, DataError, Element, Features, Row, SimdLevel, SparseIndex,
};
