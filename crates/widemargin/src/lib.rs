#![doc = include_str!("../README.md")]

mod classes;
mod classifier;
mod destination;
mod dual;
mod error;
mod file;
mod gram;
mod label;
mod machine;
mod multiclass;
mod options;
mod predict;
mod report;
mod schedule;
mod support;
mod svc;

pub use classes::MAX_CLASSES;
pub use classifier::Classifier;
pub use destination::Destination;
pub use error::Error;
pub use label::Label;
pub use machine::{Certificate, Machine, SupportVector};
pub use multiclass::Multiclass;
pub use options::FitOptions;
pub use report::Report;
pub use svc::Svc;
pub use widemargin_core::{
    AsFeatures, AsRow, DataError, Features, IndexBase, Progress, Row, SimdLevel, Stop,
};
#[cfg(feature = "io")]
pub use widemargin_io as io;
pub use widemargin_kernel::{Error as KernelError, Family, Gamma, Kernel};

/// Compiles and runs the examples of the project's own pages.
#[cfg(all(doctest, feature = "io"))]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/library.md")]
struct Pages;
