//! Finds each feature's centre and unit from the training rows.

use rayon::iter::Either;
use widemargin_core::memory::{self, OutOfMemory};
use widemargin_core::{AsFeatures, Features, Row};

use super::scaling::{SPARSITY, position};
use crate::{Error, Scale, Scaling};

/// Listing this many all-zero columns is cheap, however few other columns there are.
const ALWAYS_LISTED: usize = 1024;
/// The working memory that fitting takes for each column, in bytes.
const COLUMN_BYTES: usize = 64;

#[doc(hidden)]
impl Scaling {
    /// Fits `scale` to the rows of `x`, where a row of weight `k` counts as `k` copies. `None` for [`Scale::None`].
    pub fn new(
        scale: Scale,
        x: &(impl AsFeatures + ?Sized),
        weights: Option<&[f64]>,
    ) -> Result<Option<Self>, Error> {
        let x = x.as_features()?;
        let scale = scale.resolved(x);
        if scale == Scale::None {
            return Ok(None);
        }
        x.check_finite()?;
        weights.map_or(Ok(()), |weights| Error::require_sample_weights(weights, x.rows()))?;

        let statistics = ColumnStatistics::new(x, weights)?;
        memory::probe(COLUMN_BYTES * statistics.columns.len())?;
        let centre_and_unit = |&(least, most): &(f64, f64)| match scale {
            Scale::MaxAbs => (0.0, most.max(-least)),
            _ => (least.midpoint(most), most.midpoint(-least)),
        };
        let mut maps: Vec<(f64, f64)> = statistics.ranges().iter().map(centre_and_unit).collect();
        if scale == Scale::Standard {
            // The moments are taken after min-max scaling, so that no square can overflow.
            let min_max = |k: usize, x: f64| (x - maps[k].0) / maps[k].1;
            let means = statistics.means(min_max);
            let variances = statistics.means(|k, x| (min_max(k, x) - means[k]).powi(2));
            for (((centre, unit), mean), variance) in maps.iter_mut().zip(means).zip(variances) {
                (*centre, *unit) = (*centre + mean * *unit, variance.sqrt() * *unit);
            }
        }
        let varying = statistics.columns.into_iter().zip(maps).filter(|&(_, (_, unit))| unit > 0.0);
        let (listed, (centres, units)) = varying.unzip();
        Ok(Some(Self { scale, width: x.columns(), listed, centres, units }))
    }

    /// Also lists the constant columns, with a unit of 1. `row` is any training row of positive weight.
    ///
    /// Under `Unlisted::Kept` an all-zero column needs no entry. It gets one unless there are very many, so that
    /// a reader of model files that knows only `Unlisted::Zeroed` predicts the same.
    pub fn with_constants(self, row: Row<'_>) -> Self {
        let candidates = if self.width <= SPARSITY * self.listed.len() + ALWAYS_LISTED {
            Either::Left((0..self.width).map(|j| (j, row.get(j))))
        } else {
            Either::Right(row.iter().filter(|&(_, x)| x != 0.0))
        };
        let constants = candidates.filter(|&(j, _)| position(&self.listed, j).is_none());
        let mut all = Vec::from_iter(self.columns().chain(constants.map(|(j, x)| (j, x, 1.0))));
        all.sort_by_key(|&(j, ..)| j);
        let (listed, (centres, units)) =
            all.into_iter().map(|(j, centre, unit)| (j as u32, (centre, unit))).unzip();
        Self { listed, centres, units, ..self }
    }
}

/// Each column's range and weighted means over the rows of positive weight. A zero counts whether it is
/// stored or not, but the zeros of sparse data are never filled in.
struct ColumnStatistics<'a> {
    /// In increasing order, every column that may have a non-zero. Results come in this order.
    columns: Vec<u32>,
    /// Each row, with its share of the total weight.
    rows: Vec<(Row<'a>, f64)>,
}

impl<'a> ColumnStatistics<'a> {
    fn new(x: Features<'a>, weights: Option<&[f64]>) -> Result<Self, OutOfMemory> {
        let weight = |i: usize| weights.map_or(1.0, |weights| weights[i]);
        // Dividing by the largest weight first keeps the total from overflowing.
        let heaviest = (0..x.rows()).map(weight).fold(0.0, f64::max);
        let total: f64 = (0..x.rows()).map(|i| weight(i) / heaviest).sum();
        let counted = (0..x.rows()).filter(|&i| weight(i) > 0.0);
        let mut rows = memory::with_capacity(x.rows())?;
        rows.extend(counted.map(|i| (x.row(i), weight(i) / heaviest / total)));
        let stored = rows.iter().map(|(row, _)| row.stored()).sum();
        let mut columns = memory::with_capacity(x.columns().min(stored))?;
        if x.columns() <= stored {
            columns.extend(0..x.columns() as u32);
        } else {
            columns.extend(rows.iter().flat_map(|(row, _)| row.iter()).map(|(j, _)| j as u32));
        }
        columns.sort_unstable();
        columns.dedup();
        Ok(Self { columns, rows })
    }

    /// Visits the `(position, value, weight share)` of each non-zero, and then all of a column's zeros as one.
    fn visit(&self, mut visit: impl FnMut(usize, f64, f64)) {
        // The count and the weight share of each column's non-zeros.
        let mut non_zeros = vec![(0, 0.0); self.columns.len()];
        for &(row, share) in &self.rows {
            row.for_each(|j, x| {
                if let Some(k) = position(&self.columns, j).filter(|_| x != 0.0) {
                    non_zeros[k] = (non_zeros[k].0 + 1, non_zeros[k].1 + share);
                    visit(k, x, share);
                }
            });
        }
        let with_zeros =
            non_zeros.into_iter().enumerate().filter(|&(_, (count, _))| count < self.rows.len());
        with_zeros.for_each(|(k, (_, share))| visit(k, 0.0, (1.0 - share).max(0.0)));
    }

    fn ranges(&self) -> Vec<(f64, f64)> {
        let mut ranges = vec![(f64::INFINITY, f64::NEG_INFINITY); self.columns.len()];
        self.visit(|k, x, _| ranges[k] = (ranges[k].0.min(x), ranges[k].1.max(x)));
        ranges
    }

    /// The weighted mean of `term(position, value)` in each column.
    fn means(&self, term: impl Fn(usize, f64) -> f64) -> Vec<f64> {
        let mut means = vec![0.0; self.columns.len()];
        self.visit(|k, x, share| means[k] += share * term(k, x));
        means
    }
}
