//! Bounding boxes of tiles and of queries, over the features that panels hold.

use std::array::from_fn;
use std::iter::zip;

use widemargin_core::lanes::Real;

use super::{dense, prepared::PreparedSamples};
use crate::tile::{
    BOX_FAN_OUT, BOX_PADDING, Boxes, LeastNorm, PANEL, Queries, Tile, aligned_zeros,
};
use crate::tuning::{MIN_JUMP_RATIO, ROWS_PER_CUT};

/// Cuts dense rows where one is out of reach of the next. A tile across such a jump would have a box that is
/// near far more queries than either side is, and fewer constant features.
pub(crate) fn split_at_jumps<'r>(
    prepared: &PreparedSamples<'_>,
    rows: &'r [usize],
) -> Vec<&'r [usize]> {
    let (mut values, reach) =
        (Vec::<f32>::new(), prepared.squared_reach::<f32>().unwrap_or(f64::INFINITY));
    dense::gather(prepared, rows.iter().copied(), &mut values);
    let points = || values.chunks(prepared.width);
    let jumps = points().zip(points().skip(1)).map(|(x, z)| squared_distance(x, z)).zip(1..);
    let mut jumps = Vec::from_iter(jumps);
    jumps.sort_by(|a, b| b.0.total_cmp(&a.0));
    // Among rows that are all far apart, no cut would make a box smaller.
    let least =
        jumps.get(jumps.len() / 2).map_or(reach, |median| reach.max(MIN_JUMP_RATIO * median.0));
    let largest = jumps.into_iter().take(rows.len() / ROWS_PER_CUT);
    let mut cuts = Vec::from_iter(largest.filter(|&(jump, _)| jump > least).map(|(_, at)| at));
    cuts.extend([0, rows.len()]);
    cuts.sort_unstable();
    cuts.windows(2).map(|ends| &rows[ends[0]..ends[1]]).collect()
}

/// Has several partial sums, so that the compiler can vectorise it.
fn squared_distance(x: &[f32], z: &[f32]) -> f64 {
    let ((x, x_rest), (z, z_rest)) = (x.as_chunks::<8>(), z.as_chunks::<8>());
    let add = |sums: [f32; 8], (x, z): (&[f32; 8], &[f32; 8])| {
        from_fn(|k| sums[k] + (x[k] - z[k]).powi(2))
    };
    let rest = x_rest.iter().zip(z_rest).map(|(x, z)| (x - z).powi(2));
    x.iter().zip(z).fold([0.0; 8], add).into_iter().chain(rest).sum::<f32>().into()
}

/// Sets the box of a tile whose panels have all `width` features.
pub(crate) fn bound_tile<T: Real>(tile: &mut Tile<T>, width: usize) {
    let zeros = vec![T::ZERO; width.max(1).next_multiple_of(BOX_PADDING)];
    tile.bounds = Boxes { low: zeros.clone(), high: zeros };
    let features = tile.panels.as_chunks::<PANEL>().0;
    for j in 0..width {
        let panels = features[j..].iter().step_by(width).zip(tile.rows.chunks(PANEL));
        let mut range = (features[j][0], features[j][0]);
        for (values, rows) in panels {
            range = values[..rows.len()].iter().fold(range, |range, &x| hull(range, (x, x)));
        }
        (tile.bounds.low[j], tile.bounds.high[j]) = range;
    }
}

/// Sets what a bounded tile of sparse rows adds to its distance from a query without non-zeros.
pub(crate) fn bound_sparse_tile<T: Real>(tile: &mut Tile<T>, width: usize) {
    let mut optional = vec![0.0; tile.lanes()];
    for (k, values) in tile.panels.as_chunks::<PANEL>().0.iter().enumerate() {
        if tile.bounds.gap(k % width, 0.0) == 0.0 {
            zip(&mut optional[k / width * PANEL..], values)
                .for_each(|(sum, x)| *sum += x.to_f64().powi(2));
        }
    }
    tile.least_norm = LeastNorm {
        required: (0..width).map(|j| tile.bounds.gap(j, 0.0).powi(2)).sum(),
        optional: optional[..tile.rows.len()].iter().copied().fold(f64::INFINITY, f64::min),
    };
}

/// Keeps only the features that vary within a bounded tile. Its box has the values of the others.
pub(crate) fn drop_constant_features<T: Real>(tile: &mut Tile<T>, width: usize) {
    let varying: Vec<usize> = (0..width).filter(|&j| tile.bounds.is_wide(j)).collect();
    let mut kept = aligned_zeros(tile.lanes() * varying.len());
    let panels = tile.panels.as_chunks::<PANEL>().0.chunks(width);
    let features = panels.flat_map(|panel| varying.iter().map(|&j| &panel[j]));
    kept.as_chunks_mut().0.iter_mut().zip(features).for_each(|(kept, feature)| *kept = *feature);
    (tile.panels, tile.features) = (kept, Some(varying));
}

/// Builds the tree of boxes over gathered queries, which have `width` features in panels.
pub(crate) fn bound_queries<T: Real>(queries: &mut Queries<T>, width: usize) {
    let (count, stride) = (queries.columns.len(), width.max(1).next_multiple_of(BOX_PADDING));
    let Queries { dense, sparse, bounds, points, groups, .. } = queries;
    points.clear();
    groups.clear();
    // A sparse query is measured by its non-zeros, so only groups need it as a point.
    if !bounds.is_empty() && count <= 2 {
        return;
    }
    points.resize(count * stride, T::ZERO);
    for (q, point) in points.chunks_mut(stride).enumerate() {
        if bounds.is_empty() {
            point[..width].copy_from_slice(&dense[q * width..][..width]);
        } else {
            let frequent = &sparse[bounds[2 * q]..bounds[2 * q + 1]];
            frequent.iter().for_each(|&(column, value)| point[column as usize] = value);
        }
    }
    loop {
        let (low, high) = groups.last().map_or((&*points, &*points), |it| (&it.low, &it.high));
        if low.len() <= 2 * stride {
            return;
        }
        groups.push(merge(low, high, stride));
    }
}

/// One box around each [`BOX_FAN_OUT`] of these.
fn merge<T: Real>(low: &[T], high: &[T], stride: usize) -> Boxes<T> {
    let mut merged = Boxes::<T>::default();
    for (low, high) in low.chunks(BOX_FAN_OUT * stride).zip(high.chunks(BOX_FAN_OUT * stride)) {
        let start = merged.low.len();
        merged.low.extend(&low[..stride]);
        merged.high.extend(&high[..stride]);
        for (low, high) in low.chunks(stride).zip(high.chunks(stride)) {
            let outer = merged.low[start..].iter_mut().zip(&mut merged.high[start..]);
            for ((least, most), (&low, &high)) in outer.zip(low.iter().zip(high)) {
                (*least, *most) = hull((*least, *most), (low, high));
            }
        }
    }
    merged
}

#[inline(always)]
fn hull<T: Real>(a: (T, T), b: (T, T)) -> (T, T) {
    (if b.0 < a.0 { b.0 } else { a.0 }, if b.1 > a.1 { b.1 } else { a.1 })
}
