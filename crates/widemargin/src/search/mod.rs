//! Cross-validation over a grid of settings, and a final fit with the best of them.

mod c_path;
mod fold;
mod grid;
mod jobs;
mod metric;
mod run;
mod score_fold;
mod scores;

pub(crate) use fold::{Labels, Targets};
pub use grid::Grid;
pub(crate) use grid::GridPoint;
pub use metric::Metric;
pub(crate) use run::{Search, Tunable, cells};
pub use scores::{Cell, Scores, Tuned};
