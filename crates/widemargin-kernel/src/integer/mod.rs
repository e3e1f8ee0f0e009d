//! Squared distances from integer dot products, which take a half or a quarter of the instructions of `f32`.
//!
//! Each sample `x` is rounded to `x̃ = origin + step · k`, with integer *levels* `k`. The distances between
//! rounded samples have no cancellation to speak of, so nearly all of their error is the *residual* `‖x − x̃‖`.
//! Data on a grid has none, and its distances then serve `f64` too.
#![cfg_attr(
    not(target_arch = "x86_64"),
    allow(unused, reason = "only x86-64 has the instructions")
)]

mod distances;
mod grid;
mod instructions;
mod multiplier;
mod quantised;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod x86;

pub(crate) use quantised::{Quantised, Wanted};
