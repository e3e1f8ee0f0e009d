//! Solves a [formulation](crate::formulation) by SMO, and then its folds.
//!
//! A fold is the same problem on the same matrix, with the held-out rows boxed at zero. So it goes on
//! from the whole solution, with its gradient and its cached columns, and the gradient that it ends with
//! holds the held-out rows' decision values.

use widemargin_core::{Control, Stop};
use widemargin_qp::{Audit, Matrix, Solution, Workspace};

use crate::copies::Merged;
use crate::folds::{FOLD_SLACK, HeldOut, Split, side_by_side};
use crate::formulation::{Formulation, Reading};
use crate::gram::{Gram, radius};
use crate::machine::{Fit, Solved};
use crate::members::Members;
use crate::{Certificate, Error, Solver};

/// A one-class `w` has vanished if it is this short beside its terms.
const VANISHED: f64 = 1e-6;

pub(crate) struct Dual<'a> {
    pub(crate) gram: &'a Gram<'a>,
    /// If copies are `merged`, the distinct members. Splits and terms are still those of all.
    pub(crate) members: &'a Members,
    pub(crate) merged: Option<&'a Merged<'a>>,
    pub(crate) formulation: Formulation,
    pub(crate) tolerance: f64,
    pub(crate) memory: usize,
    pub(crate) is_convex: bool,
    pub(crate) control: Control<'a>,
}

impl Dual<'_> {
    pub(crate) fn solve(
        &self,
        solver: widemargin_qp::Solver<'_>,
        splits: &[Split],
    ) -> Result<(Solved, Vec<HeldOut>), Error> {
        let per_row = self.formulation.variables_per_row();
        let rows = self.members.variables(per_row);
        let matrix = self.gram.restricted(&rows);
        let mut workspace = Workspace::new(&matrix);
        let (solved, whole) = self.whole(solver, &matrix, &mut workspace)?;

        let slack = if per_row == 1 { FOLD_SLACK } else { 1.0 };
        let relaxed = Self { tolerance: slack * self.tolerance, ..*self };
        let fold = |split: &Split, memory: usize, workspace: &mut Workspace<'_>| {
            let solver = solver.memory(memory).gap(None).always_audit(false).resume(&whole);
            relaxed.fold(solver, &matrix, split, workspace)
        };
        let held_out = if matrix.is_costly() {
            splits.iter().map(|split| fold(split, self.memory, &mut workspace)).collect()
        } else {
            side_by_side(splits, self.memory, |split, memory| {
                fold(split, memory, &mut Workspace::new(&matrix))
            })
        };
        Ok((solved, held_out?))
    }

    /// The machine on all of the members.
    pub(crate) fn whole(
        &self,
        solver: widemargin_qp::Solver<'_>,
        matrix: &impl Matrix,
        workspace: &mut Workspace<'_>,
    ) -> Result<(Solved, Solution), Error> {
        match self.run(solver.memory(self.memory), matrix, &self.members.penalties, workspace)? {
            (_, true) => Err(Error::MarginCollapsed),
            (solution, false) => Ok((self.machine(matrix, &solution), solution)),
        }
    }

    fn fold(
        &self,
        solver: widemargin_qp::Solver<'_>,
        matrix: &impl Matrix,
        split: &Split,
        workspace: &mut Workspace<'_>,
    ) -> Result<HeldOut, Error> {
        let (penalties, test) = match self.merged {
            Some(merged) => {
                let test = split.test.iter().map(|&k| merged.places[k]).collect();
                (merged.penalties(split.training.iter().copied()), test)
            }
            None => (split.penalties(self.members), split.test.clone()),
        };
        let (solution, has_collapsed) = self.run(solver, matrix, &penalties, workspace)?;
        let Reading { scale, bias, .. } = self.formulation.read(solution.multipliers());
        let products = if has_collapsed {
            return Ok(HeldOut { values: vec![0.0; test.len()], stop: solution.stop() });
        } else if solution.audit().is_some() && solution.stop().is_finished() {
            // The solver doubted its gradient, and has checked only the rows that it trained on.
            let terms = self.members.terms(self.pulls(&solution).map(|u| scale * u));
            self.gram.product_within(&self.members.select(&test).rows, &terms, self.control)
        } else {
            let product = |k: usize| solution.product()[k * self.formulation.variables_per_row()];
            Ok(test.iter().map(|&k| scale * product(k)).collect())
        };
        Ok(HeldOut::new(products, bias, solution.stop()))
    }

    /// Also returns whether a margin by ν has collapsed.
    fn run(
        &self,
        solver: widemargin_qp::Solver<'_>,
        matrix: &impl Matrix,
        penalties: &[f64],
        workspace: &mut Workspace<'_>,
    ) -> Result<(Solution, bool), Error> {
        let problem = self.formulation.problem(matrix, &self.members.y, penalties);
        let watch = self.margin_watch(matrix, penalties);
        let outcome = match &watch {
            Some(watch) => {
                let tolerance = |audit: &Audit| match watch.margin(audit) {
                    Some(margin) => self.tolerance * margin.max(0.0),
                    None => f64::INFINITY,
                };
                solver.adaptive_tolerance(&tolerance).solve_in(&problem, workspace)
            }
            None => solver
                .tolerance(self.tolerance * self.formulation.share_of_tolerance())
                .solve_in(&problem, workspace),
        };
        // The settings are checked, the sums feasible and the box finite: only the numbers can fail.
        let solution = outcome.map_err(|_| Error::NotFinite)?;
        let has_collapsed =
            watch.zip(solution.audit()).is_some_and(|(watch, audit)| watch.margin(audit).is_none());
        Ok((solution, has_collapsed))
    }

    fn margin_watch(&self, matrix: &impl Matrix, penalties: &[f64]) -> Option<MarginWatch> {
        let Formulation::NuSvc { smallest, .. } = self.formulation else { return None };
        let sum = self.formulation.sum(&self.members.y, penalties)?;
        Some(MarginWatch { sum, smallest: smallest * radius(matrix), is_convex: self.is_convex })
    }

    fn machine(&self, matrix: &impl Matrix, solution: &Solution) -> Solved {
        let (audit, reading) = (solution.audit(), self.formulation.read(solution.multipliers()));
        // Until ν-SVC has a margin, its figures have no units.
        let (audit, scale) = (audit.filter(|_| reading.scale > 0.0), reading.scale);
        let proof = audit.filter(|_| self.is_convex);
        let fit = Fit {
            bias: reading.bias,
            squared_norm: audit.map(|audit| audit.quadratic() * scale * scale),
            implied: reading.implied,
            certificate: Certificate {
                dual: proof.map(|audit| 0.0 - audit.objective() * scale * scale),
                gap: proof.and_then(Audit::gap).map(|gap| gap * scale * scale),
                violation: audit.map(|audit| audit.kkt_violation() * scale + reading.correction),
            },
            solver: Some(Solver::Smo),
            stop: if self.has_vanished(matrix, solution) {
                Stop::Vanished
            } else {
                solution.stop()
            },
            iterations: solution.work().iterations,
        };
        let terms = match self.merged {
            Some(merged) => merged.terms(&Vec::from_iter(self.pulls(solution)), scale),
            None => self.members.terms(self.pulls(solution).map(|u| scale * u)),
        };
        Solved { fit, terms, weights: Vec::new() }
    }

    /// Each member's `u`.
    fn pulls(&self, solution: &Solution) -> impl Iterator<Item = f64> {
        solution.x().chunks(self.formulation.variables_per_row()).map(|pulls| pulls.iter().sum())
    }

    /// One class is set apart from the origin of feature space. If it surrounds that, `w` is zero.
    fn has_vanished(&self, matrix: &impl Matrix, solution: &Solution) -> bool {
        let term = |(i, u): (usize, &f64)| u * matrix.entry(i, i).abs().sqrt();
        let terms = || solution.x().iter().enumerate().map(term).sum::<f64>();
        matches!(self.formulation, Formulation::OneClass { .. })
            && matches!(solution.stop(), Stop::Converged | Stop::Stalled)
            && solution
                .audit()
                .is_some_and(|audit| audit.quadratic().abs().sqrt() <= VANISHED * terms())
    }
}

/// ν-SVC finds the nearest points of the two classes' hulls, each drawn in by the bounds. At a small ν
/// the hulls meet, `w` and `ρ` are both zero, and no precision would tell a machine from rounding.
struct MarginWatch {
    /// Of each class's `|u|`.
    sum: f64,
    /// The distance between the hulls to give up below.
    smallest: f64,
    is_convex: bool,
}

impl MarginWatch {
    /// The estimate of `ρ`, unless the margin has collapsed.
    fn margin(&self, audit: &Audit) -> Option<f64> {
        let (multipliers, error) = (audit.multipliers(), audit.kkt_violation());
        let rho = (multipliers[1] - multipliers[0]) / 2.0;
        // Every support vector has `y·f ≤ ρ`, so `‖w‖² ≤ 2ρ·sum`. That serves where there is no `‖w‖`.
        let squared_distance =
            if self.is_convex { audit.quadratic() / self.sum } else { 2.0 * (rho + error) }
                / self.sum;
        let noise = 1e-6 * self.smallest.powi(2) * self.sum;
        (rho > (4.0 * error).max(noise) || squared_distance > self.smallest.powi(2)).then_some(rho)
    }
}
