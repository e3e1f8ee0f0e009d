//! Decision values and classes, for one row or for a batch.

mod batch;
mod f32_bounds;
mod likely_class;
mod one_row;
mod product;
#[doc(hidden)]
mod scores;
mod tournament;

pub use scores::Scorer;
