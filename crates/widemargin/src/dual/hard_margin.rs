//! Finds the hard margin from the nearest points of the two classes' convex hulls (Bennett and
//! Bredensteiner 2000).
//!
//! ```text
//! minimise ½‖z‖²     for z = Σ yᵢλᵢφ(xᵢ), with λ ≥ 0 and each class's λ summing to 1
//! ```
//!
//! Unlike the dual at an infinite C, this is always bounded. Let the *separation* be
//! `s = min₊ z·φ(x) − max₋ z·φ(x)`. For every `λ`, the widest margin lies between `s/‖z‖` and
//! `‖z‖`. So `s > 0` proves that `w = 2z/s` separates the classes, and a short `z` is a witness
//! that they are not separable, or only just.
//!
//! The precision that is needed depends on the unknown `‖z‖`. So the problem is solved in stages,
//! each scaled by the previous `2/‖z‖²`, which puts the tolerance in units of the decision
//! function.

use std::collections::HashMap;

use widemargin_core::compensated::Compensated;
use widemargin_core::{Control, Stop};
use widemargin_gram::Submatrix;
use widemargin_kernel::Family;
use widemargin_model::training::Fit;
use widemargin_qp::{Audit, Matrix, Problem, Solution};

use super::duplicate_rows::fingerprint;
use super::smo::{Smo, optimiser_error};
use crate::problem::{
    FOLD_RELAXATION, HeldOut, Request, SolveResult, Solved, Subproblem, Tolerances,
};
use crate::{Certificate, Error, Solver, Witness};

/// A stage at this tolerance either finds `s > ‖z‖²/2`, or makes `‖z‖²` eight times smaller.
const SEARCH_TOLERANCE: f64 = 0.03;
/// A generous bound on the error of `‖z‖²`, as a share of the largest kernel value.
const RELATIVE_ROUNDING: f64 = 1e-13;
/// Scaling a machine up rounds `w` and `b` again, so it may need repeating. Once is usually enough.
const MAX_RESCALINGS: usize = 8;

struct HardMargin<'a> {
    smo: &'a Smo<'a>,
    subproblem: &'a Subproblem,
    tolerances: Tolerances,
    /// The margin below which to give up, as a share of the data's radius.
    smallest_margin: f64,
    memory: usize,
    control: Control<'a>,
}

/// The two classes projected on one `z`. Each pair is `[negative class, positive class]`.
struct Projection {
    /// `‖z‖²`
    squared_length: f64,
    /// The `z·φ(x)` that is nearest to the other class.
    nearest: [f64; 2],
    /// The `z·φ(x)` that is furthest from it, among the rows with `λ > 0`.
    furthest: [f64; 2],
}

impl Projection {
    fn new(audit: &Audit, scale: f64) -> Self {
        let [(negative_least, negative_most), (positive_least, positive_most)] =
            [0, 1].map(|class| audit.extremes()[class]);
        Self {
            squared_length: (audit.quadratic() / scale / scale).max(0.0),
            nearest: [negative_most / scale, positive_least / scale],
            furthest: [negative_least / scale, positive_most / scale],
        }
    }

    fn separation(&self) -> f64 {
        self.nearest[1] - self.nearest[0]
    }

    /// The machine `w = factor·z`, and that factor. If `s > 0`, no row is inside its margin.
    fn machine(&self) -> (Fit, f64) {
        let (square, separation) = (self.squared_length, self.separation());
        let factor = 2.0 / if separation > 0.0 { separation } else { square };
        let bias = 0.0 - factor * self.nearest[0].midpoint(self.nearest[1]);
        let violation = |[negative, positive]: [f64; 2]| {
            (factor * negative + bias + 1.0).abs().max((factor * positive + bias - 1.0).abs())
        };
        let certificate = Certificate::new(
            Some(2.0 * factor - factor * factor * square / 2.0),
            (separation > 0.0).then(|| factor * factor * (square - separation).max(0.0)),
            Some(violation(self.nearest).max(violation(self.furthest))),
        );
        let squared_norm = Some(factor * factor * square);
        (Fit { bias, squared_norm, certificate, ..Fit::without_solution(Stop::Converged) }, factor)
    }

    /// The same, allowing for each `z·φ(x)` to be off by `error`. If that could undo the
    /// separation, no factor is sure to keep the rows out of the margin, so there is no gap.
    fn machine_with_error(&self, error: f64) -> (Fit, f64) {
        let nearest = [self.nearest[0] + error, self.nearest[1] - error];
        let worst = Self { squared_length: self.squared_length + 2.0 * error, nearest, ..*self };
        if worst.separation() > 0.0 || self.separation() <= 0.0 {
            return worst.machine();
        }
        let (fit, factor) = self.machine();
        let violation = fit.certificate.kkt_violation().map(|most| most + factor * error);
        (Fit { certificate: Certificate::new(None, None, violation), ..fit }, factor)
    }
}

impl Smo<'_> {
    pub(crate) fn hard_margin(&self, smallest_margin: f64, request: Request<'_>) -> SolveResult {
        let (smo, tolerances) = (self, self.tolerances);
        let Request { subproblem, folds, memory, control } = request;
        let whole = HardMargin { smo, subproblem, tolerances, smallest_margin, memory, control };
        let full = whole.solve(&[])?;

        let Tolerances { kkt, gap } = tolerances;
        let tolerances = Tolerances { kkt: FOLD_RELAXATION * kkt, gap: FOLD_RELAXATION * gap };
        let held_out = folds.iter().map(|fold| {
            let [training, test] = [&fold.training, &fold.test].map(|k| subproblem.select(k));
            let relaxed = HardMargin { subproblem: &training, tolerances, ..whole };
            let Solved { fit, terms, .. } = relaxed.solve(&full.terms)?;
            let products = self.gram.interruptible_product(&test.rows, &terms, control);
            Ok(HeldOut::new(products, fit.bias, fit.stop))
        });
        let held_out = held_out.collect::<Result<_, Error>>()?;
        Ok((whole.stored_machine(full), held_out))
    }
}

impl HardMargin<'_> {
    /// Runs stages until the tolerances are met, or the hulls are too close. `warm_start` may have
    /// the terms of a related machine.
    fn solve(&self, warm_start: &[(usize, f64)]) -> Result<Solved, Error> {
        if let Some(pair) = self.row_with_both_labels() {
            return Err(Error::NotSeparable(Witness::new(&pair, 0.0)));
        }
        let matrix = &self.smo.gram.submatrix(&self.subproblem.rows).without_f32();
        let smallest = self.smallest_margin * matrix.radius();
        let mut u = self.starting_point(warm_start);
        let mut squared_length = self.squared_length(&u);
        // The starting points may be close and still be the nearest, so the first stage runs unless
        // their distance is lost in rounding.
        if squared_length <= rounding_bound(matrix, &u).min(smallest * smallest) {
            return Err(self.not_separable(matrix, &u, squared_length));
        }

        let (mut tolerance, mut iterations, mut is_separated) = (SEARCH_TOLERANCE, 0, false);
        loop {
            let scale = 2.0 / squared_length;
            let solution = self.run_stage(matrix, &mut u, scale, tolerance, iterations)?;
            iterations += solution.work().iterations;
            let finish = |(fit, factor): (Fit, f64), stop: Stop| {
                let fit = Fit { stop, iterations, solver: Some(Solver::Smo), ..fit };
                Ok(Solved::new(fit, self.subproblem.terms(u.iter().map(|u| factor * u))))
            };
            let Some(audit) = solution.audit() else {
                let (stop, multipliers) = (solution.stop(), solution.multipliers());
                if stop == Stop::Stalled && !is_separated && squared_length <= smallest * smallest {
                    return Err(self.not_separable(matrix, &u, squared_length));
                }
                let bias = 0.0 - multipliers[0].midpoint(multipliers[1]);
                return finish((Fit { bias, ..Fit::without_solution(stop) }, scale), stop);
            };
            let projection = Projection::new(audit, scale);
            let previous = std::mem::replace(&mut squared_length, projection.squared_length);
            let clear_separation = (squared_length / 2.0).max(rounding_bound(matrix, &u));
            is_separated = projection.separation() > clear_separation;
            if !is_separated && squared_length <= smallest * smallest {
                return Err(self.not_separable(matrix, &u, squared_length));
            }

            let Tolerances { kkt, gap } = self.tolerances;
            let figures = projection.machine().0.certificate;
            let is_met = figures.gap().is_some() && !self.tolerances.are_exceeded_by(figures);
            let machine = self.machine(matrix, &u, &projection);
            match solution.stop() {
                _ if is_met => return finish(machine, Stop::Converged),
                Stop::Converged if is_separated => {
                    tolerance = (tolerance / 2.0).min(kkt.min(gap / 2.0) / 4.0)
                }
                Stop::Converged if squared_length < previous / 2.0 => {}
                Stop::Converged => return finish(machine, Stop::Stalled),
                stop => return finish(machine, stop),
            }
        }
    }

    /// Improves `u`, by solving the problem in which each class's `λ` sums to `scale`.
    fn run_stage(
        &self,
        matrix: &Submatrix<'_>,
        u: &mut [f64],
        scale: f64,
        tolerance: f64,
        iterations_spent: u64,
    ) -> Result<Solution, Error> {
        let y = &self.subproblem.y;
        let bounds = |side: fn(f64, f64) -> f64| {
            y.iter().map(|y| side(y * f64::INFINITY, 0.0)).collect::<Vec<_>>()
        };
        let problem = Problem::new(matrix).bounds(bounds(f64::min), bounds(f64::max));
        let problem = problem.groups([-scale, scale], |i| Some(usize::from(y[i] > 0.0)));
        u.iter_mut().for_each(|u| *u *= scale);
        let control = self.control.max_iterations(self.control.iterations_left(iterations_spent));
        let solver =
            self.smo.solver.memory(self.memory).tolerance(tolerance).gap(None).control(control);
        let solution = solver.warm_start(u).solve(&problem).map_err(optimiser_error)?;
        u.iter_mut().zip(solution.x()).for_each(|(u, scaled)| *u = scaled / scale);
        Ok(solution)
    }

    /// The projection's machine, allowing for the rounding of a polynomial kernel's values, or for values cut to zero.
    fn machine(&self, matrix: &Submatrix<'_>, u: &[f64], projection: &Projection) -> (Fit, f64) {
        if self.smo.conditioned.family != Family::Polynomial {
            return projection.machine_with_error(matrix.truncation_of_product(u));
        }
        let error = matrix.product_error(u, self.smo.conditioned.degree);
        let errors = (0..u.len()).filter(|&i| u[i] != 0.0).map(error);
        projection.machine_with_error(errors.fold(0.0, f64::max))
    }

    /// The machine for the rows as they were given. No row may be inside its margin, however
    /// slightly, so a linear machine is scaled up to make good what rounding has taken.
    fn stored_machine(&self, mut machine: Solved) -> Solved {
        for _ in 0..MAX_RESCALINGS {
            let mut stored = self.smo.conditioned.restore(machine.clone(), 0.0);
            let old = machine.fit.certificate;
            if self.smo.conditioned.family != Family::Linear || old.gap().is_none() {
                return stored;
            }
            let (slack, square) = self.largest_slack_and_squared_norm(&stored);
            if slack <= 0.0 {
                let sum = |of: fn(f64) -> f64| {
                    let terms = machine.terms.iter().map(|&(_, u)| of(u));
                    terms.fold(Compensated::default(), Compensated::plus).value()
                };
                let dual = sum(f64::abs) - square / 2.0 - (machine.fit.bias * sum(|u| u)).max(0.0);
                let gap = Some((square / 2.0 - dual).max(0.0));
                stored.fit.certificate = Certificate::new(Some(dual), gap, old.kkt_violation());
                stored.fit.squared_norm = Some(square);
                return stored;
            }
            let growth = 2.0 * slack + 2.0 * f64::EPSILON * (1.0 + stored.fit.bias.abs());
            machine.terms.iter_mut().for_each(|(_, u)| *u *= 1.0 + growth);
            machine.fit.bias *= 1.0 + growth;
            let violation = old.kkt_violation().map(|most| most + 2.0 * growth);
            machine.fit.certificate = Certificate::new(old.dual_objective(), old.gap(), violation);
        }
        let old = machine.fit.certificate;
        machine.fit.certificate = Certificate::new(old.dual_objective(), None, old.kkt_violation());
        self.smo.conditioned.restore(machine, 0.0)
    }

    /// The largest `1 − y·f(x)` of a stored linear machine, and its `‖w‖²`, in its worst form.
    fn largest_slack_and_squared_norm(&self, stored: &Solved) -> (f64, f64) {
        let Subproblem { rows, y, .. } = self.subproblem;
        let forms = self.smo.conditioned.evaluate(stored, Compensated::new(stored.fit.bias), rows);
        forms.fold((0.0, 0.0), |most, (values, square)| {
            let slack = values.iter().zip(y).map(|(f, y)| 1.0 - y * f).fold(0.0, f64::max);
            (slack.max(most.0), square.max(most.1))
        })
    }

    /// A feasible `uᵢ = yᵢλᵢ` in proportion to these terms. A class without any starts at one row.
    fn starting_point(&self, terms: &[(usize, f64)]) -> Vec<f64> {
        let Subproblem { rows, y, .. } = self.subproblem;
        let term = |row| terms.binary_search_by_key(row, |term| term.0).map_or(0.0, |k| terms[k].1);
        let mut u: Vec<f64> = rows.iter().map(term).collect();
        for sign in [-1.0, 1.0] {
            let class = || (0..y.len()).filter(|&i| y[i] == sign);
            match class().map(|i| u[i].abs()).sum::<f64>() {
                0.0 => class().rev().take(1).for_each(|i| u[i] = sign),
                total => class().for_each(|i| u[i] /= total),
            }
        }
        u
    }

    fn squared_length(&self, u: &[f64]) -> f64 {
        let terms = self.subproblem.terms(u.iter().copied());
        let rows: Vec<usize> = terms.iter().map(|&(row, _)| row).collect();
        let products = self.smo.gram.product(&rows, &terms).into_iter().zip(&terms);
        products.map(|(product, (_, u))| product * u).sum::<f64>().max(0.0)
    }

    /// Two equal rows with opposite labels. This is the commonest witness, and needs no solver.
    fn row_with_both_labels(&self) -> Option<[(usize, f64); 2]> {
        let (x, mut seen) = (self.smo.conditioned.view(), HashMap::new());
        let mut labelled = self.subproblem.rows.iter().zip(&self.subproblem.y);
        let conflict = |(&row, &y): (&usize, &f64)| {
            let &mut (first, label) = seen.entry(fingerprint(x.row(row))).or_insert((row, y));
            (label != y && x.row(first).squared_distance(x.row(row)) == 0.0)
                .then_some([(first, label), (row, y)])
        };
        (self.smo.conditioned.family != Family::Precomputed).then(|| labelled.find_map(conflict))?
    }

    /// The error whose witness is `u`. Kernel values give `‖z‖` to only half the digits of `f64`,
    /// so under the linear kernel `z` itself is computed.
    fn not_separable(&self, matrix: &Submatrix<'_>, u: &[f64], squared_length: f64) -> Error {
        let (terms, error) = (self.subproblem.terms(u.iter().copied()), rounding_bound(matrix, u));
        let width = if self.smo.conditioned.family == Family::Linear {
            let z = self.smo.conditioned.weighted_sum(&terms);
            z.iter().map(|(_, z)| z * z).sum::<f64>().sqrt() + (RELATIVE_ROUNDING * error).sqrt()
        } else {
            (squared_length + error).sqrt()
        };
        // The square of a smaller width may have underflowed to zero.
        Error::NotSeparable(Witness::new(&terms, width.max(1e-150)))
    }
}

/// A bound on the rounding error of `‖z‖²`.
fn rounding_bound(matrix: &Submatrix<'_>, u: &[f64]) -> f64 {
    let diagonal = (0..u.len()).filter(|&i| u[i] != 0.0).map(|i| matrix.entry(i, i));
    RELATIVE_ROUNDING * diagonal.fold(0.0, f64::max)
}
