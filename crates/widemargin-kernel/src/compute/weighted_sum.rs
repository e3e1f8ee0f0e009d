//! Weighted sums over a block of kernel values, accumulated in `f64`.

use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::{Features, vectorized};

use crate::tile::PANEL;

/// Four terms are summed in `T`, then four such sums, and only that result is added in `f64`.
pub(crate) const FAN_IN: usize = 4;
/// The most roundings in `T` that affect one term: of its weight, its product and the additions.
pub(crate) const SUM_DEPTH: usize = 2 + 2 * (FAN_IN - 1);
/// Many outputs are summed for this many rows at a time, so that those in use stay in the first-level cache.
pub(crate) const STRIP: usize = 16;

vectorized!(
    /// `out += scale · block · weights`
    pub(crate) fn add_product<T: Real, S: Simd>(
        simd: S,
        block: &[T],
        weights: &[T],
        scale: f64,
        out: &mut [f64],
    ) {
        let lanes = block.len() / weights.len();
        let zero = Lanes::<T, S, 4>::splat(simd, T::ZERO);
        let mut sums = [T::ZERO; PANEL];
        for (block, weights) in
            block.chunks(FAN_IN * FAN_IN * lanes).zip(weights.chunks(FAN_IN * FAN_IN))
        {
            for (panel, out) in out.chunks_mut(PANEL).enumerate() {
                for lane in (0..PANEL).step_by(Lanes::<T, S, 4>::LEN) {
                    let (mut total, mut at) = (zero, panel * PANEL + lane);
                    for weights in weights.chunks(FAN_IN) {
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
    /// `sums[output] += block[query] · weights[column, output]` for every output and query. `block[query]` has `lanes` values,
    /// and `sums` has all outputs of one [`STRIP`] after another. `columns` has a list, and each query's position in it.
    pub(crate) fn add_products<T: Real, S: Simd>(
        simd: S,
        block: &[T],
        lanes: usize,
        weights: Features<'_>,
        columns: (&[usize], &[usize]),
        sums: &mut [f64],
    ) {
        let (step, outputs) = (Lanes::<f64, S, 2>::LEN, weights.columns());
        let (mut terms, mut ends) = (Vec::new(), vec![0]);
        for &position in &columns.1[..block.len() / lanes] {
            let row = weights.row(columns.0[position]);
            terms.reserve(row.stored());
            row.for_each(|output, weight| terms.push((output, weight)));
            ends.push(terms.len());
        }
        for (strip, sums) in sums.as_chunks_mut::<STRIP>().0.chunks_exact_mut(outputs).enumerate() {
            for (values, ends) in block.chunks_exact(lanes).zip(ends.windows(2)) {
                let mut as_f64 = [0.0; STRIP];
                for (as_f64, value) in as_f64.iter_mut().zip(&values[strip * STRIP..][..STRIP]) {
                    *as_f64 = value.to_f64();
                }
                for &(output, weight) in &terms[ends[0]..ends[1]] {
                    let (sums, weight) =
                        (&mut sums[output], Lanes::<f64, S, 2>::splat(simd, weight));
                    for lane in (0..STRIP).step_by(step) {
                        let sum = Lanes::load(simd, &sums[lane..]);
                        Lanes::load(simd, &as_f64[lane..])
                            .mul_add(weight, sum)
                            .store(&mut sums[lane..]);
                    }
                }
            }
        }
    }
);

/// Transposes the sums of [`add_products`], which are empty if all blocks were skipped.
pub(crate) fn write_by_row(sums: &[f64], outputs: usize, out: &mut [f64]) {
    if sums.is_empty() {
        return out.fill(0.0);
    }
    for (sums, out) in
        sums.as_chunks::<STRIP>().0.chunks(outputs).zip(out.chunks_mut(STRIP * outputs))
    {
        // A few outputs at a time stay in the first-level cache.
        for (first, sums) in (0..).step_by(64).zip(sums.chunks(64)) {
            for (lane, out) in out.chunks_mut(outputs).enumerate() {
                out[first..].iter_mut().zip(sums).for_each(|(out, sums)| *out = sums[lane]);
            }
        }
    }
}
