//! Cross-validation over a grid of settings, and a final fit with the best of them.
//!
//! `run` drives a search in *rounds*, each of some cells on some folds. A plain search is one round of
//! everything. In a quick or a timed one, `climb` proposes each round from the scores so far. `jobs` fits a round.

mod axes;
mod c_path;
#[doc(hidden)]
mod climb;
mod fold;
mod grid;
mod jobs;
mod run;
mod score_fold;
mod scoreboard;
mod scores;
mod warm_starts;

pub use axes::GridPoint;
pub use climb::{Climb, Round};
pub(crate) use fold::{Labels, Targets};
pub use grid::{Grid, Parameter};
pub(crate) use run::{Cells, Search, Tunable};
pub use scores::{Cell, Scores, Tuned};
