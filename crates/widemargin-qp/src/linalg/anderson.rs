//! Anderson acceleration of a fixed-point iteration `v ← T(v)` (Walker and Ni 2011).
//!
//! The next point is the combination of the last few `T(v)` whose residuals combine to the least norm.
//! Where `T` is linear this is GMRES. Where it is not, a point whose residual has grown is taken back.

use std::collections::VecDeque;
use std::iter::zip;

use faer::Mat;
use widemargin_core::SimdLevel;

use super::{Cholesky, dot, l2_norm};
use crate::tuning::ANDERSON_MEMORY;

/// Keeps the least-squares problem definite when residuals repeat each other.
const RIDGE: f64 = 1e-8;

/// `T(v)`, and the residual `T(v) − v` in the scaling whose norm is to fall.
pub(crate) struct Evaluation {
    pub(crate) image: Vec<f64>,
    pub(crate) residual: Vec<f64>,
}

#[derive(Default)]
pub(crate) struct Anderson {
    last: Option<Evaluation>,
    /// The changes from each of the last few evaluations to the next.
    changes: VecDeque<Evaluation>,
}

impl Anderson {
    /// If the point that has this residual was extrapolated and is worse than the one before, forgets
    /// the history and returns the plain step from that one.
    pub(crate) fn retreat(&mut self, residual: &[f64]) -> Option<Vec<f64>> {
        let has_failed = |last: &mut Evaluation| l2_norm(residual) > l2_norm(&last.residual);
        let last = self.last.take_if(|last| !self.changes.is_empty() && has_failed(last))?;
        self.changes.clear();
        Some(last.image)
    }

    /// The next point to evaluate.
    pub(crate) fn extrapolate(&mut self, level: SimdLevel, new: Evaluation) -> Vec<f64> {
        if let Some(last) = &self.last {
            let minus = |a: &[f64], b: &[f64]| zip(a, b).map(|(a, b)| a - b).collect();
            let (image, residual) =
                (minus(&new.image, &last.image), minus(&new.residual, &last.residual));
            self.changes.truncate(ANDERSON_MEMORY - 1);
            self.changes.push_front(Evaluation { image, residual });
        }
        let (changes, mut next) = (&self.changes, new.image.clone());
        let gram = Mat::from_fn(changes.len(), changes.len(), |i, j| {
            let factor = if i == j { 1.0 + RIDGE } else { 1.0 };
            if i >= j { factor * dot(&changes[i].residual, &changes[j].residual) } else { 0.0 }
        });
        if let Some(factor) = Cholesky::new(level, gram) {
            let overlaps = changes.iter().map(|change| dot(&change.residual, &new.residual));
            for (change, weight) in
                zip(changes, factor.backward(factor.forward(overlaps.collect())))
            {
                zip(&mut next, &change.image).for_each(|(next, change)| *next -= weight * change);
            }
        }
        self.last = Some(new);
        next
    }
}
