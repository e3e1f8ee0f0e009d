//! Recognises an unbounded problem from the point at which it stalled.

use super::constants::{MAX_RAY_CURVATURE, RAY_TOLERANCE};
use crate::linalg::{l2_norm, max_norm};
use crate::problem::{Audit, Iterate};

/// Whether the point lies far out along a feasible ray that has no curvature and leads downhill.
pub(crate) fn is_on_unbounded_ray(iterate: &Iterate<'_>, diagonal: &[f64], audit: &Audit) -> bool {
    let (problem, x) = (iterate.problem, iterate.x());
    let length = l2_norm(x);
    let is_negligible = |value: f64| value.abs() < RAY_TOLERANCE * length;
    let bound_ahead = |i: usize| if x[i] > 0.0 { problem.upper[i] } else { problem.lower[i] };
    let slope: f64 = x.iter().zip(&problem.linear).map(|(x, p)| x * p).sum();
    (0..x.len()).all(|i| is_negligible(x[i]) || bound_ahead(i).is_infinite())
        && problem.sums.iter().all(|&sum| is_negligible(sum))
        && audit.quadratic() <= MAX_RAY_CURVATURE * max_norm(diagonal) * length * length
        && slope < 0.0
}
