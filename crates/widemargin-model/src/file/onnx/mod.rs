//! Writes a model as an ONNX graph of ordinary operators. onnxruntime's own SVM operators work only in `f32`.
//!
//! A row passes through `features`, `kernel`, `machines` and `scores`, which `write` joins.

mod features;
mod graph;
mod kernel;
mod machines;
mod metadata;
mod operators;
mod proto;
mod rbf;
mod row_blocks;
mod scores;
mod statistics;
mod write;

pub use self::graph::Precision;
pub use self::write::Scores;
pub(crate) use self::write::write;
