//! The range and the weighted means of each column, without filling in the zeros of sparse data.

use widemargin_core::memory::{self, OutOfMemory};
use widemargin_core::{Features, Row};

use super::scaling::position;

/// Statistics over the rows of positive weight. A zero counts whether it is stored or not.
pub(super) struct ColumnStatistics<'a> {
    /// In increasing order, every column that may have a non-zero. Results come in this order.
    pub(super) columns: Vec<u32>,
    /// Each row, with its share of the total weight.
    rows: Vec<(Row<'a>, f64)>,
}

impl<'a> ColumnStatistics<'a> {
    pub(super) fn new(x: Features<'a>, weights: Option<&[f64]>) -> Result<Self, OutOfMemory> {
        let weight = |i: usize| weights.map_or(1.0, |weights| weights[i]);
        // Dividing by the largest weight first keeps the total from overflowing.
        let heaviest = (0..x.rows()).map(weight).fold(0.0, f64::max);
        let total: f64 = (0..x.rows()).map(|i| weight(i) / heaviest).sum();
        let counted = (0..x.rows()).filter(|&i| weight(i) > 0.0);
        let mut rows = memory::with_capacity(x.rows())?;
        rows.extend(counted.map(|i| (x.row(i), weight(i) / heaviest / total)));
        let stored = rows.iter().map(|(row, _)| row.stored()).sum();
        let mut columns = memory::with_capacity(x.columns().min(stored))?;
        if x.columns() <= stored {
            columns.extend(0..x.columns() as u32);
        } else {
            columns.extend(rows.iter().flat_map(|(row, _)| row.iter()).map(|(j, _)| j as u32));
        }
        columns.sort_unstable();
        columns.dedup();
        Ok(Self { columns, rows })
    }

    /// Visits the `(position, value, weight share)` of each non-zero, and then all of a column's zeros as one.
    fn visit(&self, mut visit: impl FnMut(usize, f64, f64)) {
        // The count and the weight share of each column's non-zeros.
        let mut non_zeros = vec![(0, 0.0); self.columns.len()];
        for &(row, share) in &self.rows {
            row.for_each(|j, x| {
                if let Some(k) = position(&self.columns, j).filter(|_| x != 0.0) {
                    non_zeros[k] = (non_zeros[k].0 + 1, non_zeros[k].1 + share);
                    visit(k, x, share);
                }
            });
        }
        let with_zeros =
            non_zeros.into_iter().enumerate().filter(|&(_, (count, _))| count < self.rows.len());
        with_zeros.for_each(|(k, (_, share))| visit(k, 0.0, (1.0 - share).max(0.0)));
    }

    pub(super) fn ranges(&self) -> Vec<(f64, f64)> {
        let mut ranges = vec![(f64::INFINITY, f64::NEG_INFINITY); self.columns.len()];
        self.visit(|k, x, _| ranges[k] = (ranges[k].0.min(x), ranges[k].1.max(x)));
        ranges
    }

    /// The weighted mean of `term(position, value)` in each column.
    pub(super) fn means(&self, term: impl Fn(usize, f64) -> f64) -> Vec<f64> {
        let mut means = vec![0.0; self.columns.len()];
        self.visit(|k, x, share| means[k] += share * term(k, x));
        means
    }
}
