//! The `w` of each machine of a linear model.

use widemargin_core::{Csr, Row};

#[derive(Clone, Debug)]
pub struct Weights {
    pub(crate) by_machine: Csr,
    by_column: Csr,
    /// The column of each row of `by_column`, if listing them all would take too much memory.
    columns: Option<Vec<u32>>,
}

impl Weights {
    pub fn new(by_machine: Csr) -> Self {
        let width = by_machine.indices.iter().max().map_or(0, |&last| last as usize + 1);
        if width <= 8 * by_machine.values.len() + 4096 {
            return Self {
                by_column: by_machine.transposed(width, |j| j),
                by_machine,
                columns: None,
            };
        }
        let mut columns = by_machine.indices.clone();
        columns.sort_unstable();
        columns.dedup();
        let number = |j: usize| columns.partition_point(|&column| (column as usize) < j);
        Self {
            by_column: by_machine.transposed(columns.len(), number),
            by_machine,
            columns: Some(columns),
        }
    }

    /// Adds each machine's `w·x` to its sum.
    pub(crate) fn add_products(&self, row: Row<'_>, sums: &mut [f64]) {
        row.for_each(|j, x| {
            let number = match &self.columns {
                None => Some(j).filter(|&j| j < self.by_column.rows()),
                Some(columns) => columns.binary_search(&(j as u32)).ok(),
            };
            if let Some(number) = number {
                self.by_column
                    .row(number)
                    .for_each(|(machine, weight)| sums[machine] += weight * x);
            }
        });
    }
}
