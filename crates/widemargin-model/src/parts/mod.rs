//! What a trained model stores: support vectors, coefficients and settings.

#[doc(hidden)]
mod linear_weights;
mod machine;
#[doc(hidden)]
mod support_vectors;
#[doc(hidden)]
mod trained;

pub use linear_weights::Weights;
pub use machine::{Machine, SupportVector};
pub use support_vectors::{Support, Vectors, compensated_sum_of_rows, sum_of_rows};
pub use trained::{Objective, Trained};
