//! Gives each column that is ever non-zero a *slot* in the solvers' vectors.
//!
//! ```text
//! slot 0            the bias
//! dense columns     those that are often non-zero: stored in full, and centred if there is a bias
//! sparse columns    the others: only their non-zeros are stored
//! ```
//!
//! A free bias absorbs any shift, so centring changes only the conditioning. Sparse columns need none:
//! the mean of a column with density `p` holds at most a share `p` of its sum of squares.
//!
//! A regression's targets are centred too, and divided by a power of two that makes a typical one about 1. The methods
//! then see the sizes that they see in a classifier.

use std::collections::HashMap;

use widemargin_core::compensated::Compensated;

use crate::error::require;
use crate::loss::DualForm;
use crate::{Error, Problem, tuning};

/// A mean that exceeds the harmonic mean of a column's magnitudes by this factor comes from outliers.
/// Subtracting it would cost the other values their digits, so such a column is not centred.
const MAX_MEAN_RATIO: f64 = 16.0;

/// A value for each column: an array for low indices and a map for the rest, so that a huge index
/// costs no memory.
#[derive(Default)]
struct ColumnMap<T> {
    low: Vec<T>,
    high: HashMap<usize, T>,
}

impl<T: Default> ColumnMap<T> {
    #[inline(always)]
    fn entry(&mut self, column: usize) -> &mut T {
        self.low.get_mut(column).unwrap_or_else(|| self.high.entry(column).or_default())
    }
}

/// Sums over the non-zeros of a column: of 1, of `x` and of `1/|x|`.
#[derive(Clone, Copy, Default)]
struct ColumnSums {
    count: u64,
    sum: f64,
    reciprocals: f64,
}

impl ColumnSums {
    fn centre(&self, rows: f64) -> f64 {
        let (mean, harmonic_mean) = (self.sum / rows, self.count as f64 / self.reciprocals);
        if mean.abs() <= MAX_MEAN_RATIO * harmonic_mean { mean } else { 0.0 }
    }
}

/// The statistics from a first pass over the data.
#[derive(Default)]
pub(crate) struct DataSummary {
    /// The problem's loss, and whether it has a bias. It is absent until the first batch.
    pub(crate) form: Option<(DualForm, bool)>,
    sums: ColumnMap<ColumnSums>,
    pub(crate) rows: u64,
    positives: u64,
    total_c: f64,
    total_cy: f64,
    width: usize,
    /// Whether any value would be rounded in `f32`.
    pub(crate) needs_f64: bool,
}

impl DataSummary {
    pub(crate) fn add(&mut self, problem: &Problem<'_>) {
        self.form = Some((problem.form(), problem.has_bias));
        self.width = self.width.max(problem.x.columns());
        // The array grows in proportion to the data, and never over a column that is in the map.
        if self.sums.high.is_empty() {
            let stored: usize = problem.samples().map(|row| row.x.stored()).sum();
            let len = self.width.min(4 * stored + 256).max(self.sums.low.len());
            self.sums.low.resize(len, ColumnSums::default());
        }
        for row in problem.samples() {
            self.rows += 1;
            self.positives += u64::from(row.y > 0.0);
            self.total_c += row.c;
            self.total_cy += row.c * row.y;
            if !self.needs_f64 {
                let mut is_rounded = false;
                row.x.for_each(|_, x| is_rounded |= f64::from(x as f32) != x);
                self.needs_f64 = is_rounded;
            }
            row.x.for_each(|j, x| {
                if x != 0.0 {
                    let sums = self.sums.entry(j);
                    sums.count += 1;
                    sums.sum += x;
                    sums.reciprocals += x.abs().recip();
                }
            });
        }
    }

    /// The labels' mean, weighted by `C`.
    pub(crate) fn mean_label(&self) -> f64 {
        self.total_cy / self.total_c
    }

    /// Assigns the slots, by increasing column within each kind.
    pub(crate) fn columns(&self, targets: TargetScale) -> Result<Columns, Error> {
        let (loss, has_bias) = self.form.unwrap_or_default();
        require_rows(self.rows, self.positives, has_bias && !loss.is_regression())?;
        let (low, rows) = (&self.sums.low, self.rows as f64);
        let mut high: Vec<_> = self.sums.high.iter().map(|(&j, sums)| (j, sums)).collect();
        high.sort_unstable_by_key(|&(j, _)| j);
        let used = low.iter().enumerate().chain(high).filter(|(_, sums)| sums.count > 0);
        let (mut dense, mut sparse): (Vec<_>, Vec<_>) =
            used.partition(|(_, sums)| sums.count as f64 >= tuning::DENSE_COLUMN * rows);
        if sparse.len() * tuning::DENSE_PER_SPARSE_COLUMN <= dense.len() {
            dense.append(&mut sparse);
            dense.sort_by_key(|&(j, _)| j);
        }

        let by_slot: Vec<usize> = dense.iter().chain(&sparse).map(|&(j, _)| j).collect();
        let mut slots = ColumnMap { low: vec![0; low.len()], high: HashMap::new() };
        (1..).zip(&by_slot).for_each(|(slot, &j)| *slots.entry(j) = slot);
        let centre = |sums: &ColumnSums| if has_bias { sums.centre(rows) } else { 0.0 };
        let centre = dense.iter().map(|(_, sums)| centre(sums)).collect();
        let sparse_per_row = sparse.iter().map(|(_, sums)| sums.count).sum::<u64>() as f64 / rows;
        Ok(Columns { slots, by_slot, centre, sparse_per_row, width: self.width, targets })
    }
}

/// Checks that there is a row to learn from, and one of each class if the bias must balance them.
pub(crate) fn require_rows(rows: u64, positives: u64, needs_both: bool) -> Result<(), Error> {
    require(rows > 0, "there must be a row with a positive weight")?;
    let labels_suffice = !needs_both || (1..rows).contains(&positives);
    require(labels_suffice, "a free bias needs a row with a positive weight under each label")
}

/// The methods fit `(target − centre) / unit`.
#[derive(Clone, Copy)]
pub(crate) struct TargetScale {
    pub(crate) centre: f64,
    pub(crate) unit: f64,
}

impl Default for TargetScale {
    fn default() -> Self {
        Self { centre: 0.0, unit: 1.0 }
    }
}

impl TargetScale {
    /// Takes medians, which an outlier cannot move.
    pub(crate) fn of(problem: &Problem<'_>) -> Self {
        if !problem.form().is_regression() {
            return Self::default();
        }
        let median = |mut values: Vec<f64>| {
            let middle = values.len() / 2;
            (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, f64::total_cmp).1)
        };
        let targets = || problem.weighted_rows().map(|(index, _)| problem.y[index]);
        let centre = median(targets().filter(|_| problem.has_bias).collect()).unwrap_or(0.0);
        let spread =
            median(targets().map(|y| (y - centre).abs()).filter(|it| it.is_normal()).collect());
        Self { centre, unit: spread.map_or(1.0, |spread| spread.log2().floor().exp2()) }
    }
}

/// The mapping between the caller's `w` and `b`, and a solver's vector for the centred data.
#[derive(Default)]
pub(crate) struct Columns {
    slots: ColumnMap<u32>,
    /// The column in each slot from 1 on.
    pub(super) by_slot: Vec<usize>,
    /// What is subtracted from each dense column.
    pub(crate) centre: Vec<f64>,
    /// The non-zeros in the sparse columns of an average row.
    pub(crate) sparse_per_row: f64,
    pub(crate) width: usize,
    pub(crate) targets: TargetScale,
}

impl Columns {
    /// A column's slot, or 0 if the first pass found it empty.
    #[inline]
    pub(crate) fn slot(&self, column: usize) -> u32 {
        self.slots.low.get(column).or_else(|| self.slots.high.get(&column)).copied().unwrap_or(0)
    }

    /// A solver's vector as the non-zeros of `w`, and `b`, for the data as it was given.
    pub(crate) fn restore(&self, v: &[f64]) -> (Vec<(usize, f64)>, f64) {
        let weights =
            self.by_slot.iter().copied().zip(v[1..].iter().map(|w| w * self.targets.unit));
        let mut weights: Vec<_> = weights.filter(|&(_, weight)| weight != 0.0).collect();
        weights.sort_by_key(|&(column, _)| column);
        (weights, self.bias(v.iter().copied()).value())
    }

    /// What [`restore`](Self::restore) adds to every decision value of `v`, by rounding `b`.
    pub(crate) fn bias_error(&self, v: impl IntoIterator<Item = f64>) -> f64 {
        -self.bias(v).remainder() / self.targets.unit
    }

    fn bias(&self, v: impl IntoIterator<Item = f64>) -> Compensated {
        let factors = std::iter::once(1.0).chain(self.centre.iter().map(|centre| -centre));
        let TargetScale { centre, unit } = self.targets;
        factors.zip(v).fold(Compensated::new(centre), |sum, (a, b)| sum.plus_product(a, b * unit))
    }

    /// The inverse of [`restore`](Self::restore), without the columns that have no slot.
    pub(crate) fn vector(&self, weights: &[(usize, f64)], bias: f64) -> Vec<f64> {
        let (TargetScale { centre, unit }, mut v) =
            (self.targets, vec![0.0; 1 + self.by_slot.len()]);
        weights.iter().for_each(|&(column, weight)| v[self.slot(column) as usize] = weight / unit);
        v[0] = (bias - centre) / unit + self.shifts(&v).sum::<f64>();
        v
    }

    /// The rounding error that centring hides: that of a decision value on the data as it was given.
    pub(crate) fn offset_error(&self, v: &[f64]) -> f64 {
        let of_targets = (self.targets.centre / self.targets.unit).abs();
        f64::EPSILON * (of_targets + self.shifts(v).map(f64::abs).sum::<f64>())
    }

    /// What centring each dense column takes from a decision value.
    fn shifts(&self, v: &[f64]) -> impl Iterator<Item = f64> {
        self.centre.iter().zip(&v[1..]).map(|(centre, weight)| centre * weight)
    }
}
