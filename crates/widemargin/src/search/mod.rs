//! Cross-validation over a grid of settings, and a last fit with the best.

mod c_path;
mod fold;
mod grid;
mod jobs;
mod metric;
mod run;
mod score_fold;
mod scores;

pub(crate) use self::fold::{Goal, Task};
pub use self::grid::Grid;
pub(crate) use self::grid::Point;
pub use self::metric::Metric;
pub(crate) use self::run::{Search, Tunable, cells};
pub use self::scores::{Cell, Scores, Tuned};
