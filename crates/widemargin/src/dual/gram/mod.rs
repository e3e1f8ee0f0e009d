//! What a machine needs of its training set's kernel matrix: memory, and an order of its rows.

use widemargin_gram::Gram;

use crate::problem::{MemoryNeed, Subproblem};
use crate::tuning;

/// The memory that SMO needs for a problem with this many variables.
pub(crate) fn smo_memory_need(gram: &Gram<'_>, variables: usize) -> MemoryNeed {
    let one_block =
        variables.saturating_mul(variables).saturating_mul(tuning::BLOCK_BYTES_PER_PAIR);
    let enough = match gram.is_costly() {
        false => one_block.min(tuning::MAX_WORKING_SET_BYTES).max(tuning::factor_bytes(variables)),
        // Such a block must leave a third of the share to a cache.
        true if !gram.needs_batches() && one_block <= tuning::MAX_WORKING_SET_BYTES => {
            (one_block / 2 + 1) * 3
        }
        true => (2 * one_block.min(tuning::PREFETCHED_SET_BYTES))
            .saturating_add(tuning::cache_bytes(variables)),
    };
    MemoryNeed {
        fixed: variables * tuning::SMO_BYTES_PER_VARIABLE + gram.row_bytes(variables),
        enough,
    }
}

/// The same subproblem, with near rows together if that lets the matrix skip far ones.
pub(crate) fn arrange(gram: &Gram<'_>, subproblem: Subproblem) -> Subproblem {
    let Some(order) = gram.order_of(&subproblem.rows) else { return subproblem };
    subproblem.select(&order)
}

#[cfg(test)]
mod tests;
