//! What a model does to labels and features before its machines see them.

mod column_statistics;
mod fit_scaling;
mod label;
mod scale;
mod scaling;

pub use label::Label;
pub use scale::Scale;
pub use scaling::{Scaled, Scaling, Unlisted};
