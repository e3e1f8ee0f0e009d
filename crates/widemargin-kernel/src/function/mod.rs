//! What a built-in kernel is made of: a statistic of two rows, a function of it, and a bound on its rounding.

pub(crate) mod auto_gamma;
pub(crate) mod cutoff;
pub(crate) mod definition;
pub(crate) mod number;
pub(crate) mod statistic;
pub(crate) mod vectorised;
