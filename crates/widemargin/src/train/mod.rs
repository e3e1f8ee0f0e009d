//! Trains all the machines of a model, under one memory budget and one set of limits.

mod assemble;
mod memory_shares;
mod plan;
mod progress;
mod run;
mod stream;

pub(crate) use assemble::assemble;
pub(crate) use memory_shares::{MemoryShares, run_in_shares};
pub(crate) use plan::{Algorithm, Plan};
pub(crate) use progress::SharedProgress;
pub(crate) use run::train;
pub(crate) use stream::train_on_spool;
