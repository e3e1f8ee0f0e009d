//! How good predictions are. Searches, tests and importances all get their figures here.

#[doc(hidden)]
mod class_counts;
mod evaluation;
mod importance;
mod mean;
mod metric;
mod ranking;

pub use class_counts::ClassCounts;
pub use evaluation::Evaluation;
pub use importance::{Importance, permutation_importance};
pub(crate) use mean::{plain_mean, spread};
pub use metric::Metric;
