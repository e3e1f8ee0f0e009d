//! The matrix `Σ Cᵢzᵢzᵢᵀ` of some rows, and Cholesky factors of Newton's systems with it, where it is small enough.
//!
//! The sum over the rows is kept from step to step, and updated with those that enter or leave it.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::cholesky::llt::solve::solve_in_place;
use faer::linalg::matmul::matmul;
use faer::reborrow::ReborrowMut;
use faer::{Accum, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;
use widemargin_core::lanes::Simd;
use widemargin_core::{Monitor, Stop, memory, vectorized};

use super::row_set::RowSet;
use crate::data::{Design, dense_add};
use crate::tuning::{self, PANEL_COLUMNS, PANEL_ROWS};

/// Whether both matrices fit `memory`, and factorising takes at most `cost` multiplications per stored value.
pub(crate) fn can_factorise(design: &Design<'_>, memory: usize, cost: f64) -> bool {
    let (len, stored) = (design.len as f64, (design.rows() * design.row_cost()) as f64);
    let is_quick = len.powi(3) / 3.0 <= cost * stored + tuning::NEGLIGIBLE_MULTIPLICATIONS;
    is_quick && 16.0 * len * len <= memory as f64
}

pub(super) struct Hessian {
    /// The upper triangle of `Σ Cᵢzᵢzᵢᵀ` over `rows`.
    sum: Mat<f64>,
    rows: RowSet,
    /// `Σ Cᵢ‖xᵢ‖²` of all the terms added or subtracted. The sum's rounding error is in proportion to it.
    turnover: f64,
    factor: Mat<f64>,
}

impl Hessian {
    /// `None` if the two matrices would take too much memory or time.
    pub(super) fn new(design: &Design<'_>, memory: usize) -> Option<Self> {
        let fits = can_factorise(design, memory, tuning::AFFORDABLE_FACTORISATION)
            && memory::probe(2 * design.len * design.len * size_of::<f64>()).is_ok();
        let zeros = || Mat::zeros(design.len, design.len);
        let rows = RowSet::of(design.rows(), |_| false);
        fits.then(|| Self { sum: zeros(), rows, turnover: 0.0, factor: zeros() })
    }

    pub(super) fn entry(&self, j: usize, k: usize) -> f64 {
        self.sum[(j.min(k), j.max(k))]
    }

    /// Solves `(factor·sum + diagonal) d = rhs` within these slots, which increase. Stalls if the matrix is not finite.
    ///
    /// Rounding can leave the matrix indefinite. A slightly larger diagonal still leads downhill, so it is raised by
    /// each share in `ridges` in turn.
    pub(super) fn solve(
        &mut self,
        slots: &[usize],
        factor: f64,
        diagonal: impl Fn(usize) -> f64,
        ridges: &[f64],
        rhs: &[f64],
    ) -> Result<Vec<f64>, Stop> {
        let len = slots.len();
        let factorise = |ridge: &f64| {
            for (j, &slot) in slots.iter().enumerate() {
                let column = &mut self.factor.col_as_slice_mut(j)[j..len];
                slots[j..]
                    .iter()
                    .zip(&mut *column)
                    .for_each(|(&k, value)| *value = factor * self.sum[(slot, k)]);
                column[0] = column[0] * (1.0 + ridge) + diagonal(slot);
            }
            let (regularisation, blocking) = Default::default();
            let mut scratch =
                MemBuffer::new(cholesky_in_place_scratch::<f64>(len, Par::Seq, blocking));
            let (matrix, stack) = (self.factor.get_mut(..len, ..len), MemStack::new(&mut scratch));
            cholesky_in_place(matrix, regularisation, Par::Seq, stack, blocking).is_ok()
        };
        if !ridges.iter().any(factorise) {
            return Err(Stop::Stalled);
        }
        let mut solution = rhs.to_vec();
        let column = MatMut::from_column_major_slice_mut(&mut solution, len, 1);
        solve_in_place(self.factor.get(..len, ..len), column, Par::Seq, MemStack::new(&mut []));
        Ok(solution)
    }

    /// The rows that must enter or leave the sum to make it one over `rows`. It is first cleared if that is less
    /// work, or if it has gathered too much rounding error.
    fn changes(&mut self, design: &Design<'_>, rows: &RowSet) -> RowSet {
        let size =
            |rows: &RowSet| rows.iter().map(|i| design.c[i] * design.squared_norms[i]).sum::<f64>();
        let (mut changes, fresh) = (self.rows.symmetric_difference(rows), size(rows));
        self.turnover += size(&changes);
        if changes.len() >= rows.len() || self.turnover > tuning::MAX_HESSIAN_TURNOVER * fresh {
            self.sum.fill(0.0);
            (changes, self.turnover) = (rows.clone(), fresh);
        }
        self.rows.clone_from(rows);
        changes
    }

    /// Makes the sum one over these rows. It adds a panel of terms at a time.
    pub(super) fn update(
        &mut self,
        design: &Design<'_>,
        rows: &RowSet,
        monitor: &Monitor<'_>,
    ) -> Result<(), Stop> {
        let width = 1 + design.dense_width;
        let (mut terms, mut plain, mut weighted) = (Vec::new(), Vec::new(), Vec::new());
        let changes = self.changes(design, rows);
        let mut all_terms =
            changes.iter().map(|i| (i, if rows.contains(i) { 1.0 } else { -1.0 })).peekable();
        while all_terms.peek().is_some() {
            monitor.poll()?;
            terms.clear();
            terms.extend(all_terms.by_ref().take(PANEL_ROWS));
            plain.clear();
            weighted.clear();
            for &(i, sign) in &terms {
                let start = plain.len();
                plain.push(design.bias_feature());
                design.row(i).append_dense(&mut plain);
                weighted.extend(plain[start..].iter().map(|x| x * sign * design.c[i]));
            }
            let (dense, sparse) = self.sum.as_mut().split_at_col_mut(width);
            let [left, right] = [&plain, &weighted]
                .map(|panel| MatRef::from_column_major_slice(panel, width, terms.len()));
            let add_sparse = || add_sparse(design.level, design, &terms, &weighted, sparse);
            if width <= PANEL_COLUMNS {
                add_product(left, right, dense.get_mut(..width, ..));
                add_sparse();
            } else {
                rayon::join(|| add_product_in_strips(left, right, dense), add_sparse);
            }
        }
        Ok(())
    }
}

/// `sum += left · rightᵀ`
fn add_product(left: MatRef<'_, f64>, right: MatRef<'_, f64>, sum: MatMut<'_, f64>) {
    matmul(sum, Accum::Add, left, right.transpose(), 1.0, Par::Seq);
}

/// The same on and above the diagonal only, with a strip of columns for each task.
fn add_product_in_strips(left: MatRef<'_, f64>, right: MatRef<'_, f64>, mut rest: MatMut<'_, f64>) {
    let mut strips = Vec::new();
    while rest.ncols() > 0 {
        let end = rest.ncols();
        let start = end.saturating_sub(PANEL_COLUMNS);
        let (before, strip) = rest.split_at_col_mut(start);
        strips.push((start..end, strip.get_mut(..end, ..)));
        rest = before;
    }
    strips.into_par_iter().with_max_len(1).for_each(|(columns, strip)| {
        add_product(left.get(..columns.end, ..), right.get(columns, ..), strip);
    });
}

vectorized!(
    /// Adds to the sum's columns for the sparse slots. `weighted` has each term's `±C(1, dense values)`.
    fn add_sparse<S: Simd>(
        _simd: S,
        design: &Design<'_>,
        terms: &[(usize, f64)],
        weighted: &[f64],
        sum: MatMut<'_, f64>,
    ) {
        let (width, mut sum) = (1 + design.dense_width, sum);
        let mut entries = Vec::new();
        for (&(i, sign), dense) in terms.iter().zip(weighted.chunks(width)) {
            entries.clear();
            design.row(i).for_each_sparse(|slot, value| entries.push((slot, value)));
            for (k, &(slot, value)) in entries.iter().enumerate() {
                let column = sum.rb_mut().col_mut(slot - width).try_as_col_major_mut();
                let column = column.expect("a matrix's columns are contiguous").as_slice_mut();
                dense_add(value, dense, column);
                let factor = sign * design.c[i] * value;
                for &(other, value) in &entries[..=k] {
                    column[other] += factor * value;
                }
            }
        }
    }
);
