#![doc = include_str!("../README.md")]

mod error;
mod file;
mod models;
mod parts;
mod predict;
mod preprocess;
mod probability;
mod tuning;
mod types;

pub use error::Error;
#[doc(hidden)]
pub use file::Destination;
pub use models::{Classifier, Detector, Model, Placement, Regressor, Role};
pub use parts::{Machine, SupportVector};
pub use preprocess::{Label, Scale, Scaling};
pub use types::{
    Certificate, Failure, Kind, MAX_CLASSES, Multiclass, Report, Rule, Solver, Witness,
};
pub use widemargin_core::{
    AsFeatures, AsRow, Column, DataError, Element, Features, IndexBase, Loss, MAX_COLUMNS, Missing,
    Penalty, Row, Schema, SparseIndex, Stop,
};
#[cfg(feature = "io")]
pub use widemargin_io as io;
pub use widemargin_kernel::{Error as KernelError, Family, Gamma, Kernel};

/// The options of `to_onnx_with`, for the Python package. They may change in any release.
#[cfg(feature = "onnx")]
#[doc(hidden)]
pub mod onnx {
    pub use crate::file::onnx::{Precision, Scores};
}

/// The pieces from which the `widemargin` crate assembles a model. They may change in any release.
#[doc(hidden)]
pub mod training {
    pub use crate::parts::{
        Objective, Support, Trained, Vectors, Weights, compensated_sum_of_rows, sum_of_rows,
    };
    pub use crate::predict::Scorer;
    pub use crate::preprocess::{Scaled, Unlisted};
    pub use crate::probability::{Calibration, DensityMarks, Sigmoid};
    pub use crate::types::{Fit, Sides};
}
