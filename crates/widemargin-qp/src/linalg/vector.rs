//! Sparse vectors, and sums over dense ones.

use widemargin_core::lanes::{Real, Simd};
use widemargin_core::vectorized;

/// The non-zero entries of a point, or of a step from one point to another.
pub(crate) struct SparseVector {
    pub(crate) indices: Vec<usize>,
    pub(crate) values: Vec<f64>,
}

impl SparseVector {
    /// The indices and values in pieces of `len` entries, or of one if `len` is zero.
    pub(crate) fn chunks(&self, len: usize) -> impl Iterator<Item = (&[usize], &[f64])> {
        self.indices.chunks(len.max(1)).zip(self.values.chunks(len.max(1)))
    }
}

pub(crate) fn l1_norm(values: &[f64]) -> f64 {
    values.iter().map(|value| value.abs()).sum()
}

pub(crate) fn l2_norm(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum::<f64>().sqrt()
}

pub(crate) fn max_norm(values: &[f64]) -> f64 {
    values.iter().fold(0.0, |max, value| value.abs().max(max))
}

/// Keeps four partial sums, so that the additions need not wait for each other.
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let pairs = a.iter().zip(b);
    let sums = pairs.fold([0.0; 4], |sums, (a, b)| std::array::from_fn(|k| sums[k] + a[k] * b[k]));
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

vectorized!(
    /// `sums += Σ weight · column[first..]`. The compiler vectorises these loops by itself.
    pub(crate) fn add_columns<T: Real, S: Simd>(
        _simd: S,
        terms: &[(&[T], f64)],
        first: usize,
        sums: &mut [f64],
    ) {
        let len = sums.len();
        let (fours, rest) = terms.as_chunks::<4>();
        for terms in fours {
            let [a, b, c, d] = terms.map(|(column, weight)| (&column[first..][..len], weight));
            for (k, sum) in sums.iter_mut().enumerate() {
                let term = |(column, weight): (&[T], f64)| weight * column[k].to_f64();
                *sum += (term(a) + term(b)) + (term(c) + term(d));
            }
        }
        for (column, weight) in rest {
            for (sum, value) in sums.iter_mut().zip(&column[first..]) {
                *sum += weight * value.to_f64();
            }
        }
    }
);
