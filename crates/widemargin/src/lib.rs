#![doc = include_str!("../README.md")]

mod classes;
mod classifier;
mod csr;
mod destination;
mod dual;
mod error;
mod explain;
mod file;
mod gram;
mod hulls;
mod label;
mod machine;
mod multiclass;
mod options;
mod plan;
mod predict;
mod primal;
mod report;
mod schedule;
mod shift;
mod solver;
mod spool;
mod stream;
mod support;
mod svc;
mod weights;
mod witness;

pub use classes::MAX_CLASSES;
pub use classifier::Classifier;
pub use destination::Destination;
pub use error::Error;
pub use explain::{Placement, Role};
pub use label::Label;
pub use machine::{Certificate, Machine, SupportVector};
pub use multiclass::Multiclass;
pub use options::FitOptions;
pub use report::Report;
pub use solver::Solver;
pub use spool::Spool;
pub use svc::Svc;
pub use widemargin_core::{
    AsFeatures, AsRow, DataError, Features, IndexBase, Progress, Row, SimdLevel, Stop,
};
#[cfg(feature = "io")]
pub use widemargin_io as io;
pub use widemargin_kernel::{Error as KernelError, Family, Gamma, Kernel};
pub use widemargin_primal::Loss;
pub use witness::Witness;

/// Compiles and runs the examples of the project's own pages.
#[cfg(all(doctest, feature = "io"))]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/library.md")]
#[doc = include_str!("../../../docs/theory.md")]
struct Pages;
