//! The settings that a search tries, and their expansion into cells.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use widemargin_kernel::{Family, Kernel};

use super::Cell;
use super::axes::{Axes, differ_only_in_gamma, gamma_of_own_distance};
use crate::problem::Settings;
use crate::{AsFeatures, Error, Metric, Scale};

const MAX_CELLS: usize = 100_000;
/// How many values a quick search may add at each end of an extendable list.
const MAX_EXTENSION: usize = 3;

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
    pub(super) positive_class: Option<usize>,
    pub(super) keeps_values: bool,
    pub(super) keeps_evaluations: bool,
    pub(super) is_quick: bool,
    extendable: Vec<Parameter>,
    pub(super) search_time: Option<Duration>,
    pub(super) on_best: Option<CellObserver>,
}

/// One of the lists of a [`Grid`] that can be [extendable](Grid::extendable).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Parameter {
    /// The values of C.
    C,
    /// The values of γ or σ, or kernels in a row that differ only in γ.
    Gamma,
    /// The values of ν.
    Nu,
    /// The values of ε.
    Epsilon,
}

#[derive(Clone)]
pub(super) struct CellObserver(pub(super) Arc<dyn Fn(&Cell) + Send + Sync>);

impl fmt::Debug for CellObserver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Grid {
    /// 2⁻⁵, 2⁻³, … 2¹⁵. With [`USUAL_GAMMA`](Self::USUAL_GAMMA), this is the grid that Hsu, Chang
    /// and Lin recommend for scaled features.
    pub const USUAL_C: [f64; 11] = powers_of_four(1.0 / 32.0);
    /// 2⁻¹⁵, 2⁻¹³, … 2³.
    pub const USUAL_GAMMA: [f64; 10] = powers_of_four(1.0 / 32768.0);

    /// The values of γ to try with this kernel, on `x` under this scaling. They are [`USUAL_GAMMA`](Self::USUAL_GAMMA), except
    /// for the Laplacian and χ² kernels. Those get eight values, from 4⁻⁵ to 4² times the power of two nearest to their automatic γ.
    pub fn usual_gamma(
        kernel: &Kernel,
        x: &(impl AsFeatures + ?Sized),
        scale: Scale,
    ) -> Result<Vec<f64>, Error> {
        let settings = Settings { scale, kernel: kernel.clone(), ..Settings::default() };
        settings.check()?;
        let scale = settings.scale_for(kernel);
        let Some(gamma) = gamma_of_own_distance(kernel, x.as_features()?, scale, None)? else {
            return Ok(Self::USUAL_GAMMA.to_vec());
        };
        Ok(powers_of_four::<8>(gamma.log2().round().exp2() / 1024.0).to_vec())
    }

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

    /// The score. The default is accuracy for a classifier, RMSE for a regression, and balanced
    /// accuracy for a one-class model.
    pub fn metric(self, metric: Metric) -> Self {
        Self { metric: Some(metric), ..self }
    }

    /// Which of two classes, 0 or 1 in sorted order, binary F1 and average precision are about. The
    /// default is 1.
    pub fn positive_class(self, class: usize) -> Self {
        Self { positive_class: Some(class), ..self }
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

    /// Whether each cell keeps its [evaluations](crate::Cell::evaluation), with scores.
    #[doc(hidden)]
    pub fn keep_evaluations(self, keep: bool) -> Self {
        Self { keeps_evaluations: keep, ..self }
    }

    /// Whether to climb the grid instead of filling it. Off by default.
    ///
    /// A quick search starts at a likely cell, and moves to better neighbours for as long as there
    /// are any, on as few folds as give a clear score. Only the leaders get all
    /// [folds](Cell::folds), and only they can win. It repeats exactly for a seed, on any threads.
    ///
    /// ```
    /// use widemargin::{FitOptions, Grid, Parameter, Scale, Svc};
    ///
    /// let x: Vec<[f64; 1]> = (0..3000).map(|i| [f64::from(i)]).collect();
    /// let y: Vec<bool> = (0..3000).map(|i| i / 1000 == 1).collect();
    /// let grid = Grid::new().c(Grid::USUAL_C).gamma(Grid::USUAL_GAMMA).quick(true);
    /// let grid = grid.extendable(Parameter::C).extendable(Parameter::Gamma);
    /// let tuned = Svc::new().scale(Scale::MinMax).tune(&x, &y, &grid, FitOptions::new())?;
    /// let fits: usize = tuned.scores().cells().iter().map(|cell| cell.folds()).sum();
    /// assert!(fits < 110 && tuned.best().folds() == 5 && tuned.best().mean() > Some(0.99));
    /// # Ok::<(), widemargin::Error>(())
    /// ```
    pub fn quick(self, is_quick: bool) -> Self {
        Self { is_quick, ..self }
    }

    /// Lets a [quick](Self::quick) search go up to three steps past each end of this list, at the
    /// ratio of the last two values there. It tries a larger C only while that clearly gains. Call it once for each such list.
    pub fn extendable(mut self, list: Parameter) -> Self {
        self.extendable.push(list);
        self
    }

    /// The time for the whole search, with its final fit. By default there is no limit.
    ///
    /// The search climbs as a [quick](Self::quick) one does and, unless it is quick, then fills
    /// the grid outwards from the top. It stops in time for the final fit, by an estimate, and always
    /// finishes that. If no cell has had all folds by then, it fails with [`Error::SearchTime`].
    /// Its result depends on the machine's speed.
    pub fn search_time(self, limit: Duration) -> Self {
        Self { search_time: Some(limit), ..self }
    }

    /// Calls `observer`, from any worker thread, with the best cell so far whenever that changes. It
    /// may have had only some of the folds.
    pub fn on_best(self, observer: impl Fn(&Cell) + Send + Sync + 'static) -> Self {
        Self { on_best: Some(CellObserver(Arc::new(observer))), ..self }
    }

    /// The number of cells, if every list applied to every kernel.
    #[doc(hidden)]
    pub fn most_cells(&self) -> usize {
        let lengths = [&self.gamma, &self.sigma, &self.c, &self.nu, &self.epsilon]
            .map(|list| list.as_ref().map_or(1, Vec::len));
        let lengths = lengths.into_iter().chain(self.degree.as_ref().map(Vec::len));
        lengths.fold(self.kernels.as_ref().map_or(1, Vec::len), usize::saturating_mul)
    }

    /// Checks the lists. `own` is the estimator's kernel.
    pub(super) fn axes(&self, own: &Kernel) -> Result<Axes, Error> {
        let bases = self.kernels.as_deref().unwrap_or(std::slice::from_ref(own));
        let lacks = |has: fn(&Kernel) -> bool| !bases.iter().any(has);
        let most_cells = self.most_cells();
        let has_unused_gamma = self.gamma.is_some() && lacks(|it| it.family().has_gamma());
        let has_unused_sigma = self.sigma.is_some() && lacks(|it| it.family() == Family::Rbf);
        let has_unused_degree = self.degree.is_some() && lacks(|it| it.degree().is_some());
        Error::refuse([
            (most_cells == 0, "one of the grid's lists is empty"),
            (most_cells > MAX_CELLS, "the grid has more than the limit of 100,000 cells"),
            (self.gamma.is_some() && self.sigma.is_some(), "a grid has gamma or sigma, not both"),
            (has_unused_gamma, "the grid has values of gamma, but no kernel that takes one"),
            (has_unused_sigma, "the grid has values of sigma, but no RBF kernel"),
            (has_unused_degree, "the grid has degrees, but no polynomial kernel"),
        ])?;
        let extends = |list| self.is_quick && self.extendable.contains(&list);
        let axis = |values: &Option<Vec<f64>>, list, most: f64| match values {
            Some(values) if extends(list) => {
                let [below, above] = extensions(values, most);
                [&below, values, &above].into_iter().flatten().copied().map(Some).collect()
            }
            _ => each(values).collect(),
        };
        let mut kernels: Vec<Kernel> = bases.iter().flat_map(|base| self.variants(base)).collect();
        if extends(Parameter::Gamma) {
            kernels = kernels.chunk_by(differ_only_in_gamma).flat_map(with_more_gammas).collect();
        }
        Ok(Axes {
            kernels,
            nu: axis(&self.nu, Parameter::Nu, 1.0),
            epsilon: axis(&self.epsilon, Parameter::Epsilon, f64::MAX),
            c: axis(&self.c, Parameter::C, f64::MAX),
            largest_listed_c: self.c.as_ref().and_then(|values| values.last().copied()),
        })
    }

    /// The kernel `base`, with each of the grid's values for the parameters that it has.
    fn variants(&self, base: &Kernel) -> Vec<Kernel> {
        if let Some(sigmas) = self.sigma.as_ref().filter(|_| base.family() == Family::Rbf) {
            return sigmas.iter().copied().map(Kernel::rbf_sigma).collect();
        }
        let degrees = if base.degree().is_some() { &self.degree } else { &None };
        let gammas = if base.family().has_gamma() { &self.gamma } else { &None };
        let variant = |degree: Option<u32>, gamma: Option<f64>| {
            gamma.into_iter().fold(
                degree.into_iter().fold(base.clone(), Kernel::with_degree),
                Kernel::with_gamma,
            )
        };
        each(degrees)
            .flat_map(|degree| each(gammas).map(move |gamma| variant(degree, gamma)))
            .collect()
    }
}

/// Kernels that differ only in γ, between those that extend their values of it.
fn with_more_gammas(kernels: &[Kernel]) -> Vec<Kernel> {
    let gammas = sorted(kernels.iter().filter_map(Kernel::gamma));
    let [below, above] =
        extensions(&gammas, f64::MAX).map(|values| Grid::new().gamma(values).variants(&kernels[0]));
    [&below, kernels, &above].concat()
}

/// The values below an increasing list, and those above it up to `most`.
fn extensions(values: &[f64], most: f64) -> [Vec<f64>; 2] {
    let beyond = |end: f64, inner: f64| {
        let next = |value: &f64| Some(value * (end / inner));
        // Six digits drop the noise in a value such as 0.9799999999999999.
        let tidy = |value: f64| match value.log2().fract() {
            0.0 => value,
            _ => format!("{value:.5e}").parse().unwrap_or(value),
        };
        let steps = std::iter::successors(next(&end), next).take(MAX_EXTENSION).map(tidy);
        let is_beyond = |value: f64| if end > inner { value > end } else { value < end };
        sorted(steps.filter(|&value| value > 0.0 && value <= most && is_beyond(value)))
    };
    match (values, values) {
        (&[first, second, ..], &[.., next_to_last, last]) => {
            [beyond(first, second), beyond(last, next_to_last)]
        }
        _ => Default::default(),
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
