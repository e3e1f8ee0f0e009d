#![doc = include_str!("../README.md")]

mod accessors;
mod calibrate;
mod calibration;
mod certificate;
mod certify;
mod classes;
mod classifier;
mod copies;
mod coupling;
mod deal;
mod destination;
mod detector;
mod dual;
mod dual_problem;
mod error;
mod explain;
mod f32_bounds;
mod failure;
mod favourites;
mod file;
mod fit;
mod folds;
mod formulation;
mod gram;
mod hulls;
mod input;
mod kind;
mod label;
mod machine;
mod members;
mod model;
mod multiclass;
mod objectives;
mod one_class;
mod options;
mod plan;
mod platt_fit;
mod predict;
mod predict_one;
mod primal;
mod regressor;
mod report;
mod rule;
mod scaling;
mod schedule;
mod scoring;
mod search;
mod settings;
mod shift;
mod sigmoid;
mod smo;
mod solved;
mod solver;
mod splits;
mod spool;
mod stored;
mod stream;
mod support;
mod svc;
mod svr;
mod tasks;
mod trained;
mod tuning;
mod twins;
mod weights;
mod witness;

pub use certificate::Certificate;
pub use classifier::Classifier;
#[doc(hidden)]
pub use destination::Destination;
pub use detector::Detector;
pub use error::Error;
pub use explain::{Placement, Role};
pub use failure::Failure;
pub use folds::Folds;
pub use kind::Kind;
pub use label::Label;
pub use machine::{Machine, SupportVector};
pub use model::Model;
pub use multiclass::{MAX_CLASSES, Multiclass};
pub use one_class::OneClass;
pub use options::FitOptions;
pub use regressor::Regressor;
pub use report::Report;
pub use rule::Rule;
pub use scaling::{Scale, Scaling};
pub use search::{Cell, Grid, Metric, Scores, Tuned};
pub use solver::Solver;
pub use spool::Spool;
pub use svc::Svc;
pub use svr::Svr;
#[doc(hidden)]
pub use widemargin_core::memory;
pub use widemargin_core::{
    AsFeatures, AsRow, Column, DataError, Element, Features, IndexBase, Loss, MAX_COLUMNS, Missing,
    Progress, Row, Schema, SimdLevel, SparseIndex, Stop,
};
#[cfg(feature = "io")]
pub use widemargin_io as io;
pub use widemargin_kernel::{Error as KernelError, Family, Gamma, Kernel};
pub use witness::Witness;

/// Compiles and runs the examples of the project's own pages.
#[cfg(all(doctest, feature = "io"))]
#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/library.md")]
#[doc = include_str!("../../../docs/libsvm.md")]
#[doc = include_str!("../../../docs/theory.md")]
struct Pages;
