//! An estimator's settings once they have been checked, with the algorithm that they select.

use std::time::Duration;

use widemargin_core::{Control, Features, Stop, defaults};
use widemargin_model::training::{Fit, Objective};

use crate::dual::{ConditionedRows, Formulation, Smo};
use crate::problem::{Request, Settings, SolveResult, Solved, Subproblem, Tolerances};
use crate::tuning::TINY_REGRESSION_ROWS;
use crate::{Certificate, Error, Kind, Solver};

/// The default relative gap of SMO.
const SMO_GAP: f64 = 1e-2;

#[derive(Clone, Copy)]
pub(crate) enum Algorithm {
    /// SMO on the dual of any machine with bounded multipliers.
    SoftMargin(Formulation),
    /// SMO on the classes' convex hulls. It gives up below this margin, as a share of the radius.
    HardMargin { smallest_margin: f64 },
    /// One of the linear solvers.
    Primal(widemargin_primal::Solver<'static>),
}

#[derive(Clone, Copy)]
pub(crate) struct Plan<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) kind: Kind,
    pub(crate) objective: Objective,
    pub(crate) algorithm: Algorithm,
    /// What SMO solves if a linear solver falls short.
    pub(crate) fallback: Option<Formulation>,
    pub(crate) limits: Control<'static>,
}

impl<'a> Plan<'a> {
    /// The time limit counts from this call.
    pub(crate) fn new(
        settings: &'a Settings,
        kind: Kind,
        objective: Objective,
        algorithm: Algorithm,
    ) -> Self {
        let limits = Control::new()
            .max_iterations(settings.max_iterations.unwrap_or(u64::MAX))
            .deadline_in(settings.time_limit.unwrap_or(Duration::MAX));
        Self { settings, kind, objective, algorithm, fallback: None, limits }
    }

    pub(crate) fn uses_smo(&self) -> bool {
        !matches!(self.algorithm, Algorithm::Primal(_))
    }

    /// The factor of every row's penalty: C, or 1 if the machine has no finite C.
    pub(crate) fn penalty(&self) -> f64 {
        self.objective.c.filter(|c| c.is_finite()).unwrap_or(1.0)
    }

    pub(crate) fn tolerances(&self) -> Tolerances {
        let default_gap = if self.uses_smo() { SMO_GAP } else { defaults::LINEAR_GAP };
        let gap = self.settings.gap.unwrap_or(default_gap);
        Tolerances { kkt: self.settings.kkt_tolerance(), gap }
    }

    /// The linear solver's result or, if the plan allows, SMO's where that is no worse. SMO runs only if the first
    /// falls short, or on a few rows, where its steps can give a textbook's answer to the last digit.
    pub(crate) fn or_fallback(
        &self,
        x: Features<'a>,
        request: Request<'_>,
        first: SolveResult,
    ) -> SolveResult {
        let falls_short = match &first {
            Ok((solved, _)) => matches!(solved.fit.stop, Stop::Stalled | Stop::IterationLimit),
            Err(error) => matches!(error, Error::NotFinite),
        };
        let is_tiny = request.subproblem.rows.len() <= TINY_REGRESSION_ROWS;
        let Some(formulation) = self.fallback.filter(|_| falls_short || is_tiny) else {
            return first;
        };
        let plan = self.by_smo(formulation);
        let solve = || {
            let conditioned = plan.condition(x)?;
            let (x, rows) = (conditioned.view(), request.subproblem.rows.len());
            let smo = Smo::new(plan.tolerances(), &self.settings.kernel, &conditioned, &x, rows)?;
            smo.merging_duplicates().soft_margin(formulation, request)
        };
        let rank = |result: &SolveResult| {
            let fit = result.as_ref().ok().map(|(solved, _)| solved.fit);
            let is_final =
                fit.is_some_and(|fit| fit.stop.is_finished() || fit.stop == Stop::Cancelled);
            let figure = if is_final { Certificate::gap } else { Certificate::primal_objective };
            (is_final, fit.and_then(|fit| Some(-figure(&fit.certificate)?)))
        };
        let second = solve();
        if rank(&second) >= rank(&first) { second } else { first }
    }

    fn by_smo(&self, formulation: Formulation) -> Self {
        Self { algorithm: Algorithm::SoftMargin(formulation), fallback: None, ..*self }
    }

    /// The tolerances that this machine's solver had.
    pub(crate) fn tolerances_of(&self, fit: &Fit) -> Tolerances {
        let fallback = self.fallback.filter(|_| fit.solver == Some(Solver::Smo));
        fallback.map_or(*self, |formulation| self.by_smo(formulation)).tolerances()
    }

    pub(crate) fn condition(&self, x: Features<'a>) -> Result<ConditionedRows<'a>, Error> {
        let bias_absorbs_shift = self.objective.has_bias && self.kind != Kind::OneClass;
        ConditionedRows::new(x, self.settings, bias_absorbs_shift)
    }

    /// The best constant `f(x) = b`, which stands in for a machine whose training never began.
    pub(crate) fn best_constant(&self, subproblem: &Subproblem, stop: Stop) -> Solved {
        let (Subproblem { y, penalties, centre, .. }, mut fit) =
            (subproblem, Fit::without_solution(stop));
        match self.algorithm {
            Algorithm::SoftMargin(formulation) if self.kind.is_regression() => {
                let best = formulation.on(y, penalties).best_constant(None).params;
                (fit.bias, fit.implied) = (best.bias + centre, best.implied);
            }
            _ if self.kind.is_regression() && self.objective.has_bias => {
                let epsilon = self.objective.epsilon.unwrap_or(0.0);
                fit.bias = self.objective.loss.best_level(y, penalties, epsilon) + centre;
            }
            _ if self.kind.is_classification() && self.objective.has_bias => {
                let weighted = y.iter().zip(penalties).map(|(y, c)| y * c);
                let mean = weighted.sum::<f64>() / penalties.iter().sum::<f64>();
                fit.bias = self.objective.loss.best_constant(mean);
            }
            _ => {}
        }
        Solved::new(fit, Vec::new())
    }
}
