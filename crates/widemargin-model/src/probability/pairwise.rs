//! Pairwise coupling: finds class probabilities `p` from each pair's `rᵢⱼ = P(i | i or j)`, by the second
//! method of Wu, Lin and Weng (2004):
//!
//! ```text
//! minimise  ½ Σ (rⱼᵢpᵢ − rᵢⱼpⱼ)² over the pairs  =  ½ pᵀQp     with Σ p = 1
//! ```
//!
//! At the optimum every `(Qp)ᵢ` equals `pᵀQp`. A sweep updates each `pᵢ` in turn so that its own equation
//! holds, which keeps them all positive.

use widemargin_core::scratch::with_zeros;

/// Writes `p`, given each pair's `(i, j, rᵢⱼ)`. It starts from equal probabilities, and sweeps over the classes
/// in `order` until every `(Qp)ᵢ` is within `tolerance` of `pᵀQp`.
pub(crate) fn couple(
    pairs: impl Iterator<Item = (usize, usize, f64)>,
    order: impl Iterator<Item = usize> + Clone,
    tolerance: f64,
    p: &mut [f64],
) {
    let k = p.len();
    with_zeros(k * k, |q: &mut [f64]| {
        for (i, j, r) in pairs {
            q[i * k + i] += (1.0 - r) * (1.0 - r);
            q[j * k + j] += r * r;
            (q[i * k + j], q[j * k + i]) = (-r * (1.0 - r), -r * (1.0 - r));
        }
        iterate(q, order, tolerance, p);
    });
}

fn iterate(q: &[f64], order: impl Iterator<Item = usize> + Clone, tolerance: f64, p: &mut [f64]) {
    let k = p.len();
    let row = |i: usize| &q[i * k..][..k];
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    p.fill(1.0 / k as f64);
    // `product` holds `Qp`.
    with_zeros(k, |product| {
        for _ in 0..k.max(1000) {
            (0..k).for_each(|i| product[i] = dot(row(i), p));
            let (mut quadratic, mut total) = (dot(p, product), 1.0);
            if product.iter().all(|value| (value - quadratic).abs() < tolerance) {
                break;
            }
            // Normalising waits until the end of the sweep, so the probabilities are `p / total` here.
            for i in order.clone() {
                let change = (quadratic / total - product[i]) / row(i)[i];
                quadratic += change * (2.0 * product[i] + change * row(i)[i]);
                product.iter_mut().zip(row(i)).for_each(|(value, q)| *value += change * q);
                p[i] += change;
                total += change;
            }
            p.iter_mut().for_each(|p| *p /= total);
        }
    });
}
