//! What a trained model stores: support vectors, coefficients and settings.

#[doc(hidden)]
pub(crate) mod linear_weights;
pub(crate) mod machine;
#[doc(hidden)]
pub(crate) mod support_vectors;
#[doc(hidden)]
pub(crate) mod trained;
