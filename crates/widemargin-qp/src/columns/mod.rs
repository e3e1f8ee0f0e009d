//! How the solver gets columns of `Q` and products with them: from the matrix, or through a cache.

mod block_columns;
mod cache;
mod memory_plan;
mod source;

pub(crate) use block_columns::BlockColumns;
pub(crate) use memory_plan::MemoryPlan;
pub(crate) use source::{ColumnSource, exact_product, uncached_product};
