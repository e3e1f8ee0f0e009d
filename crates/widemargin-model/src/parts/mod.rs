//! What a trained model stores: support vectors, coefficients and settings.

mod machine;
#[doc(hidden)]
mod support_vectors;
#[doc(hidden)]
mod trained;

pub use machine::{Machine, SupportVector};
pub use support_vectors::{Support, Vectors, Weights, compensated_sum_of_rows, sum_of_rows};
pub use trained::{Objective, Trained};
