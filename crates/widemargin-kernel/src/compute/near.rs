//! Under a local kernel, reduces a tile and its queries to the part that needs computing.
//!
//! A query is left out if its distance from the tile's bounding box shows that all of its values
//! would be [cut](crate::cutoff). A feature is left out of differences if the tile's rows and the
//! remaining queries all agree in it, as they do in one-hot columns. Both leave out only exact zeros,
//! so a value is the same in whichever tile it is computed.

use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::{SimdLevel, vectorized};

use crate::tile::{BOX_FAN_OUT, Boxes, PANEL, Queries, Tile};
use crate::tuning::GATHERED_QUERIES;

/// The buffers for the reduced operands.
#[derive(Default)]
pub(crate) struct NearPart<T> {
    near: Vec<usize>,
    /// In each feature, the greatest distance of a near query from the tile's box.
    gaps: Vec<T>,
    features: Vec<usize>,
    tile: Tile<T>,
    queries: Queries<T>,
}

impl<T: Real> NearPart<T> {
    /// Finds the queries that are within reach of the tile, and returns their number.
    pub(crate) fn select(
        &mut self,
        level: SimdLevel,
        (tile, queries): (&Tile<T>, &Queries<T>),
        squared_reach: f64,
    ) -> usize {
        self.near.clear();
        self.gaps.clear();
        self.gaps.resize(tile.bounds.low.len(), T::ZERO);
        select(level, &tile.bounds, queries, squared_reach, &mut self.near, &mut self.gaps);
        self.near.len()
    }

    /// Passes the tile and its [selected](Self::select) queries to `work`, a cache's worth at a time.
    pub(crate) fn for_each(
        &mut self,
        (tile, queries): (&Tile<T>, &Queries<T>),
        mut work: impl FnMut(&Tile<T>, &Queries<T>),
    ) {
        let (mut tile, mut features) = (tile, None);
        if let Some(varying) = &tile.features {
            let is_needed = |&j: &usize| tile.bounds.is_wide(j) || self.gaps[j] > T::ZERO;
            self.features.clear();
            self.features.extend((0..self.gaps.len()).filter(is_needed));
            features = Some(&self.features[..]);
            if self.features.len() > varying.len() {
                restore_features(tile, &self.features, &mut self.tile);
                tile = &self.tile;
            }
        }
        for near in self.near.chunks(GATHERED_QUERIES) {
            copy_queries(queries, near, features, &mut self.queries);
            work(tile, &self.queries);
        }
    }
}

/// Makes `out` a copy of the tile with these `features`, which include some of its constant ones.
fn restore_features<T: Real>(tile: &Tile<T>, features: &[usize], out: &mut Tile<T>) {
    out.rows.clone_from(&tile.rows);
    out.offsets.resize(tile.lanes(), T::ZERO);
    out.panels.resize(tile.lanes() * features.len(), T::ZERO);
    let mut varying = tile.panels.as_chunks::<PANEL>().0.iter();
    for (out, &j) in out.panels.as_chunks_mut().0.iter_mut().zip(features.iter().cycle()) {
        let values = if tile.bounds.is_wide(j) { varying.next() } else { None };
        *out = values.copied().unwrap_or([tile.bounds.low[j]; PANEL]);
    }
}

/// Makes `out` a copy of the `chosen` queries, with all of their features or only the given ones.
fn copy_queries<T: Real>(
    all: &Queries<T>,
    chosen: &[usize],
    features: Option<&[usize]>,
    out: &mut Queries<T>,
) {
    fn pick<T: Copy>(values: &[T], chosen: &[usize], out: &mut Vec<T>) {
        out.clear();
        out.extend(chosen.iter().map(|&q| values[q]));
    }
    chosen.clone_into(&mut out.positions);
    pick(&all.columns, chosen, &mut out.columns);
    pick(&all.offsets, chosen, &mut out.offsets);
    pick(&all.weights, if all.weights.is_empty() { &[] } else { chosen }, &mut out.weights);
    let width = all.dense.len() / all.columns.len();
    out.dense.clear();
    out.sparse.clear();
    out.bounds.clear();
    out.bounds.push(0);
    for &q in chosen {
        let dense = &all.dense[q * width..][..width];
        match (features, all.bounds.get(2 * q..2 * q + 3)) {
            (_, Some(&[start, rare, end])) => {
                out.bounds.extend([rare, end].map(|bound| out.sparse.len() + bound - start));
                out.sparse.extend_from_slice(&all.sparse[start..end]);
            }
            (Some(features), _) => out.dense.extend(features.iter().map(|&j| dense[j])),
            (None, _) => out.dense.extend_from_slice(dense),
        }
    }
}

vectorized!(
    /// Walks the queries in order, and jumps over the largest group that is out of reach as a whole.
    fn select<T: Real, S: Simd>(
        simd: S,
        tile: &Boxes<T>,
        queries: &Queries<T>,
        squared_reach: f64,
        near: &mut Vec<usize>,
        gaps: &mut [T],
    ) {
        let (stride, step, mut q) = (gaps.len(), Lanes::<T, S, 1>::LEN, 0);
        'queries: while q < queries.columns.len() {
            let levels = (q.trailing_zeros() / BOX_FAN_OUT.ilog2()) as usize;
            for (level, groups) in queries.groups.iter().enumerate().take(levels).rev() {
                let span = BOX_FAN_OUT.pow(level as u32 + 1);
                let at = q / span * stride;
                if squared_distance(simd, tile, &groups.low[at..], &groups.high[at..])
                    > squared_reach
                {
                    q += span;
                    continue 'queries;
                }
            }
            let point = &queries.points[q * stride..];
            if squared_distance(simd, tile, point, point) <= squared_reach {
                near.push(q);
                for j in (0..stride).step_by(step) {
                    let largest = Lanes::load(simd, &gaps[j..]);
                    gap(simd, tile, point, point, j).max(largest).store(&mut gaps[j..]);
                }
            }
            q += 1;
        }
    }
);

/// The least `‖x − z‖²` between the tile's box and the one that starts `low` and `high`.
#[inline(always)]
fn squared_distance<T: Real, S: Simd>(simd: S, tile: &Boxes<T>, low: &[T], high: &[T]) -> f64 {
    let mut sum = Lanes::<T, S, 1>::splat(simd, T::ZERO);
    for j in (0..tile.low.len()).step_by(Lanes::<T, S, 1>::LEN) {
        let gap = gap(simd, tile, low, high, j);
        sum = gap.mul_add(gap, sum);
    }
    sum.sum().to_f64()
}

/// The distances between the two boxes in the features from `j` on.
#[inline(always)]
fn gap<T: Real, S: Simd>(
    simd: S,
    tile: &Boxes<T>,
    low: &[T],
    high: &[T],
    j: usize,
) -> Lanes<T, S, 1> {
    let above = Lanes::load(simd, &low[j..]) - Lanes::load(simd, &tile.high[j..]);
    let below = Lanes::load(simd, &tile.low[j..]) - Lanes::load(simd, &high[j..]);
    above.max(below).max(above.constant(0.0))
}
