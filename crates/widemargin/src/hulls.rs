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

use widemargin_core::{Control, Stop};
use widemargin_kernel::Family;
use widemargin_qp::{Audit, Matrix, Problem};

use crate::copies::fingerprint;
use crate::folds::{FOLD_SLACK, HeldOut, Split};
use crate::gram::{Gram, radius};
use crate::machine::{Fit, Solved};
use crate::members::Members;
use crate::shift::Shifted;
use crate::{Certificate, Error, Solver, Witness};

/// A stage at this tolerance either finds `s > ‖z‖²/2`, or makes `‖z‖²` eight times smaller.
const SEARCH_TOLERANCE: f64 = 0.03;
/// A generous bound on the error of `‖z‖²`, as a share of the largest kernel value.
const ROUNDING: f64 = 1e-13;

#[derive(Clone, Copy)]
pub(crate) struct Hulls<'a> {
    pub(crate) gram: &'a Gram<'a>,
    pub(crate) shifted: &'a Shifted<'a>,
    pub(crate) members: &'a Members,
    pub(crate) tolerance: f64,
    pub(crate) gap: f64,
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
        let certificate = Certificate {
            dual: Some(2.0 * factor - factor * factor * length / 2.0),
            gap: (separation > 0.0).then(|| factor * factor * (length - separation).max(0.0)),
            violation: Some(offset(self.nearest).max(offset(self.furthest))),
        };
        let squared_norm = Some(factor * factor * length);
        (Fit { bias, squared_norm, certificate, ..Fit::unstarted(Stop::Converged) }, factor)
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
            let (tolerance, gap) = (FOLD_SLACK * self.tolerance, FOLD_SLACK * self.gap);
            let relaxed = Hulls { members: &training, tolerance, gap, ..*self };
            let Solved { fit, terms, .. } = relaxed.separate(solver, control, &whole.terms)?;
            Ok(HeldOut::new(
                self.gram.product_within(&test.rows, &terms, control),
                fit.bias,
                fit.stop,
            ))
        };
        let held_out = splits.iter().map(fold).collect::<Result<_, Error>>()?;
        Ok((whole, held_out))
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
            let solution = stage.solve(&problem).map_err(|_| Error::NotFinite)?;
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
            let excess = self.excess(fit.certificate);
            match solution.stop() {
                _ if excess <= 1.0 => return Ok(ended(fit, factor, Stop::Converged)),
                Stop::Converged if is_apart => {
                    tolerance = (tolerance / 2.0).min(self.tolerance.min(self.gap / 2.0) / 4.0)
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

    /// The factor by which a certificate misses the stopping rule.
    fn excess(&self, certificate: Certificate) -> f64 {
        let figures = certificate.relative_gap().zip(certificate.kkt_violation());
        figures.map_or(f64::INFINITY, |(gap, violation)| {
            (gap / self.gap).max(violation / self.tolerance)
        })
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
