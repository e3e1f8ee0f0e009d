//! Finds each feature's centre and unit from the training rows.

use rayon::iter::Either;
use widemargin_core::{AsFeatures, Row, memory};

use super::column_statistics::ColumnStatistics;
use super::scale::SPARSITY;
use super::scaling::position;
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
