//! Cross-validation over a grid of settings, and a last fit with the best.

mod grid;
mod judge;
mod metric;
mod path;
mod run;
mod scores;
mod study;
mod task;

pub use self::grid::Grid;
pub(crate) use self::grid::Point;
pub use self::metric::Metric;
pub(crate) use self::run::{Search, Tunable, cells};
pub use self::scores::{Cell, Scores, Tuned};
pub(crate) use self::task::{Goal, Task};
