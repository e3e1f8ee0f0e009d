//! The SVG pictures of `plot`, and of each `--plot`.
//!
//! A `scene` is a model with its rows, and a `slice` evaluates it along one or two features. Each
//! picture draws on a `canvas`, within a `frame` of titles and axes.

pub mod bar_chart;
mod canvas;
pub mod curves;
mod frame;
pub mod heat_map;
pub mod histogram;
mod marks;
pub mod one_feature;
pub mod regression;
mod scene;
mod slice;
mod text;
pub mod two_features;

pub use self::{scene::Scene, slice::Slice};
