#![doc = include_str!("../README.md")]

mod calibration;
mod certify;
mod classes;
mod classifier;
mod copies;
mod coupling;
mod deal;
mod destination;
mod detector;
mod dual;
mod error;
mod explain;
mod favourites;
mod file;
mod folds;
mod formulation;
mod gram;
mod hulls;
mod input;
mod label;
mod machine;
mod members;
mod model;
mod multiclass;
mod objectives;
mod one_class;
mod options;
mod plan;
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
mod solver;
mod spool;
mod stored;
mod stream;
mod support;
mod svc;
mod svr;
mod tasks;
mod trained;
mod twins;
mod weights;
mod witness;

pub use classes::MAX_CLASSES;
pub use classifier::Classifier;
#[doc(hidden)]
pub use destination::Destination;
pub use detector::Detector;
pub use error::Error;
pub use explain::{Placement, Role};
pub use folds::Folds;
pub use label::Label;
pub use machine::{Certificate, Machine, SupportVector};
pub use model::{Kind, Model};
pub use multiclass::Multiclass;
pub use one_class::OneClass;
pub use options::FitOptions;
pub use regressor::Regressor;
pub use report::Report;
pub use rule::Rule;
pub use scaling::{Scale, Scaling};
pub use search::{Cell, Failure, Grid, Metric, Scores, Tuned};
pub use solver::Solver;
pub use spool::Spool;
pub use svc::Svc;
pub use svr::Svr;
#[doc(hidden)]
pub use widemargin_core::memory;
pub use widemargin_core::{
    AsFeatures, AsRow, Column, DataError, Element, Features, IndexBase, MAX_COLUMNS, Missing,
    Progress, Row, Schema, SimdLevel, SparseIndex, Stop,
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
#[doc = include_str!("../../../docs/libsvm.md")]
#[doc = include_str!("../../../docs/theory.md")]
struct Pages;
