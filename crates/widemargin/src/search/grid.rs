//! The settings that a search tries, and their expansion into cells.

use widemargin_kernel::{Family, Gamma, Kernel};

use super::Metric;
use crate::Error;

const MAX_CELLS: usize = 100_000;
pub(super) const FAMILIES_WITH_GAMMA: [Family; 3] =
    [Family::Rbf, Family::Polynomial, Family::Sigmoid];

/// The settings to cross-validate, and how to score them. See [`Svc::tune`](crate::Svc::tune).
///
/// Each combination of the lists' values is one *cell*, and there may be up to 100,000. A setting
/// without a list keeps the estimator's value.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Grid {
    kernels: Option<Vec<Kernel>>,
    gamma: Option<Vec<f64>>,
    sigma: Option<Vec<f64>>,
    degree: Option<Vec<u32>>,
    c: Option<Vec<f64>>,
    nu: Option<Vec<f64>>,
    epsilon: Option<Vec<f64>>,
    pub(super) metric: Option<Metric>,
    pub(super) folds: Option<usize>,
    pub(super) keeps_values: bool,
}

/// A cell's settings apart from its kernel. Each is `None` if the grid has no list for it.
#[derive(Clone, Copy)]
pub(crate) struct GridPoint {
    pub(crate) c: Option<f64>,
    pub(crate) nu: Option<f64>,
    pub(crate) epsilon: Option<f64>,
}

impl Grid {
    /// 2⁻⁵, 2⁻³, … 2¹⁵. With [`USUAL_GAMMA`](Self::USUAL_GAMMA), this is the grid that Hsu, Chang
    /// and Lin recommend for scaled features.
    pub const USUAL_C: [f64; 11] = powers_of_four(1.0 / 32.0);
    /// 2⁻¹⁵, 2⁻¹³, … 2³.
    pub const USUAL_GAMMA: [f64; 10] = powers_of_four(1.0 / 32768.0);

    /// A grid of one cell, which has the estimator's own settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The kernels. The lists of γ, σ and degrees apply to each that has that parameter.
    pub fn kernels(self, kernels: impl IntoIterator<Item = Kernel>) -> Self {
        Self { kernels: Some(kernels.into_iter().collect()), ..self }
    }

    /// The values of γ.
    pub fn gamma(self, values: impl IntoIterator<Item = f64>) -> Self {
        Self { gamma: Some(sorted(values)), ..self }
    }

    /// The widths of the RBF kernel, in place of its γ.
    pub fn sigma(self, values: impl IntoIterator<Item = f64>) -> Self {
        Self { sigma: Some(sorted(values)), ..self }
    }

    /// The degrees of the polynomial kernel.
    pub fn degree(self, values: impl IntoIterator<Item = u32>) -> Self {
        let distinct: std::collections::BTreeSet<u32> = values.into_iter().collect();
        Self { degree: Some(distinct.into_iter().collect()), ..self }
    }

    /// The values of C.
    pub fn c(self, values: impl IntoIterator<Item = f64>) -> Self {
        Self { c: Some(sorted(values)), ..self }
    }

    /// The values of ν.
    pub fn nu(self, values: impl IntoIterator<Item = f64>) -> Self {
        Self { nu: Some(sorted(values)), ..self }
    }

    /// The values of a regression's ε.
    pub fn epsilon(self, values: impl IntoIterator<Item = f64>) -> Self {
        Self { epsilon: Some(sorted(values)), ..self }
    }

    /// The score. The default is accuracy for a classifier, and RMSE for a regression.
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric: Some(metric), ..self }
    }

    /// How many folds to draw, unless you give [your own](crate::FitOptions::folds): from 2 to one
    /// for each row, and 5 by default. They depend on the seed, and a classifier's are stratified.
    pub fn folds(self, count: usize) -> Self {
        Self { folds: Some(count), ..self }
    }

    /// Whether each cell keeps its held-out [decision values](crate::Cell::decision_values). Off
    /// by default.
    pub fn keep_decision_values(self, keep: bool) -> Self {
        Self { keeps_values: keep, ..self }
    }

    /// The grid's two axes: each kernel with each point is a cell. C varies fastest, and increases.
    pub(super) fn axes(&self, own: &Kernel) -> Result<(Vec<Kernel>, Vec<GridPoint>), Error> {
        let bases = self.kernels.as_deref().unwrap_or(std::slice::from_ref(own));
        let lacks =
            |families: &[Family]| !bases.iter().any(|kernel| families.contains(&kernel.family()));
        let lengths = [&self.gamma, &self.sigma, &self.c, &self.nu, &self.epsilon]
            .map(|list| list.as_ref().map_or(1, Vec::len));
        let lengths = lengths.into_iter().chain(self.degree.as_ref().map(Vec::len));
        let most_cells = lengths.fold(bases.len(), usize::saturating_mul);
        let has_unused_gamma = self.gamma.is_some() && lacks(&FAMILIES_WITH_GAMMA);
        let has_unused_sigma = self.sigma.is_some() && lacks(&[Family::Rbf]);
        let has_unused_degree = self.degree.is_some() && lacks(&[Family::Polynomial]);
        Error::refuse([
            (most_cells == 0, "one of the grid's lists is empty"),
            (most_cells > MAX_CELLS, "the grid has more than the limit of 100,000 cells"),
            (self.gamma.is_some() && self.sigma.is_some(), "a grid has gamma or sigma, not both"),
            (has_unused_gamma, "the grid has values of gamma, but no kernel that takes one"),
            (has_unused_sigma, "the grid has values of sigma, but no RBF kernel"),
            (has_unused_degree, "the grid has degrees, but no polynomial kernel"),
        ])?;
        let points = each(&self.nu).flat_map(|nu| {
            each(&self.epsilon)
                .flat_map(move |epsilon| each(&self.c).map(move |c| GridPoint { c, nu, epsilon }))
        });
        Ok((bases.iter().flat_map(|base| self.variants(base)).collect(), points.collect()))
    }

    /// The kernel `base`, with each of the grid's values for the parameters that it has.
    fn variants(&self, base: &Kernel) -> Vec<Kernel> {
        let gammas = || {
            each(&self.gamma).map(|gamma| gamma.or(base.gamma()).map_or(Gamma::Auto, Gamma::Value))
        };
        let coef0 = base.coef0().unwrap_or(0.0);
        let degrees = each(&self.degree).filter_map(|degree| degree.or(base.degree()));
        let polynomials = |degree| gammas().map(move |it| Kernel::polynomial(degree, it, coef0));
        let variants: Vec<Kernel> = match (base.family(), &self.sigma) {
            (Family::Rbf, Some(sigmas)) => sigmas.iter().copied().map(Kernel::rbf_sigma).collect(),
            (Family::Rbf, None) if self.gamma.is_some() => gammas().map(Kernel::rbf).collect(),
            (Family::Sigmoid, _) => gammas().map(|gamma| Kernel::sigmoid(gamma, coef0)).collect(),
            (Family::Polynomial, _) => degrees.flat_map(polynomials).collect(),
            _ => vec![base.clone()],
        };
        if !base.is_positive_semidefinite() {
            return variants;
        }
        variants.into_iter().map(Kernel::assume_positive_semidefinite).collect()
    }
}

const fn powers_of_four<const N: usize>(first: f64) -> [f64; N] {
    let (mut values, mut k) = ([first; N], 1);
    while k < N {
        values[k] = 4.0 * values[k - 1];
        k += 1;
    }
    values
}

fn sorted(values: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    values.dedup();
    values
}

/// A list's values, or one `None` if there is no list.
fn each<T: Copy>(list: &Option<Vec<T>>) -> impl Iterator<Item = Option<T>> {
    list.iter().flatten().copied().map(Some).chain(list.is_none().then_some(None))
}
