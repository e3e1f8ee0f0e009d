//! The three methods of minimisation, and what they share. Each returns a point with a feasible `β`.

pub(crate) mod coordinate;
pub(crate) mod newton;
pub(crate) mod rescale;
mod stall;
pub(crate) mod subgradient;

/// How to minimise. All methods have the same objective.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// Newton for tall data. For wide data coordinate descent, which hands over to Newton if it is slow.
    #[default]
    Auto,
    /// Stochastic, mini-batch or full-batch subgradient descent, with averaging.
    Subgradient,
    /// Semismooth Newton in an augmented Lagrangian.
    Newton,
    /// Dual coordinate descent with shrinking.
    Coordinate,
}
