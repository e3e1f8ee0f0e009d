//! What a machine needs of its training set's kernel matrix: memory, and an order of its rows.

use widemargin_gram::Gram;

use crate::problem::{MemoryNeed, Subproblem};
use crate::tuning;

/// The memory that SMO needs for a problem with this many variables.
pub(crate) fn smo_memory_need(gram: &Gram<'_>, variables: usize) -> MemoryNeed {
    let whole = Gram::stored_bytes(variables);
    let working_set = whole.saturating_mul(3).min(tuning::MAX_WORKING_SET_BYTES);
    let cache = if gram.is_costly() { whole.saturating_mul(2) } else { 0 };
    let fixed = variables * (tuning::SMO_BYTES_PER_VARIABLE + gram.packed_len() * size_of::<f64>());
    MemoryNeed {
        fixed,
        useful: working_set.saturating_add(cache).max(tuning::factor_bytes(variables)),
    }
}

/// The same subproblem, with near rows together if that lets the matrix skip far ones.
pub(crate) fn arrange(gram: &Gram<'_>, subproblem: Subproblem) -> Subproblem {
    let Some(order) = gram.order_of(&subproblem.rows) else { return subproblem };
    subproblem.select(&order)
}

#[cfg(test)]
mod tests;
