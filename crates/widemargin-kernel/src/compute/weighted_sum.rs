//! Weighted sums over a block of kernel values, accumulated in `f64`.

use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::{Features, vectorized};

use crate::compute::engine::PANEL;

/// Terms are summed in `T` four by four, and four such sums once more, before they reach `f64`.
pub(crate) const FAN: usize = 4;
/// The most roundings that a term meets on that way: its weight, its product and the additions.
pub(crate) const SUM_DEPTH: usize = 2 + 2 * (FAN - 1);

vectorized!(
    /// `out += scale · block · weights`
    pub(crate) fn add_weighted<T: Real, S: Simd>(
        simd: S,
        block: &[T],
        weights: &[T],
        scale: f64,
        out: &mut [f64],
    ) {
        let lanes = block.len() / weights.len();
        let zero = Lanes::<T, S, 4>::splat(simd, T::ZERO);
        let mut sums = [T::ZERO; PANEL];
        for (block, weights) in block.chunks(FAN * FAN * lanes).zip(weights.chunks(FAN * FAN)) {
            for (panel, out) in out.chunks_mut(PANEL).enumerate() {
                for lane in (0..PANEL).step_by(Lanes::<T, S, 4>::LEN) {
                    let (mut total, mut at) = (zero, panel * PANEL + lane);
                    for weights in weights.chunks(FAN) {
                        let mut part = zero;
                        for &weight in weights {
                            part = Lanes::load(simd, &block[at..])
                                .mul_add(Lanes::splat(simd, weight), part);
                            at += lanes;
                        }
                        total = total + part;
                    }
                    total.store(&mut sums[lane..]);
                }
                for (out, sum) in out.iter_mut().zip(&sums) {
                    *out += scale * sum.to_f64();
                }
            }
        }
    }
);

vectorized!(
    /// `sums[output] += block[query] · weights[columns[query], output]`, each `lanes` long.
    pub(crate) fn add_to_outputs<T: Real, S: Simd>(
        simd: S,
        block: &[T],
        lanes: usize,
        weights: Features<'_>,
        columns: &[usize],
        sums: &mut [f64],
    ) {
        let step = Lanes::<f64, S, 4>::LEN;
        for (&column, values) in columns.iter().zip(block.chunks_exact(lanes)) {
            let mut wide = [0.0; PANEL];
            let weights = weights.row(column);
            for (panel, values) in values.as_chunks::<PANEL>().0.iter().enumerate() {
                for (wide, value) in wide.iter_mut().zip(values) {
                    *wide = value.to_f64();
                }
                for (output, weight) in weights.iter() {
                    let weight = Lanes::<f64, S, 4>::splat(simd, weight);
                    let sums = &mut sums[output * lanes + panel * PANEL..][..PANEL];
                    for (sums, values) in sums.chunks_exact_mut(step).zip(wide.chunks_exact(step)) {
                        Lanes::load(simd, values)
                            .mul_add(weight, Lanes::load(simd, sums))
                            .store(sums);
                    }
                }
            }
        }
    }
);
