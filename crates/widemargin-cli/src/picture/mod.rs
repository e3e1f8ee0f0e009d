//! The SVG pictures of `plot` and `tune --plot`.

mod canvas;
mod frame;
pub mod heat_map;
pub mod histogram;
mod marks;
pub mod one_feature;
pub mod regression;
pub mod scene;
pub mod slice;
mod text;
pub mod two_features;
