//! A grid's values, and the numbering of its cells.

use widemargin_core::{Features, defaults};
use widemargin_kernel::{Gamma, Kernel, Statistic};
use widemargin_model::training::{Scaled, Unlisted};

use crate::{Error, Scale, Scaling};

/// A cell's settings apart from its kernel. Each is `None` if the grid has no list for it.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct GridPoint {
    pub c: Option<f64>,
    pub nu: Option<f64>,
    pub epsilon: Option<f64>,
}

/// A grid's values. Its cells are numbered by kernel, then by ν, ε and C. A list that the grid lacks
/// has one `None`.
#[derive(Clone, Debug)]
pub(super) struct Axes {
    pub(super) kernels: Vec<Kernel>,
    pub(super) nu: Vec<Option<f64>>,
    pub(super) epsilon: Vec<Option<f64>>,
    pub(super) c: Vec<Option<f64>>,
    /// Any larger C is an extension.
    pub(super) largest_listed_c: Option<f64>,
}

impl Axes {
    pub(super) fn cells_per_kernel(&self) -> usize {
        self.nu.len() * self.epsilon.len() * self.c.len()
    }

    pub(super) fn cells(&self) -> usize {
        self.kernels.len() * self.cells_per_kernel()
    }

    /// A cell's positions among the kernels and the values of ν, ε and C.
    pub(super) fn positions(&self, cell: usize) -> [usize; 4] {
        let (rest, c) = (cell / self.c.len(), cell % self.c.len());
        let (rest, epsilon) = (rest / self.epsilon.len(), rest % self.epsilon.len());
        [rest / self.nu.len(), rest % self.nu.len(), epsilon, c]
    }

    pub(super) fn cell_at(&self, [kernel, nu, epsilon, c]: [usize; 4]) -> usize {
        ((kernel * self.nu.len() + nu) * self.epsilon.len() + epsilon) * self.c.len() + c
    }

    pub(super) fn settings(&self, cell: usize) -> (&Kernel, GridPoint) {
        let [kernel, nu, epsilon, c] = self.positions(cell);
        let point = GridPoint { c: self.c[c], nu: self.nu[nu], epsilon: self.epsilon[epsilon] };
        (&self.kernels[kernel], point)
    }
}

/// Whether both kernels have a value of γ, and are otherwise the same.
pub(super) fn differ_only_in_gamma(a: &Kernel, b: &Kernel) -> bool {
    let rest = |it: &Kernel| (it.family(), it.degree(), it.coef0(), it.is_positive_semidefinite());
    a.gamma().and(b.gamma()).is_some() && rest(a) == rest(b)
}

/// The automatic γ on the scaled rows, if the kernel has a distance other than the squared one, for which the usual values are made.
pub(super) fn gamma_of_own_distance(
    kernel: &Kernel,
    x: Features<'_>,
    scale: Scale,
    weights: Option<&[f64]>,
) -> Result<Option<f64>, Error> {
    if kernel.family().statistic().is_none_or(|it| it.distance() == Statistic::SquaredDistance) {
        return Ok(None);
    }
    kernel.check_features(x)?;
    let scaling = Scaling::new(scale, &x, weights)?;
    scaling.as_ref().map(|it| it.checked_copy_bytes(x, defaults::MEMORY)).transpose()?;
    let scaled = scaling.as_ref().map(|it| it.apply(x, Unlisted::Zeroed));
    let x = scaled.as_ref().map_or(x, Scaled::view);
    Ok(kernel.clone().with_gamma(Gamma::Auto).fitted(&x, weights)?.gamma())
}
