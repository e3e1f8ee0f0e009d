//! The check in `f64`, without recomputing every gradient.
//!
//! A variable at zero adds nothing to the objective. If it also rests on a bound, and its gradient
//! presses it there by more than that gradient can be wrong, it adds nothing to the gap, the
//! violation or the multiplier either. All other gradients are recomputed, so the audit is what a
//! full recomputation would give.

use widemargin_core::Stop;

use crate::error::Halt;
use crate::iterate::{Extremes, Iterate};

/// A bound on the error that updates have left in the gradient.
///
/// An update by `Δ` adds at most `Σⱼ |Δⱼ| (eᵢ + eⱼ)` to the error of row `i`. A restored row gets
/// one update by the net change, which is no longer than the path that it missed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Drift {
    errors: Vec<f64>,
    /// `Σ |Δⱼ|` over all updates.
    path: f64,
    /// `Σ |Δⱼ| eⱼ` over all updates, and its value at the last check.
    weighted_path: f64,
    checked_at: f64,
}

impl Drift {
    pub(crate) fn new(errors: Vec<f64>) -> Self {
        Self { errors, path: 0.0, weighted_path: 0.0, checked_at: 0.0 }
    }

    /// `f64` updates round too, in proportion to `|Qᵢⱼ| ≤ (Qᵢᵢ + Qⱼⱼ) / 2`.
    pub(crate) fn of_f64(diagonal: &[f64]) -> Self {
        Self::new(diagonal.iter().map(|value| 512.0 * f64::EPSILON * value.abs()).collect())
    }

    pub(crate) fn record(&mut self, moved: &[usize], changes: &[f64]) {
        for (&j, change) in moved.iter().zip(changes) {
            self.path += change.abs();
            self.weighted_path += change.abs() * self.errors[j];
        }
    }

    pub(crate) fn scale(&mut self, factor: f64) {
        [&mut self.path, &mut self.weighted_path, &mut self.checked_at]
            .into_iter()
            .for_each(|sum| *sum *= factor.abs());
    }

    pub(crate) fn entry_error(&self, i: usize) -> f64 {
        self.errors[i]
    }

    fn bound(&self, i: usize) -> f64 {
        self.errors[i] * self.path + self.weighted_path
    }

    /// A low guess at the error since the last check: roundings mostly cancel. Converging much
    /// further than this, before the next check, would be wasted.
    pub(crate) fn likely_error(&self) -> f64 {
        1e-4 * (self.weighted_path - self.checked_at)
    }

    pub(crate) fn largest_bound(&self) -> f64 {
        (0..self.errors.len()).map(|i| self.bound(i)).fold(0.0, f64::max)
    }
}

/// Remembers the last check, so that the next need only add what has moved since.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Verifier {
    x: Vec<f64>,
    product: Vec<Option<f64>>,
}

impl Verifier {
    pub(crate) fn scale(&mut self, factor: f64) {
        self.x
            .iter_mut()
            .chain(self.product.iter_mut().flatten())
            .for_each(|value| *value *= factor);
    }

    /// Recomputes with `exact(rows, columns, weights)`, and returns how many rows that took.
    pub(crate) fn verify(
        &mut self,
        iterate: &mut Iterate<'_>,
        drift: &mut Drift,
        mut exact: impl FnMut(&[usize], &[usize], &[f64]) -> Result<Vec<f64>, Stop>,
    ) -> Result<usize, Halt> {
        let size = iterate.x().len();
        let whole = iterate.non_zeros();
        let recent = iterate.changes_since(self.x.iter().copied().enumerate());
        // Taking away more than remains would leave the rounding of what has gone.
        let size_of = |weights: &[f64]| weights.iter().map(|weight| weight.abs()).sum::<f64>();
        let builds_on_last = !self.x.is_empty()
            && 2 * recent.0.len() < whole.0.len()
            && size_of(&recent.1) <= size_of(&whole.1);
        let last = |i: usize| if builds_on_last { self.product[i] } else { None };

        let mut known: Vec<Option<f64>> = vec![None; size];
        let mut rows = in_doubt(iterate, drift, &known);
        while !rows.is_empty() {
            let (seen, unseen): (Vec<usize>, Vec<usize>) =
                rows.iter().partition(|&&i| last(i).is_some());
            for (rows, (columns, weights)) in [(seen, &recent), (unseen, &whole)] {
                for (&i, value) in rows.iter().zip(exact(&rows, columns, weights)?) {
                    iterate.product[i] = last(i).unwrap_or(0.0) + value;
                    known[i] = Some(iterate.product[i]);
                }
            }
            rows = in_doubt(iterate, drift, &known);
        }
        drift.checked_at = drift.weighted_path;
        (self.x, self.product) = (iterate.x().to_vec(), known);
        Ok(self.product.iter().flatten().count())
    }
}

/// The rows that are not yet exact and could still change the audit.
fn in_doubt(iterate: &Iterate<'_>, drift: &Drift, known: &[Option<f64>]) -> Vec<usize> {
    let group_of = &iterate.problem.group;
    let error = |i: usize| if known[i].is_some() { 0.0 } else { drift.bound(i) };
    let candidates = |i: usize| iterate.freedom(i).candidates(iterate.gradient(i));

    // The true extremes are at least as extreme as these.
    let mut extremes = Extremes::empty(iterate.problem);
    for (i, &group) in group_of.iter().enumerate() {
        let (rising, falling) = candidates(i);
        extremes[group].include(rising + error(i), falling - error(i));
    }
    let is_safe = |i: usize| {
        let (group, freedom, (rising, falling)) =
            (extremes[group_of[i]], iterate.freedom(i), candidates(i));
        iterate.x()[i] == 0.0
            && (!freedom.rise || rising - error(i) > group.rising.max(group.falling))
            && (!freedom.fall || falling + error(i) < group.rising.min(group.falling))
    };
    (0..known.len()).filter(|&i| known[i].is_none() && !is_safe(i)).collect()
}
