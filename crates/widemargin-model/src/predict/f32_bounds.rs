//! Bounds on the error of decision values that are computed in `f32`.
//!
//! The kernel matrix gives each sample an error `e`, such that a row's `Σ uⱼ K(xⱼ, row)` is off by at most
//! `Σ |uⱼ| (e(row) + e(j))`.

use widemargin_kernel::KernelMatrix;

use crate::parts::Trained;
use crate::tuning::{MAX_F32_ERROR, MAX_INTEGER_ERROR};
use crate::types::Fit;

/// The `e` at which every machine still proves most of its signs.
pub(super) fn affordable_error(model: &Trained) -> f64 {
    let norms = (0..model.fits.len()).map(|machine| model.support.coefficient_norm(machine));
    MAX_INTEGER_ERROR / 2.0 / norms.fold(0.0, f64::max)
}

pub(super) struct F32Bounds<'a> {
    pub(super) matrix: &'a KernelMatrix<'a>,
    /// Each machine's `Σ |uⱼ|` and `Σ |uⱼ| e(j)`. The second also covers the rounding in adding the bias.
    machines: Vec<(f64, f64)>,
}

impl<'a> F32Bounds<'a> {
    /// `None` if this matrix gains nothing from `f32`.
    pub(super) fn new(model: &Trained, matrix: &'a KernelMatrix<'a>) -> Option<Self> {
        let of_machine = |(machine, fit): (usize, &Fit)| {
            let mut terms = model.support.by_machine.row(machine);
            terms.try_fold((0.0, 4.0 * f64::EPSILON * fit.bias.abs()), |(norm, fixed), (k, u)| {
                Some((norm + u.abs(), fixed + u.abs() * matrix.f32_error(matrix.rows() + k)?))
            })
        };
        let machines: Vec<_> =
            model.fits.iter().enumerate().map(of_machine).collect::<Option<_>>()?;
        // A typical row adds as much error as the vectors do.
        let is_useful = machines.iter().any(|(_, fixed)| 2.0 * fixed < MAX_F32_ERROR);
        is_useful.then_some(Self { matrix, machines })
    }

    /// The bound on this row's decision value, for each machine.
    pub(super) fn of_row(&self, row: usize) -> impl Iterator<Item = f64> {
        let error = self.matrix.f32_error(row).unwrap_or(f64::INFINITY);
        self.machines.iter().map(move |(norm, fixed)| error * norm + fixed)
    }
}
