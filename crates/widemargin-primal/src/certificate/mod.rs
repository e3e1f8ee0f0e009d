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
//! No term of the gap is negative, so nothing cancels. A regression has `targetᵢ·βᵢ − ε|βᵢ|` in place of the first `βᵢ`, and a
//! term of the gap for each edge of its tube.
//!
//! Under the L1 penalty `α` must also have `‖u‖∞ ≤ 1`, so it is divided by `max(1, ‖u‖∞)`. The lower bound then lacks
//! its last term, and that of the gap becomes `Σ (|wⱼ| − wⱼuⱼ)`.

pub(crate) mod as_stored;
mod optimality;
mod point;

pub(crate) use optimality::{Optimality, StoppingRule};
pub(crate) use point::Point;
