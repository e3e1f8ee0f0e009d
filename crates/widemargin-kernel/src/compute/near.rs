//! Under a local kernel, reduces a tile and its queries to the part that needs computing.
//!
//! A query is left out if its distance from the tile's bounding box shows that all of its values
//! would be [cut](crate::function::cutoff). A feature is left out of differences if the tile's rows and the
//! remaining queries all agree in it, as they do in one-hot columns. Both leave out only exact zeros,
//! so a value is the same in whichever tile it is computed.

use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::{SimdLevel, vectorized};

use crate::tile::{BOX_FAN_OUT, Boxes, LeastNorm, PANEL, Queries, SLICE_WIDTH, Tile, greater};
use crate::tuning::GATHERED_QUERIES;

/// The buffers for the reduced operands.
#[derive(Default)]
pub(crate) struct NearPart<T> {
    /// The near queries, and the least `‖x − z‖²` of each to the tile.
    near: Vec<usize>,
    distances: Vec<f64>,
    /// Whether a near query differs from the tile in a feature that is constant there.
    differs: bool,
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
        self.distances.clear();
        self.differs =
            select(level, tile, queries, squared_reach, &mut self.near, &mut self.distances);
        self.near.len()
    }

    /// Each [selected](Self::select) query, with the least `‖x − z‖²` between it and a row of the tile.
    pub(crate) fn selected(&self) -> impl Iterator<Item = (usize, f64)> {
        self.near.iter().copied().zip(self.distances.iter().copied())
    }

    /// The features in which the tile's rows and the [selected](Self::select) queries do not all agree, or
    /// `None` if the tile has kept its constant ones.
    pub(crate) fn features(
        &mut self,
        (tile, queries): (&Tile<T>, &Queries<T>),
    ) -> Option<&[usize]> {
        self.features.clone_from(tile.features.as_ref()?);
        if self.differs {
            let (bounds, stride) = (&tile.bounds, tile.bounds.low.len());
            let mut is_needed = [false; SLICE_WIDTH];
            for point in self.near.iter().map(|q| &queries.points[q * stride..]) {
                let values = bounds.low.iter().zip(&bounds.high).zip(point);
                for (is_needed, ((low, high), z)) in is_needed.iter_mut().zip(values) {
                    *is_needed |= (low != z) | (high != z);
                }
            }
            self.features.clear();
            self.features.extend((0..stride).filter(|&j| is_needed[j]));
        }
        Some(&self.features)
    }

    /// Passes the tile and its selected queries to `work`, a cache's worth at a time.
    pub(crate) fn for_each(
        &mut self,
        (tile, queries): (&Tile<T>, &Queries<T>),
        mut work: impl FnMut(&Tile<T>, &Queries<T>),
    ) {
        let features = self.features((tile, queries)).is_some().then_some(&self.features[..]);
        let mut tile = tile;
        if let Some(features) = features.filter(|_| self.differs) {
            restore_features(tile, features, &mut self.tile);
            tile = &self.tile;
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

type Vector<T, S> = Lanes<T, S, 2>;

vectorized!(
    /// Walks the queries in order, and jumps over the largest group that is out of reach as a whole.
    /// Returns whether a near one differs from the tile in a feature that is constant there.
    fn select<T: Real, S: Simd>(
        simd: S,
        tile: &Tile<T>,
        queries: &Queries<T>,
        squared_reach: f64,
        near: &mut Vec<usize>,
        distances: &mut Vec<f64>,
    ) -> bool {
        let (stride, mut q, mut largest) = (tile.bounds.low.len(), 0, Vector::splat(simd, T::ZERO));
        'queries: while q < queries.columns.len() {
            let levels = (q.trailing_zeros() / BOX_FAN_OUT.ilog2()) as usize;
            for (level, groups) in queries.groups.iter().enumerate().take(levels).rev() {
                let span = BOX_FAN_OUT.pow(level as u32 + 1);
                let at = q / span * stride;
                let (low, high) = (&groups.low[at..], &groups.high[at..]);
                if distance(simd, &tile.bounds, low, high).0 > squared_reach {
                    q += span;
                    continue 'queries;
                }
            }
            let (squared_distance, in_constants) = if queries.bounds.is_empty() {
                let point = &queries.points[q * stride..];
                distance(simd, &tile.bounds, point, point)
            } else {
                (sparse_distance(tile, queries, q), largest)
            };
            if squared_distance <= squared_reach {
                near.push(q);
                distances.push(squared_distance);
                largest = largest.max(in_constants);
            }
            q += 1;
        }
        largest.greatest() > T::ZERO
    }
);

/// The least `‖x − z‖²` between the tile's box and the one at the start of `low` and `high`. Also
/// returns each lane's greatest distance in a feature that is constant in the tile.
#[inline(always)]
fn distance<T: Real, S: Simd>(
    simd: S,
    tile: &Boxes<T>,
    low: &[T],
    high: &[T],
) -> (f64, Vector<T, S>) {
    let (zero, len) = (Vector::splat(simd, T::ZERO), Vector::<T, S>::LEN);
    let (mut sum, mut in_constants) = (zero, zero);
    let tile = tile.low.chunks_exact(len).zip(tile.high.chunks_exact(len));
    for ((least, most), (low, high)) in tile.zip(low.chunks_exact(len).zip(high.chunks_exact(len)))
    {
        let (least, most) = (Vector::load(simd, least), Vector::load(simd, most));
        let gap = (Vector::load(simd, low) - most).max(least - Vector::load(simd, high)).max(zero);
        sum = gap.mul_add(gap, sum);
        in_constants = in_constants.max(least.if_less(most, zero, gap));
    }
    (sum.sum().to_f64(), in_constants)
}

/// The least `‖x − z‖²` between a row of a sparse tile and query `q`, in time proportional to its non-zeros.
/// Rare columns are left out, since a tile is made large enough to hold most of them.
#[inline(always)]
fn sparse_distance<T: Real>(tile: &Tile<T>, queries: &Queries<T>, q: usize) -> f64 {
    let (bounds, ends) = (&tile.bounds, &queries.bounds[2 * q..]);
    // The rows' norms count only in the features that the query lacks.
    let LeastNorm { required: mut distance, mut optional } = tile.least_norm;
    for &(j, z) in &queries.sparse[ends[0]..ends[1]] {
        let (j, at_zero) = (j as usize, bounds.gap(j as usize, 0.0));
        let largest = greater(bounds.high[j].to_f64(), -bounds.low[j].to_f64());
        distance += bounds.gap(j, z.to_f64()).powi(2) - at_zero * at_zero;
        optional -= f64::from(at_zero == 0.0) * largest * largest;
    }
    distance + optional.max(0.0)
}
