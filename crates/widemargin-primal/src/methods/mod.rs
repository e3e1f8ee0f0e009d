//! The methods of minimisation, and what they share. Each returns a point with a feasible `β`.

mod conjugate_gradients;
pub(crate) mod coordinate;
pub(crate) mod hessian;
pub(crate) mod l1;
pub(crate) mod newton;
pub(crate) mod rescale;
mod row_set;
mod stall;
pub(crate) mod subgradient;

use widemargin_core::Monitor;

use crate::certificate::StoppingRule;
use crate::data::Design;

/// How to minimise. All methods have the same objective.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// Newton for tall data. For wide data coordinate descent, which hands over to Newton if it is slow.
    #[default]
    Auto,
    /// Stochastic, mini-batch or full-batch subgradient descent, with averaging.
    Subgradient,
    /// Semismooth Newton in an augmented Lagrangian. The L1 penalty has only this method, as proximal Newton.
    Newton,
    /// Dual coordinate descent with shrinking.
    Coordinate,
}

/// What a method is given. It passes from one method to the next, so their iterations add up.
pub(crate) struct Setup<'a> {
    pub(crate) design: &'a Design<'a>,
    pub(crate) rule: StoppingRule,
    pub(crate) seed: u64,
    pub(crate) memory: usize,
    pub(crate) monitor: Monitor<'a>,
}
