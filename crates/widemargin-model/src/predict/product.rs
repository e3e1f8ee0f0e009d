//! The product of a kernel matrix with coefficients, for rows in any order.

use widemargin_core::{Element, Features};
use widemargin_kernel::KernelMatrix;

/// Writes `K[rows, :] · weights`, packing near rows together if the matrix then skips far tiles.
pub(super) fn multiply<T: Element>(
    matrix: &KernelMatrix<'_>,
    rows: &[usize],
    weights: Features<'_>,
    out: &mut [f64],
) {
    let Some(ranks) = matrix.ranks() else { return matrix.pack::<T>(rows).multiply(weights, out) };
    let mut order = Vec::from_iter(0..rows.len());
    order.sort_unstable_by_key(|&k| ranks[rows[k]]);
    let (sorted, mut sums) = (Vec::from_iter(order.iter().map(|&k| rows[k])), vec![0.0; out.len()]);
    matrix.pack::<T>(&sorted).multiply(weights, &mut sums);
    for (k, sums) in order.into_iter().zip(sums.chunks(weights.columns())) {
        out[k * sums.len()..][..sums.len()].copy_from_slice(sums);
    }
}
