//! Checked settings, and the way that they take to a model.

use std::time::Duration;

use widemargin_core::{Control, Features, Stop};
use widemargin_kernel::{Family, Kernel};
use widemargin_primal::Method;

use crate::formulation::Formulation;
use crate::machine::{Fit, Solved};
use crate::settings::Settings;
use crate::shift::Shifted;
use crate::support::Support;
use crate::tasks::Tasks;
use crate::trained::{DEFAULT_TOLERANCE, Objective, Trained};
use crate::{Error, Folds, Kind, primal};

#[derive(Clone, Copy)]
pub(crate) enum Route {
    Dual(Formulation),
    /// `smallest` is the margin to give up below, as a share of the radius.
    Hulls {
        smallest: f64,
    },
    Primal(widemargin_primal::Solver<'static>),
}

impl Route {
    pub(crate) fn primal(
        &Settings { tolerance, gap, seed, level, .. }: &Settings,
        method: Method,
        epochs: Option<u64>,
        batch: Option<usize>,
    ) -> Result<Self, Error> {
        let solver = widemargin_primal::Solver::new().method(method).seed(seed).simd(level);
        let solver = tolerance.map_or(solver, |tolerance| solver.tolerance(tolerance));
        let solver = gap.map_or(solver, |gap| solver.gap(gap));
        let solver = epochs.map_or(solver, |epochs| solver.epochs(epochs));
        let solver = batch.map_or(solver, |rows| solver.batch(rows));
        solver.check().map_err(primal::error).map(|()| Self::Primal(solver))
    }
}

pub(crate) struct Plan<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) kind: Kind,
    pub(crate) objective: Objective,
    pub(crate) route: Route,
    pub(crate) limits: Control<'static>,
}

impl<'a> Plan<'a> {
    /// Also starts the clock.
    pub(crate) fn new(
        settings: &'a Settings,
        kind: Kind,
        objective: Objective,
        route: Route,
    ) -> Self {
        let limits = Control::new()
            .max_iterations(settings.max_iterations.unwrap_or(u64::MAX))
            .deadline_in(settings.time_limit.unwrap_or(Duration::MAX));
        Self { settings, kind, objective, route, limits }
    }

    /// C, or 1 where only the rows' weights count.
    pub(crate) fn penalty(&self) -> f64 {
        self.objective.c.filter(|c| c.is_finite()).unwrap_or(1.0)
    }

    pub(crate) fn tolerance(&self) -> f64 {
        self.settings.tolerance.unwrap_or(DEFAULT_TOLERANCE)
    }

    pub(crate) fn shifted<'x>(&self, x: Features<'x>) -> Result<Shifted<'x>, Error> {
        let absorbs_shift = self.objective.has_bias && self.kind != Kind::OneClass;
        Shifted::new(x, self.settings.kernel.family(), absorbs_shift)
    }

    /// `largest` is the most rows that any machine trains on.
    pub(crate) fn tasks(
        &'a self,
        x: Features<'a>,
        kernel: &'a Kernel,
        largest: usize,
        folds: Option<&'a Folds>,
    ) -> Tasks<'a> {
        Tasks { plan: self, x, kernel, largest, folds }
    }

    /// Takes the support vectors, the width and the numbering from `x`.
    pub(crate) fn assemble(&self, x: Features<'_>, kernel: Kernel, solved: Vec<Solved>) -> Trained {
        let is_summed = kernel.family() == Family::Linear
            && (!self.settings.keeps_vectors
                || solved.iter().any(|solved| self.cancels(x, solved)));
        let support = Support::gather(x, &solved, kernel.family(), is_summed);
        let fits = solved.into_iter().map(|solved| self.as_stored(solved.fit)).collect();
        Trained {
            objective: Some(self.objective),
            tolerance: self.tolerance(),
            index_base: x.index_base(),
            ..Trained::new(self.kind, kernel, support, fits)
        }
    }

    /// Whether a linear `f(x)` would lose the digits that matter if it were summed over the vectors.
    fn cancels(&self, x: Features<'_>, solved: &Solved) -> bool {
        let size = |&(row, u): &(usize, f64)| u.abs() * x.row(row).dot(x.row(row));
        10.0 * f64::EPSILON * solved.terms.iter().map(size).sum::<f64>() > self.tolerance()
    }

    /// Linear fits are certified on shifted rows, and regression on shifted targets. Shifting back can
    /// leave `b` with too few digits for the figures to hold.
    fn as_stored(&self, fit: Fit) -> Fit {
        let is_shifted =
            self.settings.kernel.family() == Family::Linear || self.kind.is_regression();
        if !is_shifted || f64::EPSILON * fit.bias.abs() <= self.tolerance() {
            return fit;
        }
        let stop = if fit.stop.is_finished() { Stop::Stalled } else { fit.stop };
        let Fit { squared_norm, certificate, .. } = Fit::unstarted(stop);
        Fit { squared_norm, certificate, stop, ..fit }
    }
}
