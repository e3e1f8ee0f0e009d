//! What a model does to labels and features before its machines see them.

mod fit_scaling;
mod label;
mod scaling;

pub use label::Label;
pub use scaling::{Scale, Scaled, Scaling, Unlisted};
