//! Trains one machine on its dual problem, with the QP optimiser and a kernel matrix.
//!
//! Start at [`Smo`], which [`soft_margin`] and [`hard_margin`] each give a method to solve a machine.

mod certify;
mod conditioning;
mod duplicate_rows;
mod formulation;
mod gram;
mod hard_margin;
mod objectives;
mod smo;
mod soft_margin;

pub(crate) use conditioning::{ConditionedRows, can_keep_vectors};
pub(crate) use formulation::Formulation;
pub(crate) use gram::{arrange, smo_memory_need};
pub(crate) use smo::Smo;
