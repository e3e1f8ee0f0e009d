//! Finds out whether an RBF kernel is *local*: whether so many of its values are [cut](crate::function::cutoff)
//! that it pays to order the samples and to skip far tiles.

use std::mem::take;

use widemargin_core::memory::OutOfMemory;

use super::order::spatial_order;
use crate::samples::Samples;
use crate::tile::PANEL;
use crate::tuning::{self, PROBE_PAIRS, PROBE_TILES};

pub(crate) struct Locality {
    /// The samples in [spatial order](super::order), and each one's place in it.
    pub(crate) order: Vec<usize>,
    pub(crate) ranks: Vec<u32>,
    /// The mean number of features that vary within a panel, and then among a tile and its near queries.
    pub(crate) varying_features: usize,
    /// Roughly the share of values that is left to compute.
    pub(crate) near_share: f64,
}

impl Locality {
    /// `None` if few pairs are as far apart as `squared_reach`. Finding that out takes microseconds.
    pub(crate) fn new(
        samples: Samples<'_>,
        squared_reach: f64,
        is_sparse: bool,
    ) -> Result<Option<Self>, OutOfMemory> {
        let ((rows, columns), len) = (samples.shape(), samples.len());
        if rows.min(columns) < tuning::MIN_LOCAL_SAMPLES
            || samples.width() > tuning::MAX_LOCAL_WIDTH
            || u32::try_from(len).is_err()
        {
            return Ok(None);
        }
        let mut random = fastrand::Rng::with_seed(0);
        let mut any = || samples.get(random.usize(..len));
        let near = (0..PROBE_PAIRS).filter(|_| any().squared_distance(any()) < squared_reach);
        let near_share = near.count() as f64 / PROBE_PAIRS as f64;
        if near_share > tuning::max_near_pairs(is_sparse) {
            return Ok(None);
        }

        let (order, mut ranks) = (spatial_order(samples)?, vec![0; len]);
        order.iter().zip(0..).for_each(|(&sample, rank)| ranks[sample] = rank);
        let varying =
            Vec::from_iter(probes(&order, PANEL).map(|panel| count_varying(samples, panel)));
        let varying_features = varying.iter().sum::<usize>().div_ceil(varying.len());
        Ok(Some(Self { order, ranks, varying_features, near_share }))
    }
}

/// A few evenly spaced runs of `len` samples, on which to estimate what locality saves.
pub(crate) fn probes(order: &[usize], len: usize) -> impl Iterator<Item = &[usize]> {
    order.chunks(len).step_by(order.len().div_ceil(len * PROBE_TILES))
}

fn count_varying(samples: Samples<'_>, tile: &[usize]) -> usize {
    let (first, mut varies) = (samples.get(tile[0]), vec![false; samples.width()]);
    let mut difference = vec![0.0; samples.width()];
    for &sample in tile {
        first.for_each(|j, x| difference[j] = x);
        samples.get(sample).for_each(|j, x| difference[j] -= x);
        varies.iter_mut().zip(&mut difference).for_each(|(varies, x)| *varies |= take(x) != 0.0);
    }
    varies.into_iter().filter(|&varies| varies).count()
}
