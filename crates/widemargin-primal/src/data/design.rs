//! The training rows as the solvers read them, and the two products with them.
//!
//! A solver's vector `v` holds `b` and then `w`, by [slot](crate::data::columns). The row `zᵢ` stands for
//! `yᵢ(1, xᵢ)`, or `yᵢ(0, xᵢ)` without a bias, so that its margin is `zᵢ·v`.

use rayon::prelude::*;
use widemargin_core::lanes::{Lanes, Simd};
use widemargin_core::{SimdLevel, memory, vectorized};

use crate::data::columns::Columns;
use crate::error::require;
use crate::{Error, Loss, Problem};

/// The stored values that repay a task for another thread.
const TASK: usize = 1 << 15;
/// The most partial sums that one combination is split into.
const PARTS: usize = 8;

pub(crate) struct Design {
    head: Vec<f64>,
    pub(crate) head_width: usize,
    offsets: Vec<usize>,
    slots: Vec<u32>,
    values: Vec<f64>,
    pub(crate) y: Vec<f64>,
    pub(crate) c: Vec<f64>,
    /// `‖xᵢ‖²`, after centring.
    pub(crate) squared_norms: Vec<f64>,
    /// `0..rows`, for the products that take a list of rows.
    pub(crate) all: Vec<usize>,
    /// The length of a vector.
    pub(crate) len: usize,
    pub(crate) loss: Loss,
    pub(crate) has_bias: bool,
    pub(crate) level: SimdLevel,
}

/// One row's `x`.
#[derive(Clone, Copy)]
pub(crate) struct Packed<'a> {
    pub(crate) head: &'a [f64],
    pub(crate) slots: &'a [u32],
    pub(crate) values: &'a [f64],
}

impl Design {
    pub(crate) fn new(
        problem: &Problem<'_>,
        columns: &Columns,
        level: SimdLevel,
    ) -> Result<Self, Error> {
        let (rows, head_width) = (problem.samples().count(), columns.centre.len());
        let tail = (columns.tail_density * rows as f64).ceil() as usize;
        let mut design = Self {
            head: memory::with_capacity(rows * head_width)?,
            head_width,
            offsets: memory::with_capacity(rows + 1)?,
            slots: memory::with_capacity(tail)?,
            values: memory::with_capacity(tail)?,
            y: memory::with_capacity(rows)?,
            c: memory::with_capacity(rows)?,
            squared_norms: memory::with_capacity(rows)?,
            all: memory::collect(0..rows)?,
            len: columns.len(),
            loss: problem.loss,
            has_bias: problem.has_bias,
            level,
        };
        design.offsets.push(0);
        let mut is_surveyed = true;
        for (i, row) in problem.samples().enumerate() {
            design.head.extend(columns.centre.iter().map(|centre| -centre));
            let head = &mut design.head[i * head_width..];
            row.x.for_each(|j, x| match columns.slot(j) {
                _ if x == 0.0 => {}
                0 => is_surveyed = false,
                slot if slot as usize <= head_width => head[slot as usize - 1] += x,
                slot => {
                    design.slots.push(slot);
                    design.values.push(x);
                }
            });
            design.offsets.push(design.values.len());
            design.y.push(row.y);
            design.c.push(row.c);
            let Packed { head, values, .. } = design.row(i);
            design.squared_norms.push(dot(level, head, head) + dot(level, values, values));
        }
        require(is_surveyed, "every pass must have the same rows")?;
        let size = design.total() + dot(level, &design.c, &design.squared_norms);
        if size.is_finite() { Ok(design) } else { Err(Error::NotFinite) }
    }

    /// A copy of these rows, with the same slots.
    pub(crate) fn select(&self, rows: &[usize]) -> Result<Self, Error> {
        let pick = |values: &[f64]| memory::collect(rows.iter().map(|&i| values[i]));
        let tail = rows.iter().map(|&i| self.row(i).slots.len()).sum();
        let mut copy = Self {
            head: memory::with_capacity(rows.len() * self.head_width)?,
            offsets: memory::with_capacity(rows.len() + 1)?,
            slots: memory::with_capacity(tail)?,
            values: memory::with_capacity(tail)?,
            y: pick(&self.y)?,
            c: pick(&self.c)?,
            squared_norms: pick(&self.squared_norms)?,
            all: memory::collect(0..rows.len())?,
            ..*self
        };
        copy.offsets.push(0);
        for row in rows.iter().map(|&i| self.row(i)) {
            copy.head.extend(row.head);
            copy.slots.extend(row.slots);
            copy.values.extend(row.values);
            copy.offsets.push(copy.values.len());
        }
        Ok(copy)
    }

    pub(crate) fn rows(&self) -> usize {
        self.y.len()
    }

    /// The values in an average row, and one for its overhead.
    pub(crate) fn row_cost(&self) -> usize {
        1 + self.head_width + self.values.len() / self.rows().max(1)
    }

    /// `Σ Cᵢ`
    pub(crate) fn total(&self) -> f64 {
        self.c.iter().sum()
    }

    /// The constant `f` with the least objective.
    pub(crate) fn best_constant(&self) -> f64 {
        self.constant() * self.loss.best_constant(dot(self.level, &self.c, &self.y) / self.total())
    }

    /// `Σ Cᵢ` times the [typical](Self::typical_square) `‖x‖²`, or 0 if there is none.
    pub(crate) fn spread(&self) -> f64 {
        self.total() * self.typical_square().unwrap_or(0.0)
    }

    /// The median `‖xᵢ‖²` of the rows that have any length. One far row would set a mean.
    pub(crate) fn typical_square(&self) -> Option<f64> {
        let mut squares = self.squared_norms.clone();
        squares.retain(|&square| square > 0.0);
        let middle = squares.len().checked_sub(1)? / 2;
        Some(*squares.select_nth_unstable_by(middle, f64::total_cmp).1)
    }

    /// The first coordinate of `yᵢzᵢ`.
    #[inline(always)]
    pub(crate) fn constant(&self) -> f64 {
        f64::from(self.has_bias)
    }

    #[inline(always)]
    pub(crate) fn row(&self, i: usize) -> Packed<'_> {
        let tail = self.offsets[i]..self.offsets[i + 1];
        Packed {
            head: &self.head[i * self.head_width..][..self.head_width],
            slots: &self.slots[tail.clone()],
            values: &self.values[tail],
        }
    }

    /// `zᵢ·v` for each of `rows`.
    pub(crate) fn margins(&self, rows: &[usize], v: &[f64], out: &mut Vec<f64>) {
        out.resize(rows.len(), 0.0);
        let task = TASK.div_ceil(self.row_cost());
        if rows.len() <= task {
            return margins(self.level, self, rows, v, out);
        }
        let tasks = rows.par_chunks(task).zip(out.par_chunks_mut(task));
        tasks.for_each(|(rows, out)| margins(self.level, self, rows, v, out));
    }

    /// `1 − zᵢ·v` for every row.
    pub(crate) fn shortfalls(&self, v: &[f64]) -> Vec<f64> {
        let mut values = Vec::new();
        self.margins(&self.all, v, &mut values);
        values.iter_mut().for_each(|value| *value = 1.0 - *value);
        values
    }

    /// `sum += Σ βᵢCᵢzᵢ` over the `(i, βᵢ)` of `terms`. The split into partial sums depends on the
    /// sizes alone, so the number of threads changes nothing.
    pub(crate) fn add(&self, terms: &[(usize, f64)], sum: &mut [f64]) {
        let parts = (terms.len() * self.row_cost() / TASK.max(4 * self.len)).min(PARTS);
        if parts < 2 {
            return add(self.level, self, terms, sum);
        }
        let partial_sum = |terms| {
            let mut sum = vec![0.0; self.len];
            add(self.level, self, terms, &mut sum);
            sum
        };
        let part = terms.len().div_ceil(parts.next_power_of_two());
        for partial in terms.par_chunks(part).map(partial_sum).collect::<Vec<_>>() {
            add_scaled(self.level, 1.0, &partial, sum);
        }
    }

    /// `Σ βᵢCᵢzᵢ` over every row: `Σ αᵢyᵢ`, and then `Σ αᵢyᵢxᵢ`.
    pub(crate) fn combination(&self, beta: &[f64]) -> Vec<f64> {
        let terms: Vec<_> =
            beta.iter().copied().enumerate().filter(|&(_, beta)| beta != 0.0).collect();
        let mut sum = vec![0.0; self.len];
        self.add(&terms, &mut sum);
        sum
    }
}

impl Packed<'_> {
    /// Each stored value, with its slot.
    pub(crate) fn entries(self) -> impl Iterator<Item = (usize, f64)> {
        let tail = self.slots.iter().map(|&slot| slot as usize).zip(self.values.iter().copied());
        (1..).zip(self.head.iter().copied()).chain(tail)
    }

    /// `w·x`
    #[inline(always)]
    pub(crate) fn dot<S: Simd>(self, simd: S, v: &[f64]) -> f64 {
        // Separate sums hide the latency of an addition.
        let mut sums = [dense_dot(simd, self.head, &v[1..]), 0.0, 0.0, 0.0];
        let ((slots, last_slots), (values, last_values)) =
            (self.slots.as_chunks::<4>(), self.values.as_chunks::<4>());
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
        dense_add(factor, self.head, &mut v[1..]);
        for (&slot, value) in self.slots.iter().zip(self.values) {
            v[slot as usize] += factor * value;
        }
    }
}

/// Over the length of `a`.
#[inline(always)]
pub(crate) fn dense_dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    #[inline(always)]
    fn blocks<S: Simd, const N: usize>(simd: S, a: &mut &[f64], b: &mut &[f64]) -> f64 {
        let len = Lanes::<f64, S, N>::LEN;
        if a.len() < len {
            return 0.0;
        }
        let mut sum = Lanes::<f64, S, N>::splat(simd, 0.0);
        while a.len() >= len {
            sum = Lanes::load(simd, a).mul_add(Lanes::load(simd, b), sum);
            (*a, *b) = (&a[len..], &b[len..]);
        }
        sum.sum()
    }
    let (mut a, mut b) = (a, &b[..a.len()]);
    let mut sum = blocks::<S, 4>(simd, &mut a, &mut b) + blocks::<S, 1>(simd, &mut a, &mut b);
    for (a, b) in a.iter().zip(b) {
        sum += a * b;
    }
    sum
}

/// The compiler vectorises this loop itself: it has no sum to reorder.
#[inline(always)]
pub(crate) fn dense_add(factor: f64, x: &[f64], sum: &mut [f64]) {
    for (sum, x) in sum.iter_mut().zip(x) {
        *sum += factor * x;
    }
}

vectorized!(
    pub(crate) fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
        dense_dot(simd, a, b)
    }
);

vectorized!(
    pub(crate) fn add_scaled<S: Simd>(_simd: S, factor: f64, x: &[f64], sum: &mut [f64]) {
        dense_add(factor, x, sum);
    }
);

vectorized!(
    fn margins<S: Simd>(simd: S, design: &Design, rows: &[usize], v: &[f64], out: &mut [f64]) {
        for (&i, out) in rows.iter().zip(out) {
            *out = design.y[i] * (design.row(i).dot(simd, v) + v[0]);
        }
    }
);

vectorized!(
    fn add<S: Simd>(_simd: S, design: &Design, terms: &[(usize, f64)], sum: &mut [f64]) {
        let mut balance = 0.0;
        for &(i, beta) in terms {
            let factor = beta * design.c[i] * design.y[i];
            design.row(i).add_to(factor, sum);
            balance += factor;
        }
        sum[0] += design.constant() * balance;
    }
);
