//! A bound on the error that updates have left in each row of `Qx`.
//!
//! If value `(i, j)` is within `eᵢ + eⱼ` of the truth, a step `Δ` adds at most `Σⱼ |Δⱼ| (eᵢ + eⱼ)`
//! to the error of row `i`. So two sums along the path of the iterate bound the errors of all rows.
//!
//! Where most values are zero, a row feels only the steps of variables near it. Before a check, one product with
//! each variable's own path then gives a far lower bound.

use std::iter::zip;

use widemargin_core::{Monitor, Stop};

use super::constants::{F64_UPDATE_ERROR, MAX_DIRECT_PATH};
use crate::columns::uncached_product;
use crate::linalg::{SparseVector, l1_norm, l2_norm, max_norm};
use crate::problem::{Iterate, Matrix, RoughMatrix};
use crate::tuning;

/// `Σ |Δⱼ|` and `Σ |Δⱼ| eⱼ` over some steps.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct PathLength {
    plain: f64,
    weighted: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ErrorBound {
    /// Each `eᵢ`.
    pub(crate) errors: Vec<f64>,
    /// By how much each row's bound is below that of the whole path.
    reductions: Vec<f64>,
    pub(crate) path: PathLength,
    weighted_at_last_check: f64,
    /// If the bound is [tightened](Self::tighten_locally) by nearness: each row's bound when that was last done, and each
    /// variable's `Σ |Δ|` since. Otherwise they are empty.
    local_bounds: Vec<f64>,
    local_paths: Vec<f64>,
}

impl ErrorBound {
    fn new(errors: Vec<f64>, is_local: bool) -> Self {
        let (reductions, path) = (vec![0.0; errors.len()], PathLength::default());
        let local_paths = if is_local { reductions.clone() } else { Vec::new() };
        let local_bounds = local_paths.clone();
        Self { errors, reductions, path, weighted_at_last_check: 0.0, local_bounds, local_paths }
    }

    /// Starts again from a `Qx` that is exact.
    pub(crate) fn reset(&mut self) {
        *self = Self::new(std::mem::take(&mut self.errors), !self.local_paths.is_empty());
    }

    pub(crate) fn for_f32(matrix: &dyn Matrix, rough: &dyn RoughMatrix) -> Self {
        let is_local = matrix.density() < 1.0 && rough.error_shares(&[]).is_some();
        Self::new((0..matrix.size()).map(|i| rough.error(i)).collect(), is_local)
    }

    /// Updates in `f64` round too, in proportion to `|Qᵢⱼ| ≤ (Qᵢᵢ + Qⱼⱼ) / 2`.
    pub(crate) fn for_f64(diagonal: &[f64]) -> Self {
        Self::new(diagonal.iter().map(|value| F64_UPDATE_ERROR * value.abs()).collect(), false)
    }

    fn extended(&self, mut path: PathLength, step: &SparseVector) -> PathLength {
        for (&j, change) in step.indices.iter().zip(&step.values) {
            path.plain += change.abs();
            path.weighted += change.abs() * self.errors[j];
        }
        path
    }

    pub(crate) fn record(&mut self, step: &SparseVector) {
        self.path = self.extended(self.path, step);
        if !self.local_paths.is_empty() {
            zip(&step.indices, &step.values)
                .for_each(|(&j, change)| self.local_paths[j] += change.abs());
        }
    }

    /// Records that `rows`, shrunk when the path was `then`, got one net `step` in place of all since.
    pub(crate) fn record_restore(&mut self, rows: &[usize], then: PathLength, step: &SparseVector) {
        let taken = self.extended(then, step);
        let plain = self.path.plain - taken.plain;
        let weighted = self.path.weighted - taken.weighted;
        rows.iter().for_each(|&i| self.reductions[i] += self.errors[i] * plain + weighted);
    }

    pub(super) fn record_check(&mut self) {
        self.weighted_at_last_check = self.path.weighted;
    }

    /// Lowers the bound as far as it can, for a check. Until the first has corrected `Qx`, a value's error cancels
    /// when its variable moves back, though the error of summing does not.
    pub(super) fn tighten(
        &mut self,
        iterate: &Iterate<'_>,
        rough: &dyn RoughMatrix,
        is_first: bool,
        monitor: &Monitor<'_>,
    ) -> Result<(), Stop> {
        let mut cancelling = 0.0;
        if is_first {
            let shares = self.errors.iter().enumerate().map(|(i, e)| rough.summing_error(i) / e);
            cancelling = 1.0 - shares.fold(0.0, f64::max).min(1.0);
            let direct = self.extended(PathLength::default(), &iterate.non_zeros());
            for i in 0..self.errors.len() {
                let excess = self.of_row(i) - self.errors[i] * direct.plain - direct.weighted;
                self.reductions[i] += cancelling * excess.max(0.0);
            }
        }
        if self.local_paths.is_empty() {
            Ok(())
        } else {
            self.tighten_locally(iterate, rough, cancelling, monitor)
        }
    }

    fn tighten_locally(
        &mut self,
        iterate: &Iterate<'_>,
        rough: &dyn RoughMatrix,
        cancelling: f64,
        monitor: &Monitor<'_>,
    ) -> Result<(), Stop> {
        let (largest, all) = (max_norm(&self.errors), Vec::from_iter(0..self.errors.len()));
        let moved = all.iter().map(|&j| (j, self.local_paths[j])).filter(|&(_, path)| path > 0.0);
        let lasting =
            |j: usize, path: f64| path - cancelling * (path - iterate.x()[j].abs()).max(0.0);
        let (indices, values) =
            moved.map(|(j, path)| (j, lasting(j, path) * (largest + self.errors[j]))).unzip();
        let shares =
            |rows: &[usize]| rough.error_shares(rows).expect("the matrix has offered them before");
        let at_once = iterate.problem.matrix.rows_at_once();
        let since =
            uncached_product(shares, at_once, &all, &SparseVector { indices, values }, monitor)?;
        for (i, since) in since.into_iter().enumerate() {
            self.local_bounds[i] = self.of_row(i).min(self.local_bounds[i] + since);
            self.reductions[i] += self.of_row(i) - self.local_bounds[i];
        }
        self.local_paths.fill(0.0);
        Ok(())
    }

    pub(crate) fn scale(&mut self, factor: f64) {
        let sums =
            [&mut self.path.plain, &mut self.path.weighted, &mut self.weighted_at_last_check];
        let vectors = [&mut self.reductions, &mut self.local_bounds, &mut self.local_paths];
        sums.into_iter().chain(vectors.into_iter().flatten()).for_each(|sum| *sum *= factor.abs());
    }

    /// Whether the path to `x` is hardly longer than one step from zero.
    pub(super) fn is_path_direct(&self, x: &[f64]) -> bool {
        self.path.plain <= MAX_DIRECT_PATH * l1_norm(x)
    }

    pub(super) fn of_row(&self, i: usize) -> f64 {
        self.errors[i] * self.path.plain + self.path.weighted - self.reductions[i]
    }

    /// A low estimate of the error since the last check. Converging further before the next is wasted work.
    pub(crate) fn low_estimate(&self) -> f64 {
        tuning::LIKELY_ERROR_SHARE * (self.path.weighted - self.weighted_at_last_check)
    }

    /// A high estimate of the largest error. The bound assumes that all terms err the same way,
    /// whereas independent errors add up like `‖x‖₂` and not like `‖x‖₁`.
    pub(crate) fn high_estimate(&self, x: &[f64]) -> f64 {
        let largest = (0..x.len()).map(|i| self.of_row(i)).fold(0.0, f64::max);
        largest * (l2_norm(x) / l1_norm(x)).min(1.0)
    }
}

/// The likely error of a fresh `Qx` in `f64`, in the rows of the non-zero variables: each term
/// rounds in proportion to `|Qᵢⱼxⱼ| ≤ √(QᵢᵢQⱼⱼ)·|xⱼ|`, and independently of the others.
pub(crate) fn likely_f64_rounding(x: &[f64], diagonal: &[f64]) -> f64 {
    let (mut max_diagonal, mut squares) = (0.0_f64, 0.0_f64);
    for (x, q) in x.iter().zip(diagonal).filter(|&(&x, _)| x != 0.0) {
        (max_diagonal, squares) = (max_diagonal.max(q.abs()), squares + x * x * q.abs());
    }
    f64::EPSILON * max_diagonal.sqrt() * squares.sqrt()
}
