//! The check in `f64`, without recomputing every gradient.
//!
//! A variable at zero adds nothing to the objective. If it also rests on a bound, and its gradient
//! presses it there by more than that gradient can be wrong, it adds nothing to the gap, the
//! violation or the multiplier either. All other gradients are recomputed, so the audit is what a
//! full recomputation would give.

use crate::RoughMatrix;
use crate::error::Halt;
use crate::problem::iterate::{Extremes, Iterate};

/// A bound on the error that updates have left in the gradient.
///
/// An update by `Δ` adds at most `Σⱼ |Δⱼ| (eᵢ + eⱼ)` to the error of row `i`. A restored row gets
/// one update by the net change, in place of the path that it missed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Drift {
    errors: Vec<f64>,
    /// What each row's error has been spared that way.
    spared: Vec<f64>,
    pub(crate) path: Path,
    /// The weighted path at the last check.
    checked_at: f64,
}

/// `Σ |Δⱼ|` and `Σ |Δⱼ| eⱼ` over some updates.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Path {
    length: f64,
    weighted: f64,
}

impl Drift {
    pub(crate) fn new(errors: Vec<f64>) -> Self {
        Self { spared: vec![0.0; errors.len()], errors, path: Path::default(), checked_at: 0.0 }
    }

    /// `f64` updates round too, in proportion to `|Qᵢⱼ| ≤ (Qᵢᵢ + Qⱼⱼ) / 2`.
    pub(crate) fn of_f64(diagonal: &[f64]) -> Self {
        Self::new(diagonal.iter().map(|value| 512.0 * f64::EPSILON * value.abs()).collect())
    }

    fn extended(&self, path: Path, moved: &[usize], changes: &[f64]) -> Path {
        moved.iter().zip(changes).fold(path, |Path { length, weighted }, (&j, change)| Path {
            length: length + change.abs(),
            weighted: weighted + change.abs() * self.errors[j],
        })
    }

    pub(crate) fn record(&mut self, moved: &[usize], changes: &[f64]) {
        self.path = self.extended(self.path, moved, changes);
    }

    /// Notes that `rows` have had only this one update since the path was at `left_at`.
    pub(crate) fn shortcut(
        &mut self,
        rows: &[usize],
        left_at: Path,
        moved: &[usize],
        changes: &[f64],
    ) {
        let taken = self.extended(left_at, moved, changes);
        let (length, weighted) =
            (self.path.length - taken.length, self.path.weighted - taken.weighted);
        rows.iter().for_each(|&i| self.spared[i] += self.errors[i] * length + weighted);
    }

    /// Forgives the detours of a path from zero that no check has touched, but for their sums' share.
    pub(crate) fn straighten(&mut self, iterate: &Iterate<'_>, rough: &dyn RoughMatrix) {
        let shares =
            self.errors.iter().enumerate().map(|(i, error)| rough.summing_error(i) / error);
        let summing = shares.fold(0.0, f64::max).min(1.0);
        let (moved, changes) = iterate.non_zeros();
        let Path { length, weighted } = self.extended(Path::default(), &moved, &changes);
        for i in 0..self.errors.len() {
            self.spared[i] +=
                (1.0 - summing) * (self.bound(i) - self.errors[i] * length - weighted).max(0.0);
        }
    }

    pub(crate) fn scale(&mut self, factor: f64) {
        let sums = [&mut self.path.length, &mut self.path.weighted, &mut self.checked_at];
        sums.into_iter().chain(&mut self.spared).for_each(|sum| *sum *= factor.abs());
    }

    /// Whether the updates have come so straight to `x` that they have rounded hardly more than one product would.
    pub(crate) fn is_direct(&self, x: &[f64]) -> bool {
        self.path.length <= 1.25 * x.iter().map(|x| x.abs()).sum::<f64>()
    }

    pub(crate) fn entry_error(&self, i: usize) -> f64 {
        self.errors[i]
    }

    fn bound(&self, i: usize) -> f64 {
        self.errors[i] * self.path.length + self.path.weighted - self.spared[i]
    }

    /// A low guess at the error since the last check: roundings mostly cancel. Converging much
    /// further than this, before the next check, would be wasted.
    pub(crate) fn likely_error(&self) -> f64 {
        1e-4 * (self.path.weighted - self.checked_at)
    }

    /// A high guess at the largest error. The bound has every term err its worst, and all the same way; independent
    /// terms add up to the root of their number.
    pub(crate) fn probable_bound(&self, x: &[f64]) -> f64 {
        let (sum, squares) =
            x.iter().fold((0.0, 0.0), |(sum, squares), x| (sum + x.abs(), squares + x * x));
        (0..x.len()).map(|i| self.bound(i)).fold(0.0, f64::max)
            * (f64::sqrt(squares) / sum).min(1.0)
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

    /// Recomputes with `exact(rows, columns, weights)`, and returns how many rows that took. `rough`
    /// is the copy that the updates came from, if they did.
    pub(crate) fn verify(
        &mut self,
        iterate: &mut Iterate<'_>,
        (drift, rough): (&mut Drift, Option<&dyn RoughMatrix>),
        mut exact: impl FnMut(&[usize], &[usize], &[f64]) -> Result<Vec<f64>, Halt>,
    ) -> Result<usize, Halt> {
        let (matrix, size) = (iterate.problem.matrix, iterate.x().len());
        if let Some(rough) = rough.filter(|_| self.x.is_empty()) {
            drift.straighten(iterate, rough);
        }
        let whole = iterate.non_zeros();
        let recent = iterate.changes_since(self.x.iter().copied().enumerate());
        // Taking away more than remains would leave the rounding of what has gone.
        let size_of = |weights: &[f64]| weights.iter().map(|weight| weight.abs()).sum::<f64>();
        let builds_on_last = !self.x.is_empty()
            && 2 * recent.0.len() < whole.0.len()
            && size_of(&recent.1) <= size_of(&whole.1);
        let last = |i: usize| if builds_on_last { self.product[i] } else { None };

        let mut known: Vec<Option<f64>> = vec![None; size];
        // The non-zero variables are always in doubt. By themselves they make a symmetric product.
        let mut rows = whole.0.clone();
        if rows.is_empty() {
            rows = in_doubt(iterate, drift, &known);
        }
        while !rows.is_empty() {
            let (seen, unseen): (Vec<usize>, Vec<usize>) =
                rows.iter().partition(|&&i| last(i).is_some());
            for (rows, (columns, weights)) in [(seen, &recent), (unseen, &whole)] {
                for (&i, value) in rows.iter().zip(exact(&rows, columns, weights)?) {
                    known[i] = Some(last(i).unwrap_or(0.0) + value);
                }
            }
            for i in (1..size).filter(|&i| matrix.repeats(i)) {
                let value = known[i - 1].or(known[i]);
                known[i - 1..=i].fill(value);
            }
            iterate
                .product
                .iter_mut()
                .zip(&known)
                .for_each(|(product, known)| *product = known.unwrap_or(*product));
            rows = in_doubt(iterate, drift, &known);
        }
        drift.checked_at = drift.path.weighted;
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
