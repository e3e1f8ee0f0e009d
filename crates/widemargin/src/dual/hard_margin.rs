//! The hard margin, as the nearest points of the two classes' convex hulls (Bennett and Bredensteiner 2000).
//!
//! ```text
//! minimise ½‖z‖²     for z = Σ yᵢλᵢφ(xᵢ), with λ ≥ 0 and each class's λ summing to 1
//! ```
//!
//! Unlike the dual at an infinite C, this is always bounded. With `s = min₊ z·φ(x) − max₋ z·φ(x)`, every
//! `λ` brackets the widest margin between `s/‖z‖` and `‖z‖`. So `s > 0` proves that the classes are
//! separable, by `w = 2z/s`, and a short `z` is a witness that they are not, or only just.
//!
//! How precisely to solve depends on `‖z‖`, which is the unknown. So the work goes in stages, each
//! scaled by the last one's `2/‖z‖²`: then the optimiser's tolerance is in units of the decision function.

use std::collections::HashMap;

use widemargin_core::compensated::Compensated;
use widemargin_core::{Control, Stop};
use widemargin_kernel::Family;
use widemargin_model::training::Fit;
use widemargin_qp::{Audit, Matrix, Problem};

use crate::dual::conditioning::Shifted;
use crate::dual::duplicate_rows::fingerprint;
use crate::dual::gram::matrix::{Gram, radius, rounding};
use crate::dual::instance::optimiser_error;
use crate::problem::calibration_folds::{FOLD_SLACK, HeldOut, Split};
use crate::problem::solved::{Goal, Solved};
use crate::problem::subproblem::Members;
use crate::{Certificate, Error, Solver, Witness};

/// A stage at this tolerance either finds `s > ‖z‖²/2`, or makes `‖z‖²` eight times smaller.
const SEARCH_TOLERANCE: f64 = 0.03;
/// A generous bound on the error of `‖z‖²`, as a share of the largest kernel value.
const ROUNDING: f64 = 1e-13;
/// One is nearly always enough. Each rounds `w` and `b` afresh.
const LENGTHENINGS: usize = 8;

#[derive(Clone, Copy)]
pub(crate) struct Hulls<'a> {
    pub(crate) gram: &'a Gram<'a>,
    pub(crate) shifted: &'a Shifted<'a>,
    pub(crate) members: &'a Members,
    pub(crate) goal: Goal,
    /// The margin to give up below, as a share of the radius.
    pub(crate) smallest: f64,
}

/// What one `z` shows. Of each class, `[negative, positive]`, it has the `z·φ(x)` that is nearest to the
/// other class, and that of the furthest row with `λ > 0`.
struct Bracket {
    squared_length: f64,
    nearest: [f64; 2],
    furthest: [f64; 2],
}

impl Bracket {
    fn new(audit: &Audit, scale: f64) -> Self {
        let [(negative_least, negative_most), (positive_least, positive_most)] =
            [0, 1].map(|class| audit.extremes()[class]);
        Self {
            squared_length: (audit.quadratic() / scale / scale).max(0.0),
            nearest: [negative_most / scale, positive_least / scale],
            furthest: [negative_least / scale, positive_most / scale],
        }
    }

    /// What still holds if each `z·φ(x)` may be off by `error`.
    fn blurred(&self, error: f64) -> Self {
        Self {
            squared_length: self.squared_length + 2.0 * error,
            nearest: [self.nearest[0] + error, self.nearest[1] - error],
            ..*self
        }
    }

    fn separation(&self) -> f64 {
        self.nearest[1] - self.nearest[0]
    }

    /// The machine `w = factor·z`, and that factor. If the classes are apart, no row is inside its margin.
    fn machine(&self) -> (Fit, f64) {
        let (length, separation) = (self.squared_length, self.separation());
        let factor = 2.0 / if separation > 0.0 { separation } else { length };
        let bias = 0.0 - factor * self.nearest[0].midpoint(self.nearest[1]);
        let offset = |[negative, positive]: [f64; 2]| {
            (factor * negative + bias + 1.0).abs().max((factor * positive + bias - 1.0).abs())
        };
        let certificate = Certificate::new(
            Some(2.0 * factor - factor * factor * length / 2.0),
            (separation > 0.0).then(|| factor * factor * (length - separation).max(0.0)),
            Some(offset(self.nearest).max(offset(self.furthest))),
        );
        let squared_norm = Some(factor * factor * length);
        (Fit { bias, squared_norm, certificate, ..Fit::unstarted(Stop::Converged) }, factor)
    }

    /// The same if each product may be off by `error`. Should that hide the separation, no length is sure to clear the
    /// margin, so there is no gap.
    fn machine_despite(&self, error: f64) -> (Fit, f64) {
        let blurred = self.blurred(error);
        if blurred.separation() > 0.0 || self.separation() <= 0.0 {
            return blurred.machine();
        }
        let (fit, factor) = self.machine();
        let violation = fit.certificate.kkt_violation().map(|most| most + factor * error);
        (Fit { certificate: Certificate::new(None, None, violation), ..fit }, factor)
    }
}

impl Hulls<'_> {
    pub(crate) fn solve(
        &self,
        solver: widemargin_qp::Solver<'_>,
        control: Control<'_>,
        splits: &[Split],
    ) -> Result<(Solved, Vec<HeldOut>), Error> {
        let whole = self.separate(solver, control, &[])?;
        let fold = |split: &Split| {
            let [training, test] =
                [&split.training, &split.test].map(|part| self.members.select(part));
            let Goal { tolerance, gap } = self.goal;
            let goal = Goal { tolerance: FOLD_SLACK * tolerance, gap: FOLD_SLACK * gap };
            let relaxed = Hulls { members: &training, goal, ..*self };
            let Solved { fit, terms, .. } = relaxed.separate(solver, control, &whole.terms)?;
            Ok(HeldOut::new(
                self.gram.product_within(&test.rows, &terms, control),
                fit.bias,
                fit.stop,
            ))
        };
        let held_out = splits.iter().map(fold).collect::<Result<_, Error>>()?;
        Ok((self.store(whole), held_out))
    }

    /// The machine for the rows as they were given. No row may be inside its margin, however little, so it is
    /// lengthened by what rounding has taken.
    fn store(&self, mut machine: Solved) -> Solved {
        for _ in 0..LENGTHENINGS {
            let stored = self.shifted.restore(machine.clone(), 0.0);
            if self.shifted.family != Family::Linear || stored.fit.certificate.gap().is_none() {
                return stored;
            }
            let (deepest, square) = self.deepest_shortfall(&stored);
            if deepest <= 0.0 {
                let sum = |of: fn(f64) -> f64| {
                    machine
                        .terms
                        .iter()
                        .fold(Compensated::default(), |sum, &(_, u)| sum.plus(of(u)))
                        .value()
                };
                let dual = sum(f64::abs) - square / 2.0 - (machine.fit.bias * sum(|u| u)).max(0.0);
                let (dual, gap) = (Some(dual), Some((square / 2.0 - dual).max(0.0)));
                let certificate =
                    Certificate::new(dual, gap, stored.fit.certificate.kkt_violation());
                return Solved {
                    fit: Fit { certificate, squared_norm: Some(square), ..stored.fit },
                    ..stored
                };
            }
            let stretch = 2.0 * deepest + 2.0 * f64::EPSILON * (1.0 + stored.fit.bias.abs());
            machine.terms.iter_mut().for_each(|(_, u)| *u *= 1.0 + stretch);
            machine.fit.bias *= 1.0 + stretch;
            let old = machine.fit.certificate;
            let violation = old.kkt_violation().map(|most| most + 2.0 * stretch);
            machine.fit.certificate = Certificate::new(old.dual_objective(), old.gap(), violation);
        }
        let old = machine.fit.certificate;
        machine.fit.certificate = Certificate::new(old.dual_objective(), None, old.kkt_violation());
        self.shifted.restore(machine, 0.0)
    }

    /// The most that a stored linear machine's `y·f(x)` falls short of 1, and its `‖w‖²`.
    fn deepest_shortfall(&self, stored: &Solved) -> (f64, f64) {
        let Members { rows, y, .. } = self.members;
        let forms = self.shifted.evaluate(stored, Compensated::new(stored.fit.bias), rows);
        let deepest =
            |values: Vec<f64>| values.iter().zip(y).map(|(f, y)| 1.0 - y * f).fold(0.0, f64::max);
        forms.fold((0.0, 0.0), |most, (values, square)| {
            (deepest(values).max(most.0), square.max(most.1))
        })
    }

    /// `y∘λ`: from the `(training row, u)` of a related machine as far as they go, and else one row of
    /// each class.
    fn start(&self, related: &[(usize, f64)]) -> Vec<f64> {
        let Members { rows, y, .. } = self.members;
        let term =
            |row| related.binary_search_by_key(row, |&(row, _)| row).map_or(0.0, |k| related[k].1);
        let mut u: Vec<f64> = rows.iter().map(term).collect();
        for sign in [-1.0, 1.0] {
            let side = || (0..y.len()).filter(|&i| y[i] == sign);
            match side().map(|i| u[i].abs()).sum::<f64>() {
                0.0 => side().rev().take(1).for_each(|i| u[i] = sign),
                total => side().for_each(|i| u[i] /= total),
            }
        }
        u
    }

    fn separate(
        &self,
        solver: widemargin_qp::Solver<'_>,
        control: Control<'_>,
        related: &[(usize, f64)],
    ) -> Result<Solved, Error> {
        let Members { rows, y, .. } = self.members;
        if let Some(pair) = self.contradiction() {
            return Err(Error::NotSeparable(Witness::new(&pair, 0.0)));
        }
        let matrix = self.gram.restricted(rows).without_rough();
        let smallest = self.smallest * radius(&matrix);
        let unlimited = || y.iter().map(|y| y * f64::INFINITY);
        let hulls = Problem::new(&matrix).bounds(
            unlimited().map(|u| u.min(0.0)).collect::<Vec<_>>(),
            unlimited().map(|u| u.max(0.0)).collect::<Vec<_>>(),
        );

        let mut u = self.start(related);
        let (mut squared_length, mut is_apart) = (self.squared_length(&u), false);
        let (mut tolerance, mut iterations) = (SEARCH_TOLERANCE, 0);
        // Rows that happen to be close may still be the nearest, so the first stage runs if it can.
        let mut floor = self.rounding(&matrix, &u).min(smallest * smallest);
        loop {
            if !is_apart && squared_length <= std::mem::replace(&mut floor, smallest * smallest) {
                return Err(Error::NotSeparable(self.witness(&matrix, &u, squared_length)));
            }
            let scale = 2.0 / squared_length;
            u.iter_mut().for_each(|u| *u *= scale);
            let problem = hulls.clone().groups([-scale, scale], |i| Some(usize::from(y[i] > 0.0)));
            let control = control.max_iterations(control.iterations_left(iterations));
            let stage = solver.tolerance(tolerance).gap(None).warm_start(&u).control(control);
            let solution = stage.solve(&problem).map_err(optimiser_error)?;
            iterations += solution.work().iterations;
            u = solution.x().iter().map(|u| u / scale).collect();

            let ended = |fit: Fit, factor: f64, stop: Stop| {
                let terms = self.members.terms(u.iter().map(|u| factor * u));
                Solved {
                    fit: Fit { stop, iterations, solver: Some(Solver::Smo), ..fit },
                    terms,
                    weights: Vec::new(),
                }
            };
            let Some(audit) = solution.audit() else {
                if solution.stop() == Stop::Stalled && !is_apart && squared_length <= floor {
                    continue;
                }
                let bias = 0.0 - solution.multipliers()[0].midpoint(solution.multipliers()[1]);
                return Ok(ended(
                    Fit { bias, ..Fit::unstarted(solution.stop()) },
                    scale,
                    solution.stop(),
                ));
            };
            let bracket = Bracket::new(audit, scale);
            let before = std::mem::replace(&mut squared_length, bracket.squared_length);
            is_apart =
                bracket.separation() > (squared_length / 2.0).max(self.rounding(&matrix, &u));
            if !is_apart && squared_length <= smallest * smallest {
                continue;
            }

            let (fit, factor) = bracket.machine();
            let is_met =
                fit.certificate.gap().is_some() && !self.goal.is_missed_by(fit.certificate);
            let (fit, factor) = if self.shifted.family == Family::Polynomial {
                let errors = (0..u.len()).filter(|&i| u[i] != 0.0).map(rounding(
                    &matrix,
                    &u,
                    self.shifted.degree,
                ));
                bracket.machine_despite(errors.fold(0.0, f64::max))
            } else {
                (fit, factor)
            };
            match solution.stop() {
                _ if is_met => return Ok(ended(fit, factor, Stop::Converged)),
                Stop::Converged if is_apart => {
                    tolerance =
                        (tolerance / 2.0).min(self.goal.tolerance.min(self.goal.gap / 2.0) / 4.0)
                }
                Stop::Converged if squared_length < before / 2.0 => {}
                Stop::Converged => return Ok(ended(fit, factor, Stop::Stalled)),
                stop => return Ok(ended(fit, factor, stop)),
            }
        }
    }

    fn squared_length(&self, u: &[f64]) -> f64 {
        let terms = self.members.terms(u.iter().copied());
        let rows: Vec<usize> = terms.iter().map(|&(row, _)| row).collect();
        let products = self.gram.product(&rows, &terms).into_iter().zip(&terms);
        products.map(|(product, (_, u))| product * u).sum::<f64>().max(0.0)
    }

    /// A row that occurs under both labels: the commonest witness, and one that takes no search.
    fn contradiction(&self) -> Option<[(usize, f64); 2]> {
        let (x, mut seen) = (self.shifted.view(), HashMap::new());
        let mut labelled = self.members.rows.iter().copied().zip(self.members.y.iter().copied());
        let conflict = |(row, y): (usize, f64)| {
            let &mut (first, label) = seen.entry(fingerprint(x.row(row))).or_insert((row, y));
            (label != y && x.row(first).squared_distance(x.row(row)) == 0.0)
                .then_some([(first, label), (row, y)])
        };
        (self.shifted.family != Family::Precomputed).then(|| labelled.find_map(conflict))?
    }

    fn rounding(&self, matrix: &impl Matrix, u: &[f64]) -> f64 {
        ROUNDING
            * (0..u.len()).filter(|&i| u[i] != 0.0).map(|i| matrix.entry(i, i)).fold(0.0, f64::max)
    }

    /// Kernel values resolve `‖z‖` to half of the digits of `f64`, and `z` itself to all of them.
    fn witness(&self, matrix: &impl Matrix, u: &[f64], squared_length: f64) -> Witness {
        let (terms, rounding) = (self.members.terms(u.iter().copied()), self.rounding(matrix, u));
        let width = if self.shifted.family == Family::Linear {
            let explicit: f64 = self.shifted.sum(&terms).iter().map(|(_, z)| z * z).sum();
            explicit.sqrt() + (ROUNDING * rounding).sqrt()
        } else {
            (squared_length + rounding).sqrt()
        };
        // A square below the range of `f64` reads as zero.
        Witness::new(&terms, width.max(1e-150))
    }
}
