//! The design matrix: the training rows, and the two products with it.
//!
//! A solver's vector `v` holds `b` and then `w`, by [slot](super::columns). The row `zᵢ` stands for
//! `yᵢ(1, xᵢ)`, or `yᵢ(0, xᵢ)` without a bias, so that its margin is `zᵢ·v`. In a regression every `yᵢ` is 1.

use std::borrow::Cow;
use std::sync::Arc;

use rayon::prelude::*;
use widemargin_core::lanes::Simd;
use widemargin_core::{Loss, Penalty, SimdLevel, memory, prefetch, vectorized};

use super::rows::{DesignRow, Rows, Size};
use super::{Columns, DataSummary, TargetScale, add_scaled, dot};
use crate::error::require;
use crate::loss::DualForm;
use crate::{Error, Problem, tuning};

/// The rows that have a positive weight, with their labels and penalties. It borrows what it can from the problem.
#[derive(Default)]
pub(crate) struct Design<'a> {
    pub(crate) columns: Arc<Columns>,
    x: Rows<'a>,
    pub(crate) dense_width: usize,
    pub(crate) y: Cow<'a, [f64]>,
    /// Empty in a classifier. See [`target`](Self::target).
    pub(crate) targets: Vec<f64>,
    pub(crate) c: Cow<'a, [f64]>,
    /// `‖xᵢ‖²`, after centring.
    pub(crate) squared_norms: Vec<f64>,
    /// The length of a solver's vector.
    pub(crate) len: usize,
    pub(crate) loss: DualForm,
    pub(crate) penalty: Penalty,
    pub(crate) has_bias: bool,
    pub(crate) level: SimdLevel,
}

impl<'a> Design<'a> {
    pub(crate) fn new(problem: &Problem<'a>, level: SimdLevel) -> Result<Self, Error> {
        let mut summary = DataSummary::default();
        summary.add(problem);
        let empty = Design::empty(&summary, TargetScale::of(problem), level)?;
        Design { penalty: problem.penalty, ..empty }.with_rows_of(problem, !summary.needs_f64)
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

    /// The problem's rows, with the same slots as `self`. A copy of them is in `f32` if that `is_exact`.
    pub(crate) fn with_rows_of<'b>(
        &self,
        problem: &Problem<'b>,
        is_exact: bool,
    ) -> Result<Design<'b>, Error> {
        let rows = problem.weighted_rows().count();
        let has_all = rows == problem.x.rows();
        let is_in_order = has_all && self.columns.width == self.dense_width;
        let in_place =
            is_in_order.then(|| Rows::in_place(problem.x, &self.columns.centre, is_exact));
        let x = in_place.flatten().map_or_else(|| self.copy(problem, rows, is_exact), Ok)?;

        let (TargetScale { centre, unit }, is_regression) =
            (self.columns.targets, self.loss.is_regression());
        let per_row = |value: &dyn Fn(f64, f64) -> f64| {
            let mut values = memory::with_capacity(rows)?;
            values.extend(problem.weighted_rows().map(|(i, c)| value(problem.y[i], c)));
            Ok::<_, Error>(values)
        };
        let y = match is_regression {
            false if has_all => problem.y.into(),
            _ => per_row(&|y, _| if is_regression { 1.0 } else { y })?.into(),
        };
        // The hinge grows with the targets' unit, and the rest of the objective with its square.
        let c_unit = if self.loss.kind == Loss::Hinge { unit } else { 1.0 };
        let c = match problem.penalties() {
            Some(penalties) if has_all && c_unit == 1.0 => penalties.into(),
            _ => per_row(&|_, c| c / c_unit)?.into(),
        };
        let targets =
            if is_regression { per_row(&|y, _| (y - centre) / unit)? } else { Vec::new() };
        let squared_norms = x.squared_norms(rows)?;
        let design = Design { y, c, targets, squared_norms, ..self.with(x) };
        let size = design.total_c()
            + dot(self.level, &design.c, &design.squared_norms)
            + dot(self.level, &design.targets, &design.targets)
            + design.loss.epsilon;
        if size.is_finite() { Ok(design) } else { Err(Error::NotFinite) }
    }

    fn copy(
        &self,
        problem: &Problem<'_>,
        rows: usize,
        is_single: bool,
    ) -> Result<Rows<'static>, Error> {
        let (columns, dense_width) = (&*self.columns, self.dense_width);
        let sparse_values = (self.len > 1 + dense_width)
            .then(|| (columns.sparse_per_row * rows as f64).ceil() as usize);
        let mut copy =
            Rows::with_room(columns.centre.clone(), Size { rows, sparse_values, is_single })?;
        let (mut dense, mut columns_are_known) = (vec![0.0; dense_width], true);
        for row in problem.samples() {
            dense.fill(0.0);
            let dense = &mut dense[..];
            row.x.for_each(|j, x| match columns.slot(j) {
                _ if x == 0.0 => {}
                0 => columns_are_known = false,
                slot if slot as usize <= dense_width => dense[slot as usize - 1] = x,
                slot => copy.push_sparse(slot, x),
            });
            copy.finish_row(dense);
        }
        require(columns_are_known, "every pass must have the same rows")?;
        Ok(copy)
    }

    /// A design like this one, with other features and nothing else of its rows.
    fn with<'b>(&self, x: Rows<'b>) -> Design<'b> {
        let Self { dense_width, len, loss, penalty, has_bias, level, .. } = *self;
        let columns = self.columns.clone();
        Design { columns, x, dense_width, len, loss, penalty, has_bias, level, ..Design::default() }
    }

    /// The same design, which no longer borrows from the problem.
    pub(crate) fn into_owned(mut self) -> Result<Design<'static>, Error> {
        let x = std::mem::take(&mut self.x).into_owned()?;
        let empty = self.with(x);
        let [y, c] = [self.y, self.c].map(|values| values.into_owned().into());
        Ok(Design { y, c, targets: self.targets, squared_norms: self.squared_norms, ..empty })
    }

    /// A copy of these rows, with the same slots.
    pub(crate) fn select(&self, rows: &[usize]) -> Result<Design<'static>, Error> {
        let select = |all: &[f64]| match all {
            [] => Ok(Vec::new()),
            _ => memory::collect(rows.iter().map(|&i| all[i])),
        };
        let (y, c) = (select(&self.y)?.into(), select(&self.c)?.into());
        let (targets, squared_norms) = (select(&self.targets)?, select(&self.squared_norms)?);
        Ok(Design {
            y,
            c,
            targets,
            squared_norms,
            ..self.with(self.x.select(rows.iter().copied())?)
        })
    }

    /// A classifier's copy with only these slots, which increase from 0. Its vectors have an entry for each, so its [`Columns`] do not map them.
    pub(crate) fn with_slots(&self, slots: &[usize]) -> Result<Design<'_>, Error> {
        let x = self.x.with_slots(self.rows(), slots, self.len)?;
        let (squared_norms, len) = (x.squared_norms(self.rows())?, slots.len());
        let dense_width = slots.partition_point(|&slot| slot <= self.dense_width) - 1;
        let [y, c] = [&self.y, &self.c].map(|values| Cow::Borrowed(&**values));
        Ok(Design { y, c, squared_norms, dense_width, len, ..self.with(x) })
    }

    pub(crate) fn rows(&self) -> usize {
        self.y.len()
    }

    /// The stored values in an average row, plus one for its overhead.
    pub(crate) fn row_cost(&self) -> usize {
        1 + self.dense_width + self.x.sparse_values() / self.rows().max(1)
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
        self.x.row(i)
    }

    /// Prefetches all that is stored of a row except its `x`.
    #[inline(always)]
    pub(crate) fn prefetch_scalars(&self, i: usize) {
        self.x.prefetch_offset(i);
        for per_row in [&*self.y, &self.targets, &self.c, &self.squared_norms] {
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
        self.fill_margins(Some(rows), v, out);
    }

    /// `zᵢ·v` for every row.
    pub(crate) fn all_margins(&self, v: &[f64], out: &mut Vec<f64>) {
        out.resize(self.rows(), 0.0);
        self.fill_margins(None, v, out);
    }

    fn fill_margins(&self, rows: Option<&[usize]>, v: &[f64], out: &mut [f64]) {
        let task = tuning::VALUES_PER_TASK.div_ceil(self.row_cost());
        if out.len() <= task {
            return margins(self.level, self, rows, 0, v, out);
        }
        let tasks = out.par_chunks_mut(task).enumerate();
        tasks.for_each(|(k, out)| margins(self.level, self, rows, k * task, v, out));
    }

    /// `target − zᵢ·v` for every row.
    pub(crate) fn shortfalls(&self, v: &[f64]) -> Vec<f64> {
        let mut values = Vec::new();
        self.write_shortfalls(v, &mut values);
        values
    }

    pub(crate) fn write_shortfalls(&self, v: &[f64], out: &mut Vec<f64>) {
        self.all_margins(v, out);
        out.iter_mut().enumerate().for_each(|(i, value)| *value = self.target(i) - *value);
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
        let mut terms =
            beta.iter().copied().enumerate().filter(|&(_, beta)| beta != 0.0).peekable();
        let mut sum = vec![0.0; self.len];
        while terms.peek().is_some() {
            self.add_rows(&Vec::from_iter(terms.by_ref().take(tuning::TERMS_AT_ONCE)), &mut sum);
        }
        sum
    }
}

vectorized!(
    /// Fills `out` from position `first` on, of these `rows` or of all.
    fn margins<S: Simd>(
        simd: S,
        design: &Design<'_>,
        rows: Option<&[usize]>,
        first: usize,
        v: &[f64],
        out: &mut [f64],
    ) {
        let row_at = |k: usize| rows.map_or(first + k, |rows| rows[first + k]);
        design.x.dots(simd, row_at, v, out);
        for (k, out) in out.iter_mut().enumerate() {
            *out = design.y[row_at(k)] * (*out + v[0]);
        }
    }
);

vectorized!(
    fn add_rows<S: Simd>(_simd: S, design: &Design<'_>, terms: &[(usize, f64)], sum: &mut [f64]) {
        let mut bias_sum = 0.0;
        for &(i, beta) in terms {
            let factor = beta * design.c[i] * design.y[i];
            design.row(i).add_to(factor, sum);
            bias_sum += factor;
        }
        sum[0] += design.bias_feature() * bias_sum;
    }
);
