//! Arithmetic on dense vectors. `dense_dot` and `dense_add` are for code that is already vectorised.

use widemargin_core::lanes::{Lanes, Simd};
use widemargin_core::{SimdLevel, vectorized};

/// `a·b`, over the length of `a`.
#[inline(always)]
pub(crate) fn dense_dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
    #[inline(always)]
    fn blocks<S: Simd, const N: usize>(simd: S, a: &mut &[f64], b: &mut &[f64]) -> f64 {
        let len = Lanes::<f64, S, N>::LEN;
        if a.len() < len {
            return 0.0;
        }
        let mut sum = Lanes::<f64, S, N>::splat(simd, 0.0);
        while a.len() >= len {
            sum = Lanes::load(simd, a).mul_add(Lanes::load(simd, b), sum);
            (*a, *b) = (&a[len..], &b[len..]);
        }
        sum.sum()
    }
    let (mut a, mut b) = (a, &b[..a.len()]);
    let mut sum = blocks::<S, 4>(simd, &mut a, &mut b) + blocks::<S, 1>(simd, &mut a, &mut b);
    for (a, b) in a.iter().zip(b) {
        sum += a * b;
    }
    sum
}

/// `sum += factor·x`. The compiler vectorises this loop itself, since it has no sum to reorder.
#[inline(always)]
pub(crate) fn dense_add(factor: f64, x: &[f64], sum: &mut [f64]) {
    for (sum, x) in sum.iter_mut().zip(x) {
        *sum += factor * x;
    }
}

vectorized!(
    pub(crate) fn dot<S: Simd>(simd: S, a: &[f64], b: &[f64]) -> f64 {
        dense_dot(simd, a, b)
    }
);

vectorized!(
    pub(crate) fn add_scaled<S: Simd>(_simd: S, factor: f64, x: &[f64], sum: &mut [f64]) {
        dense_add(factor, x, sum);
    }
);

/// `‖w‖²` of a vector that holds `b` and then `w`.
pub(crate) fn squared_norm_of_w(level: SimdLevel, v: &[f64]) -> f64 {
    dot(level, &v[1..], &v[1..])
}

pub(crate) fn scale(values: &mut [f64], factor: f64) {
    values.iter_mut().for_each(|value| *value *= factor);
}
