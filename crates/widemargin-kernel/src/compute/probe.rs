//! Measures on a few tiles what a local kernel really saves, since pairs of rows give only an estimate.

use widemargin_core::SimdLevel;

use super::engine::{Engine, MatrixInputs};
use super::near::NearPart;
use crate::Error;
use crate::layout::choose::prepare;
use crate::layout::locality::{Locality, probes};
use crate::tile::Queries;
use crate::tuning::{MAX_VARYING_FEATURES, PROBE_QUERIES};

impl MatrixInputs<'_> {
    /// Replaces the estimates of what locality saves by what tiles really leave, and gives it up if it does not pay.
    pub(crate) fn settle_locality(&mut self, level: SimdLevel) -> Result<(), Error> {
        let Some(((near_share, features), prepared)) =
            self.measure_near_part(level).zip(self.prepared.as_mut())
        else {
            return Ok(());
        };
        let (formula, had_few) =
            (prepared.formula, prepared.working_width() <= MAX_VARYING_FEATURES);
        let mut locality = prepared.locality.take();
        if let Some(locality) = &mut locality {
            locality.near_share = near_share;
            locality.varying_features = locality.varying_features.max(features);
        }
        // Near queries from other categories bring back the features that are constant in a tile.
        if had_few && features > MAX_VARYING_FEATURES {
            self.prepared = prepare(formula, self.samples, |_| Ok(locality))?;
            return self.settle_locality(level);
        }
        prepared.locality = locality;
        prepared.keep_locality_if_it_pays();
        Ok(())
    }

    /// The share of some evenly spaced columns that a few tiles cannot skip in `f32`, and the mean number
    /// of features that those values are computed from.
    fn measure_near_part(&self, level: SimdLevel) -> Option<(f64, usize)> {
        let local = self
            .prepared
            .as_ref()
            .and_then(|it| it.locality.as_ref().zip(it.squared_reach::<f32>()));
        let (Locality { order, .. }, reach) = local?;
        let (engine, count) = (
            Engine { inputs: self, vectorised: self.prepared.as_ref(), level },
            self.samples.shape().1,
        );
        let columns = Vec::from_iter((0..count).step_by(count.div_ceil(PROBE_QUERIES)));
        let (mut queries, mut part) = (Queries::<f64>::default(), NearPart::default());
        engine.gather(&columns, &mut queries);
        let (mut near, mut all, mut terms) = (0, 0, 0);
        for rows in
            probes(order, engine.block_shape::<f64>().0).flat_map(|run| engine.cut_into_tiles(run))
        {
            let tile = engine.pack(rows);
            let values = rows.len() * part.select(level, (&tile, &queries), reach);
            let features =
                part.features((&tile, &queries)).map_or(self.samples.width(), <[_]>::len);
            (near, terms) = (near + values, terms + values * features);
            all += rows.len() * columns.len();
        }
        Some((near as f64 / all as f64, terms / near.max(1)))
    }
}
