//! Packs rounded samples into panels, and computes their squared distances from queries.

use aligned_vec::AVec;
use bytemuck::{Zeroable, cast_slice, pod_read_unaligned};
use widemargin_core::SimdLevel;
use widemargin_core::lanes::Real;

use super::multiplier::{Multiplier, WithMultiplier, Word};
use super::quantised::{Quantised, TAIL};
use crate::tile::{PACK_ROWS, PANEL, aligned_zeros, panel_of, transpose};

/// Adds 128 to each signed byte of a word.
const TO_UNSIGNED: i32 = 0x8080_8080_u32 as i32;

impl Quantised {
    /// The panels of these samples, whose words are kept in `f32` only for their size.
    pub(crate) fn pack(&self, level: SimdLevel, rows: &[usize]) -> AVec<f32> {
        let (width, stride) = (self.width(), self.width() + TAIL);
        let flip = if self.word == Word::FourBytes { TO_UNSIGNED } else { 0 };
        let mut panels = aligned_zeros(rows.len().next_multiple_of(PANEL) * stride);
        let mut group = vec![0; PACK_ROWS * stride];
        for (first, rows) in (0..).step_by(PACK_ROWS).zip(rows.chunks(PACK_ROWS)) {
            for (&row, out) in rows.iter().zip(group.chunks_mut(stride)) {
                out.copy_from_slice(self.sample(row));
                out[..width].iter_mut().for_each(|word| *word ^= flip);
            }
            let panel = &mut panels.as_chunks_mut::<PANEL>().0[first / PANEL * stride..][..stride];
            transpose(level, cast_slice::<i32, f32>(&group), first % PANEL, panel);
        }
        panels
    }

    /// Fills `block` with the squared distances between the [panels](Self::pack) and these samples.
    pub(crate) fn distances<T: Real>(&self, panels: &[f32], queries: &[usize], block: &mut [T]) {
        let panels = cast_slice(panels);
        self.instructions.run(self.word, Distances { quantised: self, panels, queries, block });
    }
}

struct Distances<'a, T> {
    quantised: &'a Quantised,
    panels: &'a [i32],
    queries: &'a [usize],
    block: &'a mut [T],
}

impl<T: Real> WithMultiplier for Distances<'_, T> {
    #[inline(always)]
    fn run<M: Multiplier, const N: usize, const Q: usize>(mut self, multiplier: M) {
        let lanes = self.block.len() / self.queries.len();
        if self.queries.len() == 1 {
            // A whole panel at a time reads memory in order, and has sums enough to hide their latency.
            for first in (0..lanes).step_by(PANEL) {
                match size_of::<[M::Register; 4]>() == size_of::<[i32; PANEL]>() {
                    true => self.compute::<M, 4, 1>(multiplier, first, 0),
                    false => self.compute::<M, 8, 1>(multiplier, first, 0),
                };
            }
            return;
        }
        for first in (0..lanes).step_by(size_of::<[M::Register; N]>() / size_of::<i32>()) {
            let mut done = 0;
            while done < self.queries.len() {
                done += match self.queries.len() - done {
                    left if left >= Q => self.compute::<M, N, Q>(multiplier, first, done),
                    2.. => self.compute::<M, N, 2>(multiplier, first, done),
                    _ => self.compute::<M, N, 1>(multiplier, first, done),
                };
            }
        }
    }
}

impl<T: Real> Distances<'_, T> {
    /// Computes `N` registers of rows from lane `first` on, against `Q` queries from `done` on. Returns `Q`.
    #[inline(always)]
    fn compute<M: Multiplier, const N: usize, const Q: usize>(
        &mut self,
        multiplier: M,
        first: usize,
        done: usize,
    ) -> usize {
        let (width, len) =
            (self.quantised.width(), size_of::<[M::Register; N]>() / size_of::<i32>());
        // Rounding `lane` changes nothing, but lets the compiler remove the bounds checks.
        let (lanes, lane) = (self.block.len() / self.queries.len(), first % PANEL / len * len);
        let (features, tail) = panel_of(self.panels, width + TAIL, first).split_at(width);
        let mut queries = [(&[][..], &[][..]); Q];
        for (query, &sample) in queries.iter_mut().zip(&self.queries[done..][..Q]) {
            *query = self.quantised.sample(sample).split_at(width);
        }

        let mut sums = [[M::Register::zeroed(); N]; Q];
        for (j, feature) in features.iter().enumerate() {
            let rows: [M::Register; N] = pod_read_unaligned(cast_slice(&feature[lane..][..len]));
            for q in 0..Q {
                for k in 0..N {
                    sums[q][k] = multiplier.add_dots(sums[q][k], rows[k], queries[q].0[j]);
                }
            }
        }

        let rows = [&tail[0][lane..][..len], &tail[1][lane..][..len]];
        for (q, mut dots) in sums.into_iter().enumerate() {
            for dots in &mut dots {
                *dots = multiplier.finish(*dots);
            }
            let (out, query) = (&mut self.block[(done + q) * lanes + first..][..len], queries[q].1);
            to_distances(
                self.quantised.common_step,
                cast_slice(&dots),
                rows,
                [query[0], query[1]],
                out,
            );
        }
        Q
    }
}

/// `‖x‖² + ‖z‖² − 2x·z`, from the [tails](TAIL) of the rows and of one query. With a common step it is exact,
/// since the terms may wrap around but their sum fits.
#[inline(always)]
fn to_distances<T: Real>(
    common_step: Option<f64>,
    dots: &[i32],
    rows: [&[i32]; TAIL],
    query: [i32; TAIL],
    out: &mut [T],
) {
    if let Some(step) = common_step {
        let unit = T::from_f64(step * step);
        for k in 0..out.len() {
            let distance = rows[0][k].wrapping_add(query[1]).wrapping_sub(dots[k] << 1);
            out[k] = unit * T::from_f64(distance.into());
        }
    } else {
        let float = bytemuck::cast::<i32, f32>;
        for k in 0..out.len() {
            let twice_dot = float(rows[1][k]) * (2.0 * float(query[1])) * dots[k] as f32;
            let distance = float(rows[0][k]) + float(query[0]) - twice_dot;
            out[k] = T::from_f64(if distance > 0.0 { distance.into() } else { 0.0 });
        }
    }
}
