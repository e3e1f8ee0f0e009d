#![doc = include_str!("../README.md")]

mod calibrate;
mod data;
mod dual;
mod estimators;
mod metrics;
mod primal;
mod problem;
mod search;
mod train;
mod tuning;

pub use data::folds::Folds;
pub use data::spool::Spool;
pub use estimators::one_class::OneClass;
pub use estimators::svc::Svc;
pub use estimators::svr::Svr;
#[doc(hidden)]
pub use estimators::trainer::Trainer;
#[doc(hidden)]
pub use metrics::ClassCounts;
pub use metrics::{Evaluation, Importance, Metric, permutation_importance};
pub use problem::FitOptions;
pub use search::{Cell, Grid, Parameter, Scores, Tuned};
#[doc(hidden)]
pub use search::{Climb, GridPoint, Round};
pub use widemargin_core::{
    AsFeatures, AsRow, Column, DataError, Element, Features, IndexBase, Loss, MAX_COLUMNS, Missing,
    Penalty, Progress, Row, Schema, SimdLevel, SparseIndex, Stop,
};
#[doc(hidden)]
pub use widemargin_core::{defaults, is_missing, memory};
#[cfg(feature = "io")]
pub use widemargin_io as io;
pub use widemargin_kernel::{Error as KernelError, Family, Gamma, Kernel};
#[doc(hidden)]
pub use widemargin_model::Destination;
#[cfg(feature = "onnx")]
#[doc(hidden)]
pub use widemargin_model::onnx;
pub use widemargin_model::{
    Certificate, Classifier, Detector, Error, Failure, Kind, Label, MAX_CLASSES, Machine, Model,
    Multiclass, Placement, Regressor, Report, Role, Rule, Scale, Scaling, Solver, SupportVector,
    Witness,
};

/// Compiles and runs the examples of the project's own pages.
#[cfg(all(doctest, feature = "io"))]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/library.md")]
#[doc = include_str!("../../../docs/libsvm.md")]
#[doc = include_str!("../../../docs/theory.md")]
struct Pages;

#[cfg(all(doctest, feature = "onnx"))]
#[doc = include_str!("../../../docs/deploy.md")]
struct DeploymentPage;
