//! A training set's kernel matrix, and the submatrix of one machine, which is the optimiser's `Q`.

mod in_memory;
mod svr_pairs;

use rayon::prelude::*;
use widemargin_core::{Control, Element, Progress, Stop};
use widemargin_kernel::{KernelMatrix, Packed};
use widemargin_qp::{Matrix, RoughMatrix, Rows};

use self::in_memory::InMemoryMatrix;
use self::svr_pairs::PairedRows;
use crate::problem::{MemoryNeed, Subproblem};
use crate::tuning::{self, CUSTOM_VALUES_PER_CALL, WORK_PER_CALL};

/// The kernel matrix of a whole training set.
pub(crate) struct Gram<'a> {
    matrix: KernelMatrix<'a>,
    /// The multiply-adds of one value, or `None` if the user's own code computes it.
    cost: Option<usize>,
    truncation_error: f64,
    stored: Option<InMemoryMatrix>,
}

impl<'a> Gram<'a> {
    pub(crate) fn new(matrix: KernelMatrix<'a>) -> Self {
        Self {
            cost: matrix.cost(),
            truncation_error: matrix.truncation_error(),
            matrix,
            stored: None,
        }
    }

    /// The multiply-adds of a value on average, where some are skipped.
    fn mean_cost(&self) -> Option<f64> {
        self.cost.map(|cost| cost as f64 * self.matrix.near_share())
    }

    pub(crate) fn is_costly(&self) -> bool {
        self.stored.is_none()
            && self.mean_cost().is_none_or(|cost| cost >= tuning::MIN_COST_TO_CACHE)
    }

    pub(crate) fn stored_bytes(rows: usize) -> usize {
        rows.saturating_mul(rows).saturating_mul(size_of::<f64>())
    }

    /// Stores all values among these rows. A [submatrix](Self::submatrix) may then have no others.
    pub(crate) fn store(&mut self, rows: &[usize], control: Control<'_>) -> Result<(), Stop> {
        self.stored =
            Some(InMemoryMatrix::new(&self.matrix, rows, self.values_per_call(), control)?);
        Ok(())
    }

    /// The memory that SMO needs for a problem with this many variables.
    pub(crate) fn memory_need(&self, variables: usize) -> MemoryNeed {
        let whole = Self::stored_bytes(variables);
        let working_set = whole.saturating_mul(3).min(tuning::MAX_WORKING_SET_BYTES);
        let cache = if self.is_costly() { whole.saturating_mul(2) } else { 0 };
        let packed = if self.stored.is_some() { 0 } else { self.matrix.packed_len() };
        let fixed = variables * (tuning::SMO_BYTES_PER_VARIABLE + packed * size_of::<f64>());
        MemoryNeed {
            fixed,
            useful: working_set.saturating_add(cache).max(tuning::factor_bytes(variables)),
        }
    }

    /// The same subproblem, with near rows together if that lets the matrix skip far ones.
    pub(crate) fn arrange(&self, subproblem: Subproblem) -> Subproblem {
        let Some(ranks) = self.matrix.ranks() else { return subproblem };
        let mut order = Vec::from_iter(0..subproblem.rows.len());
        order.par_sort_unstable_by_key(|&k| ranks[subproblem.rows[k]]);
        subproblem.select(&order)
    }

    /// The matrix whose variable `k` is training row `rows[k]`. Adjacent ones may be the same row.
    pub(crate) fn submatrix(&'a self, rows: &'a [usize]) -> Submatrix<'a> {
        Submatrix { gram: self, rows, offers_f32: self.stored.is_none() }
    }

    /// `Σ u·K(row, x)` over the terms `(row, u)`, for each training row `x` in `at`.
    pub(crate) fn product(&self, at: &[usize], terms: &[(usize, f64)]) -> Vec<f64> {
        let (columns, weights): (Vec<usize>, Vec<f64>) = terms.iter().copied().unzip();
        let mut sums = vec![0.0; at.len()];
        self.matrix.pack::<f64>(at).add_product(&columns, &weights, &mut sums);
        sums
    }

    /// Like [`product`](Self::product), but checks the limits at intervals.
    pub(crate) fn interruptible_product(
        &self,
        at: &[usize],
        terms: &[(usize, f64)],
        control: Control<'_>,
    ) -> Result<Vec<f64>, Stop> {
        let part = |rows| control.poll(&Progress::default()).map(|()| self.product(rows, terms));
        let parts = at.chunks(self.values_per_call().div_ceil(terms.len().max(1))).map(part);
        Ok(parts.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn values_per_call(&self) -> usize {
        let work = WORK_PER_CALL as f64 / self.matrix.near_share().max(tuning::MIN_NEAR_SHARE);
        self.cost.map_or(CUSTOM_VALUES_PER_CALL, |cost| (work as usize).div_ceil(cost))
    }
}

pub(crate) struct Submatrix<'a> {
    pub(crate) gram: &'a Gram<'a>,
    pub(crate) rows: &'a [usize],
    /// If not, the optimiser works in `f64` throughout.
    pub(super) offers_f32: bool,
}

impl Submatrix<'_> {
    fn pack<T: Element>(&self, variables: &[usize]) -> Box<dyn Rows<T> + '_> {
        match &self.gram.stored {
            Some(stored) => Box::new(stored.rows(&self.rows_of(variables), self.rows)),
            None => self.pack_for(variables, Packed::add_product),
        }
    }

    fn pack_for<'s, T: Element>(
        &'s self,
        variables: &[usize],
        product: Product<'s, T>,
    ) -> Box<dyn Rows<T> + 's> {
        let mut rows = self.rows_of(variables);
        let positions = svr_pairs::merge(&mut rows);
        let batch = self.gram.values_per_call() / rows.len().max(1);
        let (packed, row_of) = (self.gram.matrix.pack(&rows), self.rows);
        let distinct = Box::new(PackedRows { packed, product, row_of, columns: Vec::new(), batch });
        let Some(positions) = positions else { return distinct };
        Box::new(PairedRows { distinct, len: rows.len(), positions, values: Vec::new() })
    }

    fn rows_of(&self, variables: &[usize]) -> Vec<usize> {
        variables.iter().map(|&k| self.rows[k]).collect()
    }

    /// A cautious estimate of the rounding error of each `(Kx)ᵢ` in `f64`. Its terms round
    /// independently, each in proportion to `√(KᵢᵢKⱼⱼ)·|xⱼ|` and to a polynomial's degree.
    pub(crate) fn product_error(&self, x: &[f64], degree: u32) -> impl Fn(usize) -> f64 {
        const SAFETY_FACTOR: f64 = 2.0;
        let length = |i: usize| self.entry(i, i).abs().sqrt();
        let terms = (0..x.len()).filter(|&j| x[j] != 0.0).map(|j| x[j] * length(j));
        let unit = SAFETY_FACTOR * f64::from(degree) * f64::EPSILON * terms.fold(0.0, f64::hypot);
        move |i| unit * length(i)
    }

    /// The most that cutting tiny values to zero changes each `(Kx)ᵢ`.
    pub(crate) fn truncation_of_product(&self, x: &[f64]) -> f64 {
        x.iter().map(|x| self.truncation_error() * x.abs()).sum()
    }

    /// Half the median distance in feature space from a typical row to the others. A few far rows
    /// cannot inflate it, and it is at most the radius of the smallest ball around the data.
    pub(crate) fn radius(&self) -> f64 {
        let squared_distance =
            |i, j| (self.entry(i, i) + self.entry(j, j) - 2.0 * self.entry(j, i)).max(0.0);
        let median_from = |j: usize| {
            let distances = (0..self.size()).map(|i| (squared_distance(i, j), i));
            let mut others: Vec<_> = distances.filter(|&(distance, _)| distance > 0.0).collect();
            let middle = others.len().checked_sub(1)? / 2;
            Some(*others.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0)).1)
        };
        let from_typical = median_from(0).and_then(|(_, typical)| median_from(typical));
        from_typical.map_or(0.0, |(square, _)| square.sqrt() / 2.0)
    }
}

impl Matrix for Submatrix<'_> {
    fn size(&self) -> usize {
        self.rows.len()
    }

    fn entry(&self, i: usize, j: usize) -> f64 {
        let (i, j) = (self.rows[i], self.rows[j]);
        let stored = self.gram.stored.as_ref();
        stored.map_or_else(|| self.gram.matrix.entry(i, j), |stored| stored.entry(i, j))
    }

    fn rows(&self, rows: &[usize]) -> Box<dyn Rows<f64> + '_> {
        self.pack(rows)
    }

    fn rough(&self) -> Option<&dyn RoughMatrix> {
        self.gram.matrix.f32_error(0).filter(|_| self.offers_f32).map(|_| self as _)
    }

    fn is_costly(&self) -> bool {
        self.gram.is_costly()
    }

    fn repeats(&self, i: usize) -> bool {
        i > 0 && self.rows[i] == self.rows[i - 1]
    }

    fn truncation_error(&self) -> f64 {
        self.gram.truncation_error
    }

    fn density(&self) -> f64 {
        self.gram.matrix.near_share()
    }

    fn value_time(&self) -> f64 {
        let rows_per_variable = if self.size() > 1 && self.repeats(1) { 0.5 } else { 1.0 };
        let cost =
            self.gram.stored.as_ref().map_or(self.gram.mean_cost(), |_| Some(tuning::STORED_COST));
        rows_per_variable * tuning::MULTIPLY_ADD_TIME * cost.unwrap_or(tuning::CUSTOM_COST)
    }

    fn rows_at_once(&self) -> usize {
        tuning::rows_at_once(self.gram.matrix.packed_len(), self.density())
    }

    fn needs_batches(&self) -> bool {
        self.gram.matrix.gains_from_batches()
            || self.gram.cost.is_none_or(|cost| cost > tuning::MAX_UNBATCHED_COST)
    }
}

impl RoughMatrix for Submatrix<'_> {
    fn rows(&self, rows: &[usize]) -> Box<dyn Rows<f32> + '_> {
        self.pack(rows)
    }

    fn error(&self, i: usize) -> f64 {
        self.gram.matrix.f32_error(self.rows[i]).unwrap_or(f64::INFINITY)
    }

    fn summing_error(&self, i: usize) -> f64 {
        self.gram.matrix.f32_summing_error(self.rows[i]).unwrap_or(f64::INFINITY)
    }

    fn error_shares(&self, rows: &[usize]) -> Option<Box<dyn Rows<f32> + '_>> {
        Some(self.pack_for(rows, Packed::add_error_shares))
    }
}

/// A method that adds the product with some columns and their weights.
type Product<'a, T> = fn(&mut Packed<'a, T>, &[usize], &[f64], &mut [f64]);

/// Rows whose values are computed on demand. Column `k` is training row `row_of[k]`.
struct PackedRows<'a, T> {
    packed: Packed<'a, T>,
    product: Product<'a, T>,
    row_of: &'a [usize],
    columns: Vec<usize>,
    batch: usize,
}

impl<T: Element> Rows<T> for PackedRows<'_, T> {
    fn fill(&mut self, columns: &[usize], out: &mut [T]) {
        self.columns.clear();
        self.columns.extend(columns.iter().map(|&k| self.row_of[k]));
        self.packed.fill(&self.columns, out);
    }

    fn add_product(&mut self, columns: &[usize], weights: &[f64], out: &mut [f64]) {
        let terms = columns.iter().map(|&k| self.row_of[k]).zip(weights.iter().copied());
        let (columns, weights) = svr_pairs::net_terms(terms);
        (self.product)(&mut self.packed, &columns, &weights, out);
    }

    fn batch(&self) -> usize {
        self.batch
    }

    fn strongest(&mut self, columns: &[usize]) -> Option<Vec<(T, u32)>> {
        Some(self.packed.strongest(&Vec::from_iter(columns.iter().map(|&k| self.row_of[k]))))
    }
}

#[cfg(test)]
mod tests;
