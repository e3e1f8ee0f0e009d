//! In a regression each row has a pair of adjacent variables, which share their kernel values.

use widemargin_core::Element;
use widemargin_qp::Rows;

use crate::tuning::{MIN_PAIR_SAVING, PANEL_ROWS};

/// Removes adjacent repeats from `rows` if that saves time, and returns each one's new position.
pub(crate) fn merge(rows: &mut Vec<usize>) -> Option<Vec<usize>> {
    let runs = || rows.chunk_by(|a, b| a == b);
    let most_distinct = (1.0 - MIN_PAIR_SAVING) * rows.len() as f64;
    if rows.len() <= PANEL_ROWS || runs().count() as f64 > most_distinct {
        return None;
    }
    let positions = runs().enumerate().flat_map(|(k, run)| run.iter().map(move |_| k)).collect();
    rows.dedup();
    Some(positions)
}

/// The columns and weights of a product, with each pair added up, and left out if it cancels.
pub(crate) fn net_terms(terms: impl Iterator<Item = (usize, f64)>) -> (Vec<usize>, Vec<f64>) {
    let mut terms: Vec<_> = terms.collect();
    terms.dedup_by(|later, earlier| {
        let is_pair = later.0 == earlier.0;
        earlier.1 += if is_pair { later.1 } else { 0.0 };
        is_pair
    });
    terms.into_iter().filter(|&(_, weight)| weight != 0.0).unzip()
}

/// Presents [merged](merge) rows as the original list, by copying each value to both of a pair.
pub(crate) struct PairedRows<'a, T> {
    pub(crate) distinct: Box<dyn Rows<T> + 'a>,
    /// The number of distinct rows, and the position among them of each original row.
    pub(crate) len: usize,
    pub(crate) positions: Vec<usize>,
    pub(crate) values: Vec<T>,
}

impl<T: Element> Rows<T> for PairedRows<'_, T> {
    fn fill(&mut self, columns: &[usize], out: &mut [T]) {
        self.values.resize(self.len * columns.len(), T::ZERO);
        self.distinct.fill(columns, &mut self.values);
        let out = out.chunks_mut(self.positions.len());
        for (out, values) in out.zip(self.values.chunks(self.len)) {
            out.iter_mut().zip(&self.positions).for_each(|(out, &k)| *out = values[k]);
        }
    }

    fn add_product(&mut self, columns: &[usize], weights: &[f64], out: &mut [f64]) {
        let mut sums = vec![0.0; self.len];
        self.distinct.add_product(columns, weights, &mut sums);
        out.iter_mut().zip(&self.positions).for_each(|(out, &k)| *out += sums[k]);
    }

    fn batch(&self) -> usize {
        self.distinct.batch()
    }

    fn strongest(&mut self, columns: &[usize]) -> Option<Vec<(T, u32)>> {
        let distinct = self.distinct.strongest(columns)?;
        Some(self.positions.iter().map(|&k| distinct[k]).collect())
    }
}
