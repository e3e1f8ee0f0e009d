//! The matrix `H = 2 Σ Cᵢzᵢzᵢᵀ` of the rows inside the margin, in the two forms that a [lasso](super::lasso) can use.

use widemargin_core::{Monitor, SimdLevel, Stop};

use crate::data::{Design, add_scaled, dot};
use crate::methods::conjugate_gradients::conjugate_gradients;
use crate::methods::hessian::{Hessian, can_factorise};
use crate::methods::row_set::RowSet;
use crate::tuning;

/// Whether the whole matrix is worth forming. The budget must hold a [`Hessian`]'s two matrices, and the one of [`Dense`].
pub(super) fn is_dense_cheap(design: &Design<'_>, memory: usize) -> bool {
    can_factorise(design, memory / 3 * 2, tuning::CHEAP_LASSO_MATRIX)
}

/// A vector `d` is kept as a *record*, which is linear in `d`, and from which each entry of `Hd` is cheap.
pub(super) trait Curvature {
    fn empty_record(&self) -> Vec<f64>;
    /// Adds `step` to entry `slot` of the recorded vector.
    fn add(&self, slot: usize, step: f64, record: &mut [f64]);
    /// An entry of `Hd`.
    fn product(&self, slot: usize, record: &[f64]) -> f64;
    fn diagonal(&self, slot: usize) -> f64;
    /// The `d` with `Hd = rhs` in these slots, which is zero in all others, once the diagonal is raised by the share `damping`.
    fn solve(
        &mut self,
        slots: &[usize],
        rhs: &[f64],
        damping: f64,
        monitor: &Monitor<'_>,
    ) -> Result<Vec<f64>, Stop>;
    /// The share of its slopes that a lasso may leave.
    fn tolerance(&self) -> f64;

    /// The record of the vector with these entries.
    fn record_of(&self, slots: &[usize], entries: &[f64]) -> Vec<f64> {
        let mut record = self.empty_record();
        slots.iter().zip(entries).for_each(|(&slot, &entry)| self.add(slot, entry, &mut record));
        record
    }
}

/// The whole matrix. The record is `Hd` itself.
pub(super) struct Dense<'a> {
    hessian: &'a mut Hessian,
    /// Column after column.
    values: Vec<f64>,
    len: usize,
    level: SimdLevel,
}

impl<'a> Dense<'a> {
    pub(super) fn new(
        hessian: &'a mut Hessian,
        design: &Design<'_>,
        rows: &RowSet,
        monitor: &Monitor<'_>,
    ) -> Result<Self, Stop> {
        hessian.update(design, rows, monitor)?;
        let (len, level) = (design.len, design.level);
        let values = (0..len * len).map(|at| 2.0 * hessian.entry(at / len, at % len)).collect();
        Ok(Self { hessian, values, len, level })
    }
}

impl Curvature for Dense<'_> {
    fn empty_record(&self) -> Vec<f64> {
        vec![0.0; self.len]
    }

    fn add(&self, slot: usize, step: f64, record: &mut [f64]) {
        add_scaled(self.level, step, &self.values[slot * self.len..][..self.len], record);
    }

    fn product(&self, slot: usize, record: &[f64]) -> f64 {
        record[slot]
    }

    fn diagonal(&self, slot: usize) -> f64 {
        // Updates can leave an empty column's sum slightly negative.
        self.values[slot * self.len + slot].max(0.0)
    }

    fn solve(
        &mut self,
        slots: &[usize],
        rhs: &[f64],
        damping: f64,
        _: &Monitor<'_>,
    ) -> Result<Vec<f64>, Stop> {
        self.hessian.solve(slots, 2.0, |_| 0.0, &tuning::RIDGES.map(|ridge| ridge + damping), rhs)
    }

    fn tolerance(&self) -> f64 {
        tuning::EXACT_LASSO_TOLERANCE
    }
}

/// The columns of the matrix `A` whose rows are `√(2Cᵢ)·(1, xᵢ)`, so that `H = AᵀA`. The record is `Ad`.
pub(super) struct Columns {
    rows: usize,
    /// Those of the bias and of the dense slots, one after another.
    dense: Vec<f64>,
    dense_slots: usize,
    /// Where each other slot's `(row, value)` begin.
    starts: Vec<usize>,
    entries: Vec<(u32, f64)>,
    diagonal: Vec<f64>,
    level: SimdLevel,
}

impl Columns {
    pub(super) fn new(design: &Design<'_>, rows: &[usize]) -> Self {
        let (dense_slots, level) = (1 + design.dense_width, design.level);
        // A counting sort. Filling a slot's list advances `starts[slot + 1]` to its end.
        let mut starts = vec![0; design.len + 2];
        rows.iter()
            .flat_map(|&i| design.row(i).slots)
            .for_each(|&slot| starts[slot as usize + 2] += 1);
        (1..starts.len()).for_each(|k| starts[k] += starts[k - 1]);
        let mut entries = vec![(0, 0.0); starts[design.len + 1]];
        let (mut dense, mut diagonal) =
            (vec![0.0; dense_slots * rows.len()], vec![0.0; design.len]);
        for (k, &i) in rows.iter().enumerate() {
            let (row, factor) = (design.row(i), (2.0 * design.c[i]).sqrt());
            let mut set_dense = |slot: usize, x: f64| {
                dense[slot * rows.len() + k] = factor * x;
                diagonal[slot] += (factor * x).powi(2);
            };
            set_dense(0, design.bias_feature());
            row.for_each_dense(set_dense);
            row.for_each_sparse(|slot, x| {
                let next = &mut starts[slot + 1];
                entries[*next] = (k as u32, factor * x);
                *next += 1;
                diagonal[slot] += (factor * x).powi(2);
            });
        }
        Self { rows: rows.len(), dense, dense_slots, starts, entries, diagonal, level }
    }

    fn dense_column(&self, slot: usize) -> Option<&[f64]> {
        (slot < self.dense_slots).then(|| &self.dense[slot * self.rows..][..self.rows])
    }

    fn sparse_column(&self, slot: usize) -> &[(u32, f64)] {
        &self.entries[self.starts[slot]..self.starts[slot + 1]]
    }
}

impl Curvature for Columns {
    fn empty_record(&self) -> Vec<f64> {
        vec![0.0; self.rows]
    }

    fn add(&self, slot: usize, step: f64, record: &mut [f64]) {
        match self.dense_column(slot) {
            Some(column) => add_scaled(self.level, step, column, record),
            None => {
                self.sparse_column(slot).iter().for_each(|&(k, x)| record[k as usize] += step * x)
            }
        }
    }

    fn product(&self, slot: usize, record: &[f64]) -> f64 {
        if let Some(column) = self.dense_column(slot) {
            return dot(self.level, column, record);
        }
        // Separate sums hide the latency of an addition.
        let (chunks, rest) = self.sparse_column(slot).as_chunks::<4>();
        let term = |&(k, x): &(u32, f64)| x * record[k as usize];
        let add =
            |sums: [f64; 4], chunk: &[_; 4]| std::array::from_fn(|k| sums[k] + term(&chunk[k]));
        chunks.iter().fold([0.0; 4], add).into_iter().chain(rest.iter().map(term)).sum()
    }

    fn diagonal(&self, slot: usize) -> f64 {
        self.diagonal[slot]
    }

    fn solve(
        &mut self,
        slots: &[usize],
        rhs: &[f64],
        damping: f64,
        monitor: &Monitor<'_>,
    ) -> Result<Vec<f64>, Stop> {
        let diagonal = Vec::from_iter(slots.iter().map(|&slot| self.diagonal[slot]));
        let multiply = |entries: &[f64]| {
            let record = self.record_of(slots, entries);
            let product = |(&slot, d): (&usize, &f64)| {
                self.product(slot, &record) + damping * self.diagonal[slot] * d
            };
            slots.iter().zip(entries).map(product).collect()
        };
        conjugate_gradients(
            self.level,
            multiply,
            &diagonal,
            rhs,
            tuning::MAX_LASSO_CG_STEPS,
            monitor,
        )
    }

    fn tolerance(&self) -> f64 {
        tuning::ROUGH_LASSO_TOLERANCE
    }
}
