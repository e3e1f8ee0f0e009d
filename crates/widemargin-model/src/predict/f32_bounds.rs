//! Bounds on the error of decision values that are computed in `f32`.

use widemargin_kernel::KernelMatrix;

use crate::parts::trained::Trained;
use crate::types::fit::Fit;

pub(crate) struct SingleErrors<'a> {
    pub(crate) matrix: &'a KernelMatrix<'a>,
    /// `Σ |uⱼ|` and `Σ |uⱼ| e(j)` of each.
    machines: Vec<(f64, f64)>,
}

impl<'a> SingleErrors<'a> {
    /// How far decision values from `f32` can be off, if it is of any use.
    pub(crate) fn new(model: &Trained, matrix: &'a KernelMatrix<'a>) -> Option<Self> {
        let of_machine = |(machine, fit): (usize, &Fit)| {
            let mut terms = model.support.by_machine.row(machine);
            terms.try_fold((0.0, 4.0 * f64::EPSILON * fit.bias.abs()), |(size, own), (k, u)| {
                Some((size + u.abs(), own + u.abs() * matrix.f32_error(matrix.rows() + k)?))
            })
        };
        let machines = model.fits.iter().enumerate().map(of_machine).collect::<Option<_>>()?;
        Some(Self { matrix, machines })
    }

    /// `Σ |uⱼ| (e(row) + e(j))` for each machine.
    pub(crate) fn of_row(&self, row: usize) -> impl Iterator<Item = f64> {
        let error = self.matrix.f32_error(row).unwrap_or(f64::INFINITY);
        self.machines.iter().map(move |(size, own)| error * size + own)
    }
}
