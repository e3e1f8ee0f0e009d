//! In regression each row has two neighbouring variables. Their kernel values are computed once.

use widemargin_core::Element;
use widemargin_qp::Rows;

/// Spreading values out again costs something, so twins are merged only if this share of rows goes.
const WORTHWHILE: f64 = 0.2;
/// This many rows fill one panel, and cost no less by being fewer.
const FEW: usize = 64;

/// Leaves one of each run of equal rows, if that pays, and returns where each has gone.
pub(crate) fn merge(rows: &mut Vec<usize>) -> Option<Vec<usize>> {
    let runs = || rows.chunk_by(|a, b| a == b);
    if rows.len() <= FEW || runs().count() as f64 > (1.0 - WORTHWHILE) * rows.len() as f64 {
        return None;
    }
    let places =
        runs().enumerate().flat_map(|(place, run)| run.iter().map(move |_| place)).collect();
    rows.dedup();
    Some(places)
}

/// The columns and weights of a product, with twins added up and those that cancel left out.
pub(crate) fn net(terms: impl Iterator<Item = (usize, f64)>) -> (Vec<usize>, Vec<f64>) {
    let mut terms: Vec<_> = terms.collect();
    terms.dedup_by(|later, earlier| {
        let are_twins = later.0 == earlier.0;
        earlier.1 += if are_twins { later.1 } else { 0.0 };
        are_twins
    });
    terms.into_iter().filter(|&(_, weight)| weight != 0.0).unzip()
}

/// [Merged](merge) rows, presented as they were.
pub(crate) struct Twins<'a, T> {
    distinct: Box<dyn Rows<T> + 'a>,
    len: usize,
    places: Vec<usize>,
    values: Vec<T>,
}

impl<'a, T> Twins<'a, T> {
    pub(crate) fn new(distinct: Box<dyn Rows<T> + 'a>, places: Vec<usize>) -> Self {
        let len = places.last().map_or(0, |last| last + 1);
        Self { distinct, len, places, values: Vec::new() }
    }
}

impl<T: Element> Rows<T> for Twins<'_, T> {
    fn fill(&mut self, columns: &[usize], out: &mut [T]) {
        self.values.resize(self.len * columns.len(), T::ZERO);
        self.distinct.fill(columns, &mut self.values);
        for (out, values) in out.chunks_mut(self.places.len()).zip(self.values.chunks(self.len)) {
            out.iter_mut().zip(&self.places).for_each(|(out, &place)| *out = values[place]);
        }
    }

    fn add_product(&mut self, columns: &[usize], weights: &[f64], out: &mut [f64]) {
        let mut sums = vec![0.0; self.len];
        self.distinct.add_product(columns, weights, &mut sums);
        out.iter_mut().zip(&self.places).for_each(|(out, &place)| *out += sums[place]);
    }

    fn batch(&self) -> usize {
        self.distinct.batch()
    }
}
