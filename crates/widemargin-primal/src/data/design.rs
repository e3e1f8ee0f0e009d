//! The design matrix: a copy of the training rows, and the two products with it.
//!
//! A solver's vector `v` holds `b` and then `w`, by [slot](super::columns). The row `zᵢ` stands for
//! `yᵢ(1, xᵢ)`, or `yᵢ(0, xᵢ)` without a bias, so that its margin is `zᵢ·v`. In a regression every `yᵢ` is 1.

use std::sync::Arc;

use rayon::prelude::*;
use widemargin_core::lanes::Simd;
use widemargin_core::{Csr, Loss, Penalty, SimdLevel, memory, prefetch, vectorized};

use super::{Columns, DataSummary, TargetScale, add_scaled, dense_add, dense_dot, dot};
use crate::error::require;
use crate::loss::DualForm;
use crate::{Error, Problem, tuning};

/// The rows that have a positive weight, with their labels and penalties.
#[derive(Default)]
pub(crate) struct Design {
    pub(crate) columns: Arc<Columns>,
    /// The dense columns, centred, row after row.
    dense: Vec<f64>,
    pub(crate) dense_width: usize,
    /// The other columns, indexed by slot.
    sparse: Csr,
    pub(crate) y: Vec<f64>,
    /// Empty in a classifier. See [`target`](Self::target).
    pub(crate) targets: Vec<f64>,
    pub(crate) c: Vec<f64>,
    /// `‖xᵢ‖²`, after centring.
    pub(crate) squared_norms: Vec<f64>,
    /// `0..rows`, for the products that take a list of rows.
    pub(crate) all_rows: Vec<usize>,
    /// The length of a solver's vector.
    pub(crate) len: usize,
    pub(crate) loss: DualForm,
    pub(crate) penalty: Penalty,
    pub(crate) has_bias: bool,
    pub(crate) level: SimdLevel,
}

/// One row's `x`: its dense columns, and then its other non-zeros with their slots.
#[derive(Clone, Copy)]
pub(crate) struct DesignRow<'a> {
    pub(crate) dense: &'a [f64],
    pub(crate) slots: &'a [u32],
    pub(crate) values: &'a [f64],
}

impl Design {
    pub(crate) fn new(problem: &Problem<'_>, level: SimdLevel) -> Result<Self, Error> {
        let mut summary = DataSummary::default();
        summary.add(problem);
        let empty = Self::empty(&summary, TargetScale::of(problem), level)?;
        Self { penalty: problem.penalty, ..empty }.with_rows_of(problem)
    }

    /// A design with the slots, loss and bias of the summarised data, but no rows.
    pub(crate) fn empty(
        summary: &DataSummary,
        targets: TargetScale,
        level: SimdLevel,
    ) -> Result<Self, Error> {
        let (loss, has_bias) = summary.form.unwrap_or_default();
        let loss = DualForm { epsilon: loss.epsilon / targets.unit, ..loss };
        let columns = Arc::new(summary.columns(targets)?);
        let (len, dense_width) = (1 + columns.by_slot.len(), columns.centre.len());
        Ok(Self { columns, dense_width, len, loss, has_bias, level, ..Self::default() })
    }

    /// A copy of the problem's rows, with the same slots as `self`.
    pub(crate) fn with_rows_of(&self, problem: &Problem<'_>) -> Result<Self, Error> {
        let (columns, dense_width, level) = (&*self.columns, self.dense_width, self.level);
        let rows = problem.weighted_rows().count();
        let nonzeros = (columns.sparse_per_row * rows as f64).ceil() as usize;
        let mut design = self.with_capacity(rows, nonzeros)?;
        let mut columns_are_known = true;
        for (i, row) in problem.samples().enumerate() {
            design.dense.extend(columns.centre.iter().map(|centre| -centre));
            let dense = &mut design.dense[i * dense_width..];
            row.x.for_each(|j, x| match columns.slot(j) {
                _ if x == 0.0 => {}
                0 => columns_are_known = false,
                slot if slot as usize <= dense_width => dense[slot as usize - 1] += x,
                slot => {
                    design.sparse.indices.push(slot);
                    design.sparse.values.push(x);
                }
            });
            if self.loss.is_regression() {
                // The hinge grows with the targets' unit, and the rest of the objective with its square.
                let TargetScale { centre, unit } = columns.targets;
                design
                    .end_row(1.0, if self.loss.kind == Loss::Hinge { row.c / unit } else { row.c });
                design.targets.push((row.y - centre) / unit);
            } else {
                design.end_row(row.y, row.c);
            }
            let DesignRow { dense, values, .. } = design.row(i);
            design.squared_norms.push(dot(level, dense, dense) + dot(level, values, values));
        }
        require(columns_are_known, "every pass must have the same rows")?;
        let size = design.total_c()
            + dot(level, &design.c, &design.squared_norms)
            + dot(level, &design.targets, &design.targets)
            + design.loss.epsilon;
        if size.is_finite() { Ok(design) } else { Err(Error::NotFinite) }
    }

    /// A copy of these rows, with the same slots.
    pub(crate) fn select(&self, rows: &[usize]) -> Result<Self, Error> {
        let nonzeros = rows.iter().map(|&i| self.row(i).slots.len()).sum();
        let mut copy = self.with_capacity(rows.len(), nonzeros)?;
        for &i in rows {
            let row = self.row(i);
            copy.dense.extend(row.dense);
            copy.sparse.indices.extend(row.slots);
            copy.sparse.values.extend(row.values);
            copy.end_row(self.y[i], self.c[i]);
            copy.targets.extend(self.targets.get(i));
            copy.squared_norms.push(self.squared_norms[i]);
        }
        Ok(copy)
    }

    /// A copy with only these slots, which increase from 0. Its vectors have an entry for each, and no [`Columns`] map them.
    pub(crate) fn with_slots(&self, slots: &[usize]) -> Result<Self, Error> {
        let dense = &slots[1..slots.partition_point(|&slot| slot <= self.dense_width)];
        let mut renumbered = memory::zeros::<u32>(self.len)?;
        slots.iter().zip(0..).for_each(|(&slot, new)| renumbered[slot] = new);
        let Self { loss, penalty, has_bias, level, .. } = *self;
        let (dense_width, len) = (dense.len(), slots.len());
        let empty = Self { dense_width, len, loss, penalty, has_bias, level, ..Self::default() };
        let mut copy = empty.with_capacity(self.rows(), 0)?;
        let (mut kept_slots, mut kept_values) = (vec![0; len], vec![0.0; len]);
        for i in 0..self.rows() {
            let (row, mut kept) = (self.row(i), 0);
            copy.dense.extend(dense.iter().map(|slot| row.dense[slot - 1]));
            // Each value is written, and overwritten unless it is kept, since a branch would be mispredicted.
            for (&slot, &value) in row.slots.iter().zip(row.values) {
                (kept_slots[kept], kept_values[kept]) = (renumbered[slot as usize], value);
                kept += usize::from(kept_slots[kept] != 0);
            }
            copy.sparse.indices.extend(&kept_slots[..kept]);
            copy.sparse.values.extend(&kept_values[..kept]);
            copy.end_row(self.y[i], self.c[i]);
            let DesignRow { dense, values, .. } = copy.row(i);
            copy.squared_norms.push(dot(level, dense, dense) + dot(level, values, values));
        }
        Ok(copy)
    }

    fn with_capacity(&self, rows: usize, nonzeros: usize) -> Result<Self, Error> {
        let Self { dense_width, len, loss, penalty, has_bias, level, .. } = *self;
        let mut design =
            Self { dense_width, len, loss, penalty, has_bias, level, ..Self::default() };
        design.dense = memory::with_capacity(rows * dense_width)?;
        memory::reserve(&mut design.sparse.offsets, rows)?;
        memory::reserve(&mut design.sparse.indices, nonzeros)?;
        memory::reserve(&mut design.sparse.values, nonzeros)?;
        for per_row in [&mut design.y, &mut design.c, &mut design.squared_norms] {
            memory::reserve(per_row, rows)?;
        }
        Ok(Self { columns: self.columns.clone(), all_rows: memory::collect(0..rows)?, ..design })
    }

    fn end_row(&mut self, y: f64, c: f64) {
        self.sparse.offsets.push(self.sparse.values.len() as u64);
        self.y.push(y);
        self.c.push(c);
    }

    pub(crate) fn rows(&self) -> usize {
        self.y.len()
    }

    /// The stored values in an average row, plus one for its overhead.
    pub(crate) fn row_cost(&self) -> usize {
        1 + self.dense_width + self.sparse.values.len() / self.rows().max(1)
    }

    pub(crate) fn total_c(&self) -> f64 {
        self.c.iter().sum()
    }

    /// The constant `f` with the least objective.
    pub(crate) fn best_constant(&self) -> f64 {
        if self.loss.is_regression() {
            return self.bias_feature()
                * self.loss.kind.best_level(&self.targets, &self.c, self.loss.epsilon);
        }
        let mean_label = dot(self.level, &self.c, &self.y) / self.total_c();
        self.bias_feature() * self.loss.kind.best_constant(mean_label)
    }

    /// The margin at which a row has no shortfall: 1, or a regression's target.
    #[inline(always)]
    pub(crate) fn target(&self, i: usize) -> f64 {
        self.targets.get(i).copied().unwrap_or(1.0)
    }

    /// An estimate of `Σ Cᵢ‖xᵢ‖²` that outliers do not move.
    pub(crate) fn total_curvature(&self) -> f64 {
        self.total_c() * self.median_squared_norm().unwrap_or(0.0)
    }

    /// The median `‖xᵢ‖²` of the rows that are not zero. One outlier would dominate a mean.
    pub(crate) fn median_squared_norm(&self) -> Option<f64> {
        let mut squares = self.squared_norms.clone();
        squares.retain(|&square| square > 0.0);
        let middle = squares.len().checked_sub(1)? / 2;
        Some(*squares.select_nth_unstable_by(middle, f64::total_cmp).1)
    }

    /// The constant feature that `b` multiplies: 1, or 0 without a bias.
    #[inline(always)]
    pub(crate) fn bias_feature(&self) -> f64 {
        f64::from(self.has_bias)
    }

    #[inline(always)]
    pub(crate) fn row(&self, i: usize) -> DesignRow<'_> {
        let range = self.sparse.offsets[i] as usize..self.sparse.offsets[i + 1] as usize;
        DesignRow {
            dense: &self.dense[i * self.dense_width..][..self.dense_width],
            slots: &self.sparse.indices[range.clone()],
            values: &self.sparse.values[range],
        }
    }

    /// Prefetches all that is stored of a row except its `x`.
    #[inline(always)]
    pub(crate) fn prefetch_scalars(&self, i: usize) {
        prefetch(&self.sparse.offsets[i..=i]);
        for per_row in [&self.y, &self.targets, &self.c, &self.squared_norms] {
            prefetch(per_row.get(i..=i).unwrap_or_default());
        }
    }

    /// `w·xᵢ + b` for each of `rows`.
    pub(crate) fn decision_values(&self, rows: &[usize], v: &[f64]) -> Vec<f64> {
        let mut values = Vec::new();
        self.margins(rows, v, &mut values);
        values.iter_mut().zip(rows).for_each(|(value, &i)| *value *= self.y[i]);
        values
    }

    /// `zᵢ·v` for each of `rows`.
    pub(crate) fn margins(&self, rows: &[usize], v: &[f64], out: &mut Vec<f64>) {
        out.resize(rows.len(), 0.0);
        let task = tuning::VALUES_PER_TASK.div_ceil(self.row_cost());
        if rows.len() <= task {
            return margins(self.level, self, rows, v, out);
        }
        let tasks = rows.par_chunks(task).zip(out.par_chunks_mut(task));
        tasks.for_each(|(rows, out)| margins(self.level, self, rows, v, out));
    }

    /// `target − zᵢ·v` for every row.
    pub(crate) fn shortfalls(&self, v: &[f64]) -> Vec<f64> {
        let mut values = Vec::new();
        self.margins(&self.all_rows, v, &mut values);
        values.iter_mut().enumerate().for_each(|(i, value)| *value = self.target(i) - *value);
        values
    }

    /// `sum += Σ βᵢCᵢzᵢ` over the `(i, βᵢ)` of `terms`. The split into partial sums depends on the
    /// sizes alone, so the number of threads changes nothing.
    pub(crate) fn add_rows(&self, terms: &[(usize, f64)], sum: &mut [f64]) {
        let task = tuning::VALUES_PER_TASK.max(tuning::VECTORS_PER_TASK * self.len);
        let parts = (terms.len() * self.row_cost() / task).min(tuning::MAX_PARTIAL_SUMS);
        if parts < 2 {
            return add_rows(self.level, self, terms, sum);
        }
        let partial_sum = |terms| {
            let mut sum = vec![0.0; self.len];
            add_rows(self.level, self, terms, &mut sum);
            sum
        };
        let part = terms.len().div_ceil(parts.next_power_of_two());
        for partial in terms.par_chunks(part).map(partial_sum).collect::<Vec<_>>() {
            add_scaled(self.level, 1.0, &partial, sum);
        }
    }

    /// `Σ βᵢCᵢzᵢ` over every row: `Σ αᵢyᵢ`, and then `Σ αᵢyᵢxᵢ`.
    pub(crate) fn combination(&self, beta: &[f64]) -> Vec<f64> {
        let terms = beta.iter().copied().enumerate().filter(|&(_, beta)| beta != 0.0);
        let mut sum = vec![0.0; self.len];
        self.add_rows(&Vec::from_iter(terms), &mut sum);
        sum
    }
}

impl DesignRow<'_> {
    /// Each stored value, with its slot.
    pub(crate) fn entries(self) -> impl Iterator<Item = (usize, f64)> {
        let sparse = self.slots.iter().map(|&slot| slot as usize).zip(self.values.iter().copied());
        (1..).zip(self.dense.iter().copied()).chain(sparse)
    }

    #[inline(always)]
    pub(crate) fn prefetch(self) {
        prefetch(self.dense);
        prefetch(self.slots);
        prefetch(self.values);
    }

    /// `w·x`
    #[inline(always)]
    pub(crate) fn dot<S: Simd>(self, simd: S, v: &[f64]) -> f64 {
        // Separate sums hide the latency of an addition.
        let mut sums = [dense_dot(simd, self.dense, &v[1..]), 0.0, 0.0, 0.0];
        let (slots, last_slots) = self.slots.as_chunks::<4>();
        let (values, last_values) = self.values.as_chunks::<4>();
        for (slots, values) in slots.iter().zip(values) {
            for k in 0..4 {
                sums[k] += values[k] * v[slots[k] as usize];
            }
        }
        for (&slot, value) in last_slots.iter().zip(last_values) {
            sums[1] += value * v[slot as usize];
        }
        (sums[0] + sums[1]) + (sums[2] + sums[3])
    }

    /// `w += factor·x`
    #[inline(always)]
    pub(crate) fn add_to(self, factor: f64, v: &mut [f64]) {
        dense_add(factor, self.dense, &mut v[1..]);
        for (&slot, value) in self.slots.iter().zip(self.values) {
            v[slot as usize] += factor * value;
        }
    }
}

vectorized!(
    fn margins<S: Simd>(simd: S, design: &Design, rows: &[usize], v: &[f64], out: &mut [f64]) {
        for (&i, out) in rows.iter().zip(out) {
            *out = design.y[i] * (design.row(i).dot(simd, v) + v[0]);
        }
    }
);

vectorized!(
    fn add_rows<S: Simd>(_simd: S, design: &Design, terms: &[(usize, f64)], sum: &mut [f64]) {
        let mut bias_sum = 0.0;
        for &(i, beta) in terms {
            let factor = beta * design.c[i] * design.y[i];
            design.row(i).add_to(factor, sum);
            bias_sum += factor;
        }
        sum[0] += design.bias_feature() * bias_sum;
    }
);
