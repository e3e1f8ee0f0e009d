//! The proof of how near the optimum a point is.
//!
//! Any `α = Cβ` with `β` [within its bounds](crate::loss), and with `Σ αᵢyᵢ = 0` if there is a bias,
//! gives a lower bound. With `u = Σ αᵢyᵢxᵢ` and the shortfalls `eᵢ = 1 − yᵢ(w·xᵢ + b)`,
//!
//! ```text
//! lower bound = Σ Cᵢ(βᵢ − ½ softness·βᵢ²) − ½‖u‖²
//! gap         = Σ Cᵢ(loss(eᵢ) − βᵢeᵢ + ½ softness·βᵢ²) + ½‖w − u‖²
//! ```
//!
//! No term of the gap is negative, so nothing cancels.

pub(crate) mod as_stored;
mod optimality;
mod point;

pub(crate) use optimality::{Optimality, StoppingRule};
pub(crate) use point::Point;
