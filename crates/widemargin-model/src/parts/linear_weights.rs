//! The `w` of each machine of a linear model.

use widemargin_core::{Csr, Row};

/// The non-zeros of every `w`, also transposed so that one pass over a row serves all machines.
#[derive(Clone, Debug)]
pub struct Weights {
    pub(crate) by_machine: Csr,
    by_column: Csr,
    /// If most columns have no weight, `by_column` saves memory by having rows for these alone.
    used_columns: Option<Vec<u32>>,
}

impl Weights {
    pub fn new(by_machine: Csr) -> Self {
        let width = by_machine.indices.iter().max().map_or(0, |&last| last as usize + 1);
        if width <= 8 * by_machine.values.len() + 4096 {
            let by_column = by_machine.transposed(width, |j| j);
            return Self { by_machine, by_column, used_columns: None };
        }
        let mut columns = by_machine.indices.clone();
        columns.sort_unstable();
        columns.dedup();
        let position = |j: usize| columns.partition_point(|&column| (column as usize) < j);
        let by_column = by_machine.transposed(columns.len(), position);
        Self { by_machine, by_column, used_columns: Some(columns) }
    }

    /// Adds each machine's `w·x` to its sum.
    pub(crate) fn add_products(&self, row: Row<'_>, sums: &mut [f64]) {
        row.for_each(|j, x| {
            let position = match &self.used_columns {
                None => Some(j).filter(|&j| j < self.by_column.rows()),
                Some(columns) => columns.binary_search(&(j as u32)).ok(),
            };
            if let Some(k) = position {
                self.by_column.row(k).for_each(|(machine, weight)| sums[machine] += weight * x);
            }
        });
    }
}
