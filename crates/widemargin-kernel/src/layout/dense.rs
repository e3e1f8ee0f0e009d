//! Packs dense samples: centres them, converts them to the working precision and transposes them.

use rayon::prelude::*;
use widemargin_core::SimdLevel;
use widemargin_core::lanes::Real;
use widemargin_core::memory;

use super::prepared::PreparedSamples;
use crate::tile::{PACK_ROWS, PANEL, Tile, aligned_zeros, transpose};
use crate::tuning::samples_per_task;

/// Writes a sample minus the centre, as dense values of `T`.
#[inline(always)]
fn write_centred<T: Real>(prepared: &PreparedSamples<'_>, sample: usize, out: &mut [T]) {
    let row = prepared.samples.get(sample);
    // Differences of `f64` inputs are more exact than those of their centred copies.
    match prepared.centre.as_deref().filter(|_| T::IS_SINGLE || !prepared.takes_differences()) {
        Some(centre) => {
            if row.stored() < out.len() {
                out.iter_mut().zip(centre).for_each(|(out, mean)| *out = T::from_f64(0.0 - mean));
            }
            row.for_each(move |j, x| out[j] = T::from_f64(x - centre[j]));
        }
        None => {
            out.fill(T::ZERO);
            row.for_each(|j, x| out[j] = T::from_f64(x));
        }
    }
}

/// The [`f32_copy`](PreparedSamples::f32_copy), if the samples should have one.
pub(crate) fn copy_to_f32(prepared: &PreparedSamples<'_>) -> Option<Vec<f32>> {
    let (width, len) = (prepared.width, prepared.samples.len());
    let has_other_copy = prepared.sparse().is_some() || prepared.quantised.is_some();
    if prepared.samples.columns.is_some() || has_other_copy || len <= PANEL {
        return None;
    }
    let sample = |rank: usize| prepared.locality.as_ref().map_or(rank, |it| it.order[rank]);
    let mut copy = memory::zeros(len * width).ok()?;
    let rows = copy.par_chunks_mut(width.max(1)).with_min_len(samples_per_task(width));
    rows.enumerate().for_each(|(rank, out)| write_centred(prepared, sample(rank), out));
    Some(copy)
}

/// Replaces `out` by these samples, centred, one after another.
pub(crate) fn gather<T: Real>(
    prepared: &PreparedSamples<'_>,
    samples: impl ExactSizeIterator<Item = usize>,
    out: &mut Vec<T>,
) {
    let width = prepared.width;
    out.resize(samples.len() * width, T::ZERO);
    for (k, sample) in samples.enumerate() {
        let out = &mut out[k * width..][..width];
        if let Some(copy) = prepared.f32_copy.as_ref().filter(|_| T::IS_SINGLE) {
            let pairs = out.iter_mut().zip(&copy[prepared.rank(sample) * width..]);
            pairs.for_each(|(out, &x)| *out = T::from_f64(x.into()));
        } else {
            write_centred(prepared, sample, out);
        }
    }
}

pub(crate) fn pack<T: Real>(level: SimdLevel, prepared: &PreparedSamples<'_>, tile: &mut Tile<T>) {
    let width = prepared.width;
    let mut group = Vec::with_capacity(PACK_ROWS * width);
    tile.panels = aligned_zeros(tile.lanes() * width);
    for (first, rows) in (0..).step_by(PACK_ROWS).zip(tile.rows.chunks(PACK_ROWS)) {
        gather(prepared, rows.iter().copied(), &mut group);
        group.resize(PACK_ROWS * width, T::ZERO);
        let panel = &mut tile.panels.as_chunks_mut::<PANEL>().0[first / PANEL * width..][..width];
        transpose(level, &group, first % PANEL, panel);
    }
}
