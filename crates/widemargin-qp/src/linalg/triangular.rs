//! Solves and products with the tiles of a large factor. The sums are in `f64`, whatever a tile is stored in.
//!
//! A tile is stored column after column, and its height is the length of the vector on that side.

use widemargin_core::lanes::{Real, Simd};
use widemargin_core::{SimdLevel, vectorized};

use super::add_columns;

/// `columns · weights`
pub(super) fn product<T: Real>(level: SimdLevel, columns: &[T], weights: &[f64]) -> Vec<f64> {
    let mut sums = vec![0.0; columns.len() / weights.len()];
    let terms = Vec::from_iter(columns.chunks(sums.len()).zip(weights.iter().copied()));
    add_columns(level, &terms, 0, &mut sums);
    sums
}

vectorized!(
    /// `out −= columnsᵀ · x`
    pub(super) fn subtract_dots<T: Real, S: Simd>(
        _simd: S,
        columns: &[T],
        x: &[f64],
        out: &mut [f64],
    ) {
        for (out, column) in out.iter_mut().zip(columns.chunks(x.len())) {
            *out -= dot(column, x);
        }
    }
);

vectorized!(
    /// Replaces `b` by `L⁻¹b`, for the lower triangle of a square tile.
    pub(super) fn forward<T: Real, S: Simd>(_simd: S, tile: &[T], b: &mut [f64]) {
        for (j, column) in tile.chunks(b.len()).enumerate() {
            let solved = b[j] / column[j].to_f64();
            b[j] = solved;
            for (b, l) in b[j + 1..].iter_mut().zip(&column[j + 1..]) {
                *b -= solved * l.to_f64();
            }
        }
    }
);

vectorized!(
    /// Replaces `b` by `L⁻ᵀb`.
    pub(super) fn backward<T: Real, S: Simd>(_simd: S, tile: &[T], b: &mut [f64]) {
        for (j, column) in tile.chunks(b.len()).enumerate().rev() {
            b[j] = (b[j] - dot(&column[j + 1..], &b[j + 1..])) / column[j].to_f64();
        }
    }
);

/// Has enough partial sums for the compiler to fill several SIMD registers.
#[inline(always)]
fn dot<T: Real>(a: &[T], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        for k in 0..16 {
            sums[k] += a[k].to_f64() * b[k];
        }
    }
    for (sum, (a, b)) in sums.iter_mut().zip(a_rest.iter().zip(b_rest)) {
        *sum += a.to_f64() * b;
    }
    let [a, b, c, d] = [0, 1, 2, 3].map(|k| (sums[k] + sums[k + 4]) + (sums[k + 8] + sums[k + 12]));
    (a + c) + (b + d)
}
