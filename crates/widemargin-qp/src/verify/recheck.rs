//! The check in `f64`, which recomputes only the gradients that could change the audit.
//!
//! A variable at zero adds nothing to the objective. If it is also on a bound, and meets the KKT
//! conditions by more than its gradient's error bound, it adds nothing to the gap, the violation or
//! the multiplier either. All other gradients are recomputed, so the audit is what a full
//! recomputation would give.

use widemargin_core::lanes::Real;
use widemargin_core::{Monitor, SimdLevel};

use super::ErrorBound;
use super::symmetric_product::symmetric_product;
use crate::columns::{ColumnSource, uncached_product};
use crate::error::Halt;
use crate::linalg::{SparseVector, l1_norm};
use crate::problem::{Extremes, Iterate};
use crate::tuning;

/// The point of the last check and its exact rows of `Qx`. The next check need only add the step since.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct LastCheck {
    x: Vec<f64>,
    product: Vec<Option<f64>>,
}

impl LastCheck {
    /// Stands for a check of a point whose `Qx` has just been computed afresh in `f64`.
    pub(crate) fn exact(iterate: &Iterate<'_>) -> Self {
        Self {
            x: iterate.x().to_vec(),
            product: iterate.product.iter().copied().map(Some).collect(),
        }
    }

    pub(crate) fn scale(&mut self, factor: f64) {
        let products = self.product.iter_mut().flatten();
        self.x.iter_mut().chain(products).for_each(|value| *value *= factor);
    }

    /// Makes `Qx` exact wherever it could matter, and returns how many rows that took. `source` is
    /// where its updates came from.
    pub(crate) fn recheck<T: Real>(
        &mut self,
        iterate: &mut Iterate<'_>,
        error_bound: &mut ErrorBound,
        source: &mut ColumnSource<'_, T>,
        level: SimdLevel,
        monitor: &Monitor<'_>,
    ) -> Result<u64, Halt> {
        if !T::IS_SINGLE && error_bound.is_path_direct(iterate.x()) {
            return Ok(0);
        }
        let (matrix, size) = (iterate.problem.matrix, iterate.x().len());
        if let Some(rough) = matrix.rough().filter(|_| T::IS_SINGLE) {
            error_bound.tighten(iterate, rough, self.x.is_empty(), monitor)?;
        }
        let is_cached = !T::IS_SINGLE && matrix.is_costly();
        let mut exact_product = |rows: &[usize], vector: &SparseVector| {
            let is_large = rows.len() > tuning::MAX_SIZE_WITHOUT_SYMMETRY;
            if is_large && rows == vector.indices && !is_cached && matrix.density() >= 1.0 {
                Ok(symmetric_product(matrix, vector, level, monitor)?)
            } else if T::IS_SINGLE {
                Ok(uncached_product(
                    |rows| matrix.rows(rows),
                    matrix.rows_at_once(),
                    rows,
                    vector,
                    monitor,
                )?)
            } else {
                source.product(rows, vector, monitor)
            }
        };

        let point = iterate.non_zeros();
        let step = iterate.step_from(self.x.iter().copied().enumerate());
        // A step larger than the point would leave more rounding error than a fresh product has.
        let is_incremental = !self.x.is_empty()
            && tuning::MIN_INCREMENTAL_SAVING * step.indices.len() < point.indices.len()
            && l1_norm(&step.values) <= l1_norm(&point.values);
        let last = |i: usize| if is_incremental { self.product[i] } else { None };

        let mut exact: Vec<Option<f64>> = vec![None; size];
        // The non-zero variables always matter. They go first, since by themselves their product is
        // symmetric.
        let mut rows = point.indices.clone();
        if rows.is_empty() {
            rows = uncertain_rows(iterate, error_bound, &exact);
        }
        while !rows.is_empty() {
            let (old, new): (Vec<usize>, _) = rows.iter().partition(|&&i| last(i).is_some());
            for (rows, vector) in [(old, &step), (new, &point)] {
                for (&i, value) in rows.iter().zip(exact_product(&rows, vector)?) {
                    exact[i] = Some(last(i).unwrap_or(0.0) + value);
                }
            }
            for i in (1..size).filter(|&i| matrix.repeats(i)) {
                let value = exact[i - 1].or(exact[i]);
                exact[i - 1..=i].fill(value);
            }
            for (product, exact) in iterate.product.iter_mut().zip(&exact) {
                *product = exact.unwrap_or(*product);
            }
            rows = uncertain_rows(iterate, error_bound, &exact);
        }
        error_bound.record_check();
        (self.x, self.product) = (iterate.x().to_vec(), exact);
        Ok(self.product.iter().flatten().count() as u64)
    }
}

/// The rows that are not yet exact and could still change the audit.
fn uncertain_rows(iterate: &Iterate<'_>, bound: &ErrorBound, exact: &[Option<f64>]) -> Vec<usize> {
    let (group_of, truncation) = (&iterate.problem.group, iterate.truncation_error());
    let error = |i: usize| truncation + if exact[i].is_some() { 0.0 } else { bound.of_row(i) };

    // The true extremes are at least as extreme as these.
    let mut extremes = Extremes::empty(iterate.problem);
    for (i, &group) in group_of.iter().enumerate() {
        let (up, down) = iterate.masked_gradients(i);
        extremes[group].include(up + error(i), down - error(i));
    }
    let is_irrelevant = |i: usize| {
        let (Extremes { min_up, max_down }, g) = (extremes[group_of[i]], iterate.gradient(i));
        iterate.x()[i] == 0.0
            && (!iterate.can_move(i).up || g - error(i) > min_up.max(max_down))
            && (!iterate.can_move(i).down || g + error(i) < min_up.min(max_down))
    };
    (0..exact.len()).filter(|&i| exact[i].is_none() && !is_irrelevant(i)).collect()
}
