//! Trains one machine on its dual problem, with the QP optimiser and a kernel matrix.

mod certify;
pub(crate) mod conditioning;
mod duplicate_rows;
pub(crate) mod formulation;
pub(crate) mod gram;
mod hard_margin;
pub(crate) mod instance;
mod objectives;
pub(crate) mod smo;
mod soft_margin;
