//! Turns the optimiser's solution into the machine that is stored, with a certificate for it.
//!
//! The optimiser's audit covers `Ku` and `λ`, on the rows that it was given. That is the whole
//! certificate, except in these cases:
//!
//! - The kernel is linear, so `w` and `b` are rounded, and the rows may lie far from the origin.
//! - The kernel is a polynomial, whose values and their rounding grow with the rows' offset.
//! - A regression's `b` is rounded when the targets' centre is added back.
//! - The optimiser's problem differed from the machine's, by a capped bound or a clearance.
//! - The fit is unfinished, so its objective may be worse than that of a constant.
//!
//! The stored machine is then evaluated again, and its [objectives](super::objectives) follow.

use widemargin_core::Stop;
use widemargin_core::compensated::Compensated;
use widemargin_kernel::Family;
use widemargin_model::training::Fit;
use widemargin_qp::{Audit, Matrix, Solution};

use super::formulation::{DecisionParams, Formulation};
use super::objectives::Evaluation;
use super::smo::Instance;
use crate::problem::{Solved, Subproblem};
use crate::{Certificate, Solver};

/// A one-class `w` counts as zero if its length is at most this share of its terms' total length.
const VANISHING_LENGTH: f64 = 1e-6;
/// If the targets' centre is at most this many times a typical target's distance from it, adding
/// it rounds `b` no more than any decision value is rounded.
const NEAR_CENTRE: f64 = 16.0;

impl Instance<'_> {
    /// `is_retry` says that the solution may be that of an altered problem, so that its audit does
    /// not describe the machine's.
    pub(super) fn certify(&self, solution: &Solution, is_retry: bool) -> Solved {
        let problem = self.problem();
        // The optimiser's multipliers leave some rows with slack that only the cap made cheap.
        let params = if problem.has_two_capped_sums() {
            self.formulation.params(&problem.best_multipliers(|k| solution.product()[k]))
        } else {
            self.formulation.params(solution.multipliers())
        };
        let mut solved = self.stored_machine(solution, params);
        if self.has_vanished(solution) {
            solved.fit.stop = Stop::Vanished;
            return solved;
        }
        // Until ν-SVC has a margin, its figures have no units.
        if params.scale == 0.0 {
            return solved;
        }

        let was_shifted = solved.fit.bias != params.bias;
        let stop = self.tolerances.stop_for_imprecise_bias(&solved.fit).filter(|_| was_shifted);
        let stop = stop.unwrap_or(solution.stop());
        if !stop.is_finished() {
            return self.certify_unfinished(solution, params, solved, stop);
        }
        let Some(audit) = solution.audit() else { return solved };
        let may_round = matches!(self.conditioned.family, Family::Linear | Family::Polynomial);
        if may_round || problem.has_two_capped_sums() || is_retry || self.has_far_centre() {
            let forms = self.evaluate(solution, params, &solved);
            let dual = self.dual_objective(solution, &solved, &forms);
            self.set_figures(&mut solved.fit, solution, &forms, dual);
        } else {
            self.set_figures_from_audit(&mut solved.fit, audit, params);
        }
        solved
    }

    /// Also replaces a machine that is worse than the best constant: by a scaled-down one if that
    /// is better, and otherwise by the constant.
    fn certify_unfinished(
        &self,
        solution: &Solution,
        params: DecisionParams,
        mut solved: Solved,
        stop: Stop,
    ) -> Solved {
        let problem = self.problem();
        let mut forms = self.evaluate(solution, params, &solved);
        let mut dual = self.dual_objective(solution, &solved, &forms);
        let constant = problem.best_constant(params.implied);
        let ceiling = problem.primal(&constant);
        let is_worse = |forms: &[Evaluation]| forms.iter().any(|it| problem.primal(it) > ceiling);
        let scaled_down = is_worse(&forms).then(|| problem.scaled_down(&forms[0], ceiling));
        // Storing the scaled-down machine rounds it again, so it too must be checked.
        for candidate in scaled_down.flatten().into_iter().chain([constant.params]) {
            if is_worse(&forms) {
                solved = self.stored_machine(solution, candidate);
                forms = self.evaluate(solution, candidate, &solved);
            }
        }
        solved.fit.stop = stop;
        // A scaled-down `u` lacks the sums that ν requires, but the original's bound still holds.
        if problem.sum.is_none() {
            dual = self.dual_objective(solution, &solved, &forms);
        }
        // A linear machine is evaluated from `w`, so its figures need no audit.
        let is_linear = self.conditioned.family == Family::Linear;
        if solution.audit().is_some() || is_linear && stop != Stop::Cancelled {
            self.set_figures(&mut solved.fit, solution, &forms, dual);
        }
        solved
    }

    /// The machine for the rows and targets as they were given, without any figures yet.
    fn stored_machine(&self, solution: &Solution, params: DecisionParams) -> Solved {
        let DecisionParams { scale, bias, implied, .. } = params;
        let terms = match self.merged {
            Some(merged) => merged.terms(&Vec::from_iter(self.coefficients(solution)), scale),
            None => self.subproblem.terms(self.coefficients(solution).map(|u| scale * u)),
        };
        let (solver, iterations) = (Some(Solver::Smo), solution.work().iterations);
        let fit =
            Fit { bias, implied, solver, iterations, ..Fit::without_solution(solution.stop()) };
        self.conditioned.restore(Solved::new(fit, terms), self.subproblem.centre)
    }

    fn set_figures_from_audit(&self, fit: &mut Fit, audit: &Audit, params: DecisionParams) {
        let (scale, proof) = (params.scale, Some(audit).filter(|_| self.is_convex));
        fit.squared_norm = Some(audit.quadratic() * scale * scale);
        fit.certificate = Certificate::new(
            proof.map(|audit| 0.0 - audit.objective() * scale * scale),
            proof.and_then(Audit::gap).map(|gap| gap * scale * scale),
            Some(audit.kkt_violation() * scale + params.epsilon_correction),
        );
    }

    /// Each figure is the worst over the machine's forms, so that it holds whichever is stored.
    fn set_figures(&self, fit: &mut Fit, solution: &Solution, forms: &[Evaluation], dual: f64) {
        let problem = self.problem();
        let gap = forms.iter().map(|form| problem.primal(form) - dual).reduce(f64::max);
        let gap = gap.filter(|gap| self.is_convex && gap.is_finite()).map(|gap| gap.max(0.0));
        let violations = forms.iter().map(|form| problem.violation(solution.x(), form));
        let violation = violations.reduce(f64::max).filter(|violation| violation.is_finite());
        fit.squared_norm = Some(forms[0].squared_norm.0);
        fit.certificate = Certificate::new(gap.map(|_| dual + 0.0), gap, violation);
    }

    fn dual_objective(&self, solution: &Solution, solved: &Solved, forms: &[Evaluation]) -> f64 {
        let excess = self.conditioned.excess_squared_norm(&solved.weights);
        self.problem().dual(solution.x(), &forms[0]) - excess / 2.0
    }

    /// Evaluates the machine in each *form* in which the model may store it. A linear machine may
    /// be stored as `w` or as its support vectors. Any other has one form.
    fn evaluate(
        &self,
        solution: &Solution,
        params: DecisionParams,
        solved: &Solved,
    ) -> Vec<Evaluation> {
        let bias = Compensated::new(solved.fit.bias).plus(-self.subproblem.centre);
        if self.conditioned.family == Family::Linear {
            let forms = self.conditioned.evaluate(solved, bias, &self.subproblem.rows);
            let without_error = |(values, square): (Vec<f64>, f64)| {
                let values = values.into_iter().map(|value| (value, 0.0)).collect();
                Evaluation { params, values, squared_norm: (square, 0.0) }
            };
            return forms.map(without_error).collect();
        }

        let (scale, products) = (params.scale, self.products(solution));
        // A stall without an audit means that rounding has overwhelmed `Ku`.
        let is_inexact = solution.stop() == Stop::Stalled && solution.audit().is_none();
        let errors = if is_inexact || self.conditioned.family == Family::Polynomial {
            self.rounding_errors(solution)
        } else {
            vec![0.0; products.len()]
        };
        let truncation = self.matrix.truncation_of_product(solution.x());
        let errors = Vec::from_iter(errors.into_iter().map(|error| error + truncation));
        let (mut square, mut error) = (0.0, 0.0);
        for ((u, product), row_error) in self.coefficients(solution).zip(&products).zip(&errors) {
            (square, error) = (square + u * product, error + u.abs() * row_error);
        }
        let values = products.iter().zip(&errors);
        let values = values.map(|(product, error)| (scale * product + bias.value(), scale * error));
        let squared_norm = (scale * scale * square, scale * scale * error);
        vec![Evaluation { params, values: values.collect(), squared_norm }]
    }

    /// Each row's `Ku`. The audit made it exact only for the rows that mattered before `b` was
    /// rounded, so after a coarse rounding the rows with `u = 0` are computed again.
    fn products(&self, solution: &Solution) -> Vec<f64> {
        let per_row = self.formulation.variables_per_row();
        let mut products: Vec<f64> = solution.product().iter().copied().step_by(per_row).collect();
        if solution.stop().is_finished() && self.has_far_centre() {
            let zeros = self.coefficients(solution).enumerate().filter(|&(_, u)| u == 0.0);
            let zeros: Vec<usize> = zeros.map(|(i, _)| i).collect();
            let terms = self.subproblem.terms(self.coefficients(solution));
            let exact = self.matrix.gram.product(&self.subproblem.select(&zeros).rows, &terms);
            zeros.into_iter().zip(exact).for_each(|(i, product)| products[i] = product);
        }
        products
    }

    /// Whether the centre is large beside most targets' distances from it. See [`NEAR_CENTRE`].
    fn has_far_centre(&self) -> bool {
        let Subproblem { y, centre, .. } = self.subproblem;
        *centre != 0.0
            && 2 * y.iter().filter(|y| NEAR_CENTRE * y.abs() < centre.abs()).count() > y.len()
    }

    /// A one-class machine separates its rows from the origin of feature space. If they surround
    /// the origin, `w` is zero.
    fn has_vanished(&self, solution: &Solution) -> bool {
        let term_length = |(i, u): (usize, &f64)| u * self.matrix.entry(i, i).abs().sqrt();
        let total_length = || solution.x().iter().enumerate().map(term_length).sum::<f64>();
        let square = || solution.x().iter().zip(solution.product()).map(|(u, g)| u * g).sum();
        matches!(self.formulation, Formulation::OneClass { .. })
            && matches!(solution.stop(), Stop::Converged | Stop::Stalled)
            && f64::abs(square()).sqrt() <= VANISHING_LENGTH * total_length()
    }
}
