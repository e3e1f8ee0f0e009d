//! Gives each column that is ever non-zero a *slot* in the solvers' vectors.
//!
//! ```text
//! slot 0      the bias
//! the head    columns that are often non-zero: stored densely, and centred if there is a bias
//! the tail    the others: stored sparsely
//! ```
//!
//! A free bias absorbs any shift, so centring changes only the conditioning. The tail needs none: the
//! mean of a column with density `p` holds at most a share `p` of its sum of squares.

use std::collections::HashMap;

use widemargin_core::Stop;
use widemargin_core::compensated::Compensated;

use crate::error::require;
use crate::{Error, Problem};

/// From this density on, SIMD on all of a column's values beats gathering the non-zeros.
const DENSE: f64 = 0.25;

/// A value for each column, in memory that follows the data even if one index is huge.
#[derive(Default)]
struct Table<T> {
    near: Vec<T>,
    far: HashMap<usize, T>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    count: u64,
    sum: f64,
    /// `Σ 1/|x|` over the non-zeros.
    reciprocals: f64,
}

impl Tally {
    /// The mean, unless far values have dragged it to where the others would lose their digits.
    fn centre(&self, rows: f64) -> f64 {
        let (mean, harmonic_mean) = (self.sum / rows, self.count as f64 / self.reciprocals);
        if mean.abs() <= 16.0 * harmonic_mean { mean } else { 0.0 }
    }
}

/// What a first pass learns about the data.
#[derive(Default)]
pub(crate) struct Survey {
    tallies: Table<Tally>,
    pub(crate) rows: u64,
    positives: u64,
    /// `Σ Cᵢ` and `Σ Cᵢyᵢ`
    total: f64,
    balance: f64,
    width: usize,
}

impl Survey {
    pub(crate) fn add(&mut self, problem: &Problem<'_>) {
        self.width = self.width.max(problem.x.columns());
        let Table { near, far } = &mut self.tallies;
        if far.is_empty() {
            let stored: usize = problem.samples().map(|row| row.x.stored()).sum();
            near.resize(self.width.min(4 * stored + 256).max(near.len()), Tally::default());
        }
        for row in problem.samples() {
            self.rows += 1;
            self.positives += u64::from(row.y > 0.0);
            (self.total, self.balance) = (self.total + row.c, self.balance + row.c * row.y);
            row.x.for_each(|j, x| {
                if x != 0.0 {
                    let tally = near.get_mut(j).unwrap_or_else(|| far.entry(j).or_default());
                    tally.count += 1;
                    tally.sum += x;
                    tally.reciprocals += x.abs().recip();
                }
            });
        }
    }

    /// The labels' mean, weighted by `C`.
    pub(crate) fn mean_label(&self) -> f64 {
        self.balance / self.total
    }

    pub(crate) fn columns(&self, has_bias: bool) -> Result<Columns, Error> {
        Columns::require_rows(self.rows, self.positives, has_bias)?;
        let Table { near, far } = &self.tallies;
        let mut beyond: Vec<(usize, &Tally)> = far.iter().map(|(&j, tally)| (j, tally)).collect();
        beyond.sort_unstable_by_key(|&(j, _)| j);
        let used = near.iter().enumerate().chain(beyond).filter(|(_, tally)| tally.count > 0);
        let rows = self.rows as f64;
        let (head, tail): (Vec<_>, Vec<_>) =
            used.partition(|(_, tally)| tally.count as f64 >= DENSE * rows);

        let by_slot: Vec<usize> = head.iter().chain(&tail).map(|&(j, _)| j).collect();
        let mut slots = Table { near: vec![0; near.len()], far: HashMap::new() };
        for (slot, &j) in (1..).zip(&by_slot) {
            *slots.near.get_mut(j).unwrap_or_else(|| slots.far.entry(j).or_default()) = slot;
        }
        let mean = |tally: &Tally| if has_bias { tally.centre(rows) } else { 0.0 };
        Ok(Columns {
            slots,
            by_slot,
            centre: head.iter().map(|(_, tally)| mean(tally)).collect(),
            tail_density: tail.iter().map(|(_, tally)| tally.count).sum::<u64>() as f64 / rows,
            width: self.width,
        })
    }
}

pub(crate) struct Columns {
    slots: Table<u32>,
    /// The column in each slot from 1 on.
    by_slot: Vec<usize>,
    /// What is subtracted from each column of the head.
    pub(crate) centre: Vec<f64>,
    /// The non-zeros in the tail of an average row.
    pub(crate) tail_density: f64,
    pub(crate) width: usize,
}

impl Columns {
    /// The columns of a problem whose rows are all at hand.
    pub(crate) fn of(problem: &Problem<'_>) -> Result<Self, Error> {
        let mut survey = Survey::default();
        survey.add(problem);
        survey.columns(problem.has_bias)
    }

    pub(crate) fn require_rows(rows: u64, positives: u64, has_bias: bool) -> Result<(), Error> {
        require(rows > 0, "there must be a row with a positive weight")?;
        require(
            !has_bias || (1..rows).contains(&positives),
            "a free bias needs a row with a positive weight under each label",
        )
    }

    /// The length of a solver's vectors.
    pub(crate) fn len(&self) -> usize {
        1 + self.by_slot.len()
    }

    /// 0 for a column that the survey found empty.
    #[inline]
    pub(crate) fn slot(&self, column: usize) -> u32 {
        let Table { near, far } = &self.slots;
        near.get(column).or_else(|| far.get(&column)).copied().unwrap_or(0)
    }

    /// A solver's vector as the non-zeros of `w`, and `b`, for the data as it was given.
    pub(crate) fn restore(&self, v: &[f64]) -> (Vec<(usize, f64)>, f64) {
        let weights = self.by_slot.iter().copied().zip(v[1..].iter().copied());
        let mut weights: Vec<_> = weights.filter(|&(_, weight)| weight != 0.0).collect();
        weights.sort_by_key(|&(column, _)| column);
        (weights, self.bias(v.iter().copied()).value())
    }

    /// What [`restore`](Self::restore) adds to every decision value of `v`, by rounding `b`.
    pub(crate) fn bias_error(&self, v: impl IntoIterator<Item = f64>) -> f64 {
        -self.bias(v).remainder()
    }

    fn bias(&self, v: impl IntoIterator<Item = f64>) -> Compensated {
        let factors = std::iter::once(1.0).chain(self.centre.iter().map(|centre| -centre));
        factors.zip(v).fold(Compensated::default(), |sum, (a, b)| sum.plus_product(a, b))
    }

    /// The inverse of [`restore`](Self::restore), without the columns that have no slot.
    pub(crate) fn vector(&self, weights: &[(usize, f64)], bias: f64) -> Vec<f64> {
        let mut v = vec![0.0; self.len()];
        weights.iter().for_each(|&(column, weight)| v[self.slot(column) as usize] = weight);
        v[0] = bias + self.shifts(&v).sum::<f64>();
        v
    }

    /// What a decision value may lose when it is computed from the data as it was given.
    pub(crate) fn rounding(&self, v: &[f64]) -> f64 {
        f64::EPSILON * self.shifts(v).map(f64::abs).sum::<f64>()
    }

    /// A huge offset can leave `b` with too few digits for any prediction to meet the tolerance.
    pub(crate) fn stop_as_stored(&self, stop: Stop, v: &[f64], tolerance: f64) -> Stop {
        if stop.is_finished() && self.rounding(v) > tolerance { Stop::Stalled } else { stop }
    }

    fn shifts(&self, v: &[f64]) -> impl Iterator<Item = f64> {
        self.centre.iter().zip(&v[1..]).map(|(centre, weight)| centre * weight)
    }
}
