#![doc = include_str!("../README.md")]

mod error;
mod file;
mod models;
mod parts;
mod predict;
mod preprocess;
mod probability;
mod types;

pub use error::Error;
#[doc(hidden)]
pub use file::atomic_write::Destination;
pub use models::any::Model;
pub use models::classifier::Classifier;
pub use models::detector::Detector;
pub use models::explain::{Placement, Role};
pub use models::regressor::Regressor;
pub use parts::machine::{Machine, SupportVector};
pub use preprocess::label::Label;
pub use preprocess::scaling::{Scale, Scaling};
pub use types::certificate::Certificate;
pub use types::failure::Failure;
pub use types::kind::Kind;
pub use types::multiclass::{MAX_CLASSES, Multiclass};
pub use types::report::Report;
pub use types::rule::Rule;
pub use types::solver::Solver;
pub use types::witness::Witness;
pub use widemargin_core::{
    AsFeatures, AsRow, Column, DataError, Element, Features, IndexBase, Loss, MAX_COLUMNS, Missing,
    Row, Schema, SparseIndex, Stop,
};
#[cfg(feature = "io")]
pub use widemargin_io as io;
pub use widemargin_kernel::{Error as KernelError, Family, Gamma, Kernel};

/// What the `widemargin` crate builds models from. It may change in any release.
#[doc(hidden)]
pub mod training {
    pub use crate::parts::linear_weights::Weights;
    pub use crate::parts::support_vectors::{
        Support, Vectors, compensated_sum_of_rows, sum_of_rows,
    };
    pub use crate::parts::trained::{Objective, Trained};
    pub use crate::predict::scores::Scorer;
    pub use crate::preprocess::scaling::{Scaled, Unlisted};
    pub use crate::probability::calibration::{Calibration, Marks};
    pub use crate::probability::platt::Sigmoid;
    pub use crate::types::fit::Fit;
    pub use crate::types::multiclass::Sides;
}
