//! From the optimiser's solution to the machine that is stored, with a certificate that describes that machine.
//!
//! The optimiser's audit is of `Ku` and `λ`, on the rows that it was given. That is the whole certificate unless
//!
//! - the kernel is linear: `w` and `b` are rounded, for rows that may lie far from the origin;
//! - it is a polynomial, whose values grow with the rows' offset, and their rounding too;
//! - a regression's `b` is rounded when the targets' centre is added;
//! - the optimiser's problem differed from the machine's, by a cap or a clearance;
//! - or the fit is unfinished, and may cost more than a constant.
//!
//! The machine is then evaluated as it is stored, and its [objectives](crate::dual::objectives) follow from that.

use widemargin_core::Stop;
use widemargin_core::compensated::Compensated;
use widemargin_kernel::Family;
use widemargin_model::training::Fit;
use widemargin_qp::{Audit, Matrix, Solution};

use crate::dual::formulation::{Formulation, Program, Reading};
use crate::dual::gram::matrix::rounding;
use crate::dual::instance::Dual;
use crate::dual::objectives::Evaluation;
use crate::problem::solved::Solved;
use crate::problem::subproblem::Members;
use crate::{Certificate, Solver};

/// A one-class `w` has vanished if it is this short beside its terms.
const VANISHED: f64 = 1e-6;
/// A centre of up to this many times a typical target's distance from it rounds `b` no more than a decision value is rounded anyway.
const NEAR_CENTRE: f64 = 16.0;

impl Dual<'_> {
    /// `was_altered` says that the solution is that of a problem with a clearance.
    pub(crate) fn machine(
        &self,
        matrix: &impl Matrix,
        solution: &Solution,
        was_altered: bool,
    ) -> Solved {
        let (program, x) = (self.program(), solution.x());
        let is_capped = program.has_two_sums() && program.is_capped();
        // The mean of the free rows leaves some of them slack, which only the cap made cheap.
        let reading = if is_capped {
            self.formulation.read(&program.best_multipliers(|k| solution.product()[k]))
        } else {
            self.formulation.read(solution.multipliers())
        };
        let mut solved = self.store(solution, reading);
        if self.has_vanished(matrix, solution) {
            return Solved { fit: Fit { stop: Stop::Vanished, ..solved.fit }, ..solved };
        }
        // Until ν-SVC has a margin, its figures have no units.
        if reading.scale == 0.0 {
            return solved;
        }

        let is_blurred = solved.fit.bias != reading.bias && !self.goal.can_store(solved.fit.bias);
        let stop = if is_blurred && solution.stop().is_finished() {
            Stop::Stalled
        } else {
            solution.stop()
        };
        let family = self.shifted.family;
        let needs_evaluation = matches!(family, Family::Linear | Family::Polynomial)
            || is_capped
            || was_altered
            || self.has_far_centre();
        match solution.audit() {
            None if stop.is_finished() => return solved,
            Some(audit) if stop.is_finished() && !needs_evaluation => {
                return Solved { fit: self.audited(solved.fit, audit, reading), ..solved };
            }
            _ => {}
        }

        let mut forms = self.evaluate(matrix, solution, reading, &solved);
        let dual_of = |solved: &Solved, forms: &[Evaluation]| {
            program.dual(x, &forms[0]) - self.shifted.excess_square(&solved.weights) / 2.0
        };
        let mut dual = dual_of(&solved, &forms);
        if !stop.is_finished() {
            let constant = program.best_constant(reading.implied);
            let ceiling = program.primal(&constant);
            let is_worse =
                |forms: &[Evaluation]| forms.iter().any(|form| program.primal(form) > ceiling);
            let shorter = is_worse(&forms).then(|| program.shortened(&forms[0], ceiling));
            // Storing the shorter machine rounds it afresh, so it too must pass.
            for better in shorter.flatten().into_iter().chain([constant.reading]) {
                if is_worse(&forms) {
                    solved = self.store(solution, better);
                    forms = self.evaluate(matrix, solution, better, &solved);
                }
            }
            solved.fit.stop = stop;
            // A shorter `u` no longer has the sums that ν asks for. The bound from the longer one still holds.
            dual = if program.sum.is_none() { dual_of(&solved, &forms) } else { dual };
        }
        if solution.audit().is_some() || family == Family::Linear && stop != Stop::Cancelled {
            solved.fit.squared_norm = Some(forms[0].squared_norm.0);
            solved.fit.certificate = self.certificate(program, x, &forms, dual);
        }
        solved
    }

    /// The machine without any figures.
    fn store(&self, solution: &Solution, reading: Reading) -> Solved {
        let Reading { scale, bias, implied, .. } = reading;
        let terms = match self.merged {
            Some(merged) => merged.terms(&Vec::from_iter(self.pulls(solution)), scale),
            None => self.members.terms(self.pulls(solution).map(|u| scale * u)),
        };
        let (solver, iterations) = (Some(Solver::Smo), solution.work().iterations);
        let fit = Fit { bias, implied, solver, iterations, ..Fit::unstarted(solution.stop()) };
        self.shifted.restore(Solved { fit, terms, weights: Vec::new() }, self.members.centre)
    }

    fn audited(&self, fit: Fit, audit: &Audit, Reading { scale, correction, .. }: Reading) -> Fit {
        let proof = Some(audit).filter(|_| self.is_convex);
        let certificate = Certificate::new(
            proof.map(|audit| 0.0 - audit.objective() * scale * scale),
            proof.and_then(Audit::gap).map(|gap| gap * scale * scale),
            Some(audit.kkt_violation() * scale + correction),
        );
        Fit { squared_norm: Some(audit.quadratic() * scale * scale), certificate, ..fit }
    }

    fn certificate(
        &self,
        program: Program<'_>,
        x: &[f64],
        forms: &[Evaluation],
        dual: f64,
    ) -> Certificate {
        let worst = |figure: &dyn Fn(&Evaluation) -> f64| forms.iter().map(figure).reduce(f64::max);
        let gap = worst(&|form| program.primal(form) - dual);
        let gap = gap.filter(|gap| self.is_convex && gap.is_finite()).map(|gap| gap.max(0.0));
        let violation = worst(&|form| program.violation(x, form)).filter(|v| v.is_finite());
        Certificate::new(gap.map(|_| dual + 0.0), gap, violation)
    }

    /// The machine in each form that it may be stored in.
    fn evaluate(
        &self,
        matrix: &impl Matrix,
        solution: &Solution,
        reading: Reading,
        solved: &Solved,
    ) -> Vec<Evaluation> {
        let bias = Compensated::new(solved.fit.bias).plus(-self.members.centre);
        if self.shifted.family == Family::Linear {
            let exactly = |(values, square): (Vec<f64>, f64)| Evaluation {
                reading,
                values: values.into_iter().map(|value| (value, 0.0)).collect(),
                squared_norm: (square, 0.0),
            };
            return self.shifted.evaluate(solved, bias, &self.members.rows).map(exactly).collect();
        }

        let (x, scale, products) = (solution.x(), reading.scale, self.products(solution));
        let is_swamped = solution.stop() == Stop::Stalled && solution.audit().is_none();
        let errors = if is_swamped || self.shifted.family == Family::Polynomial {
            self.errors(matrix, x)
        } else {
            vec![0.0; products.len()]
        };
        let (mut square, mut error) = (0.0, 0.0);
        for ((u, product), row_error) in self.pulls(solution).zip(&products).zip(&errors) {
            (square, error) = (square + u * product, error + u.abs() * row_error);
        }
        let value =
            |(product, error): (&f64, &f64)| (scale * product + bias.value(), scale * error);
        let values = products.iter().zip(&errors).map(value).collect();
        vec![Evaluation {
            reading,
            values,
            squared_norm: (scale * scale * square, scale * scale * error),
        }]
    }

    /// Each member's `Ku`. The audit made it exact only where it mattered before `b` was rounded.
    fn products(&self, solution: &Solution) -> Vec<f64> {
        let per_row = self.formulation.variables_per_row();
        let mut products: Vec<f64> = solution.product().iter().copied().step_by(per_row).collect();
        if solution.stop().is_finished() && self.has_far_centre() {
            let idle = self.pulls(solution).enumerate().filter(|&(_, u)| u == 0.0);
            let idle: Vec<usize> = idle.map(|(i, _)| i).collect();
            let terms = self.members.terms(self.pulls(solution));
            let exact = self.gram.product(&self.members.select(&idle).rows, &terms);
            idle.into_iter().zip(exact).for_each(|(i, product)| products[i] = product);
        }
        products
    }

    /// How far each member's `Ku` may be off in `f64`.
    pub(crate) fn errors(&self, matrix: &impl Matrix, x: &[f64]) -> Vec<f64> {
        let variables = (0..x.len()).step_by(self.formulation.variables_per_row());
        variables.map(rounding(matrix, x, self.shifted.degree)).collect()
    }

    fn has_far_centre(&self) -> bool {
        let Members { y, centre, .. } = self.members;
        *centre != 0.0
            && 2 * y.iter().filter(|y| NEAR_CENTRE * y.abs() < centre.abs()).count() > y.len()
    }

    /// One class is set apart from the origin of feature space. If it surrounds that, `w` is zero.
    fn has_vanished(&self, matrix: &impl Matrix, solution: &Solution) -> bool {
        let term = |(i, u): (usize, &f64)| u * matrix.entry(i, i).abs().sqrt();
        let terms = || solution.x().iter().enumerate().map(term).sum::<f64>();
        let square =
            || solution.x().iter().zip(solution.product()).map(|(u, g)| u * g).sum::<f64>();
        matches!(self.formulation, Formulation::OneClass { .. })
            && matches!(solution.stop(), Stop::Converged | Stop::Stalled)
            && square().abs().sqrt() <= VANISHED * terms()
    }
}
