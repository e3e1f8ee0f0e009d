//! Checked settings, and the way that they take to a model.

use std::time::Duration;

use widemargin_core::{Control, Features, Stop, defaults};
use widemargin_kernel::{Family, Kernel};
use widemargin_model::training::{Fit, Objective, Trained};
use widemargin_primal::Method;

use crate::dual::conditioning::{Shifted, can_keep_vectors};
use crate::dual::formulation::Formulation;
use crate::problem::settings::Settings;
use crate::problem::solved::{Goal, Solved, gather_support};
use crate::problem::subproblem::Members;
use crate::{Error, Kind, primal};

/// The default gaps of SMO, and of the primal solvers.
const DUAL_GAP: f64 = 1e-2;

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
        self.settings.tolerance.unwrap_or(defaults::TOLERANCE)
    }

    pub(crate) fn shifted<'x>(&self, x: Features<'x>) -> Result<Shifted<'x>, Error> {
        let absorbs_shift = self.objective.has_bias && self.kind != Kind::OneClass;
        Shifted::new(x, self.settings, absorbs_shift)
    }

    pub(crate) fn goal(&self) -> Goal {
        let default =
            if matches!(self.route, Route::Primal(_)) { defaults::LINEAR_GAP } else { DUAL_GAP };
        Goal { tolerance: self.tolerance(), gap: self.settings.gap.unwrap_or(default) }
    }

    /// What stands in for a machine whose training never began: the best constant.
    pub(crate) fn constant(&self, members: &Members, stop: Stop) -> Solved {
        let mut solved = Solved::unstarted(stop);
        match self.route {
            Route::Dual(formulation) if self.kind.is_regression() => {
                let best =
                    formulation.on(&members.y, &members.penalties).best_constant(None).reading;
                (solved.fit.bias, solved.fit.implied) = (best.bias + members.centre, best.implied);
            }
            _ if self.kind.is_classification() && self.objective.has_bias => {
                let weighted = members.y.iter().zip(&members.penalties).map(|(y, c)| y * c);
                let mean = weighted.sum::<f64>() / members.penalties.iter().sum::<f64>();
                solved.fit.bias = self.objective.loss.best_constant(mean);
            }
            _ => {}
        }
        solved
    }

    /// Takes the support vectors, the width and the numbering from `x`.
    pub(crate) fn assemble(
        &self,
        x: Features<'_>,
        kernel: Kernel,
        solved: Vec<Solved>,
    ) -> Result<Trained, Error> {
        let can_keep = |solved| can_keep_vectors(x, solved, self.settings.tolerance_for_vectors());
        let is_summed = kernel.family() == Family::Linear
            && !(self.settings.keeps_vectors && solved.iter().all(can_keep));
        let support = gather_support(x, &solved, kernel.family(), is_summed)?;
        let fits: Vec<Fit> = solved.into_iter().map(|solved| self.as_stored(solved.fit)).collect();
        let falls_short =
            |fit: &Fit| fit.stop == Stop::Converged && self.goal().is_missed_by(fit.certificate);
        Ok(Trained {
            objective: Some(self.objective),
            tolerance: self.tolerance(),
            index_base: x.index_base(),
            is_limited_by_rounding: fits.iter().any(falls_short),
            ..Trained::new(self.kind, kernel, support, fits)
        })
    }

    /// A machine whose `b` has too few digits has no figures, since none would hold for its predictions.
    fn as_stored(&self, fit: Fit) -> Fit {
        let is_linear = self.settings.kernel.family() == Family::Linear;
        let is_shifted = is_linear && self.kind != Kind::OneClass || self.kind.is_regression();
        if !is_shifted || self.goal().can_store(fit.bias) {
            return fit;
        }
        let stop = if fit.stop.is_finished() { Stop::Stalled } else { fit.stop };
        let Fit { squared_norm, certificate, .. } = Fit::unstarted(stop);
        Fit { squared_norm, certificate, stop, ..fit }
    }
}
