//! A linear machine from the primal crate.

use widemargin_core::Features;
use widemargin_model::training::{Fit, Objective};
use widemargin_primal::{Method, Problem, Solution};

use crate::problem::calibration_folds::{FOLD_SLACK, HeldOut, Split, side_by_side};
use crate::problem::solved::Solved;
use crate::problem::subproblem::Members;
use crate::{Certificate, Error, Solver};

/// A fold's tolerance decides how far it goes. This gap is only a guard.
const FOLD_GAP: f64 = 1e-2;

/// The bytes that a problem on this many of the rows takes for its vectors and its copy of them, and
/// the most that it could put to use for Newton's matrices.
pub(crate) fn appetite(x: Features<'_>, rows: usize) -> (usize, usize) {
    const VECTORS: usize = 150;
    let stored = x.iter().map(|row| row.stored()).sum::<usize>() / x.rows();
    (rows * (VECTORS + 12 * stored), 16 * x.columns().min(4096).pow(2))
}

/// Hands the problem on some of the rows of `x` to `visit`.
pub(crate) fn with_problem<T>(
    x: Features<'_>,
    members: &Members,
    Objective { loss, has_bias, .. }: Objective,
    visit: impl FnOnce(&Problem<'_>) -> Result<T, widemargin_primal::Error>,
) -> Result<T, Error> {
    let x = x.select(&members.rows);
    let problem = Problem::new(&x, &members.y).map_err(error)?;
    visit(&problem.sample_weights(&members.penalties).loss(loss).bias(has_bias)).map_err(error)
}

pub(crate) fn solve(
    x: Features<'_>,
    members: &Members,
    objective: Objective,
    (solver, tolerance): (widemargin_primal::Solver<'_>, f64),
    memory: usize,
    splits: &[Split],
) -> Result<(Solved, Vec<HeldOut>), Error> {
    let all = with_problem(x, members, objective, |problem| solver.prepare(problem))?;
    let whole = solver.memory(memory).solve_prepared(&all).map_err(error)?;
    let solver = if can_resume(&whole) {
        solver.resume(&whole).tolerance(FOLD_SLACK * tolerance).gap(FOLD_GAP)
    } else {
        solver
    };
    let fold = |split: &Split, memory| {
        let fold = solver.memory(memory).solve_prepared(&all.only(&split.training)?)?;
        Ok(HeldOut { values: all.decision_values(&fold, &split.test)?, stop: fold.stop() })
    };
    let held_out =
        side_by_side(splits, memory, |split, memory| fold(split, memory).map_err(error))?;
    let alphas = whole.alphas().unwrap_or_default().iter();
    let terms = members.terms(alphas.zip(&members.y).map(|(alpha, y)| alpha * y));
    Ok((Solved { terms, ..solved(&whole) }, held_out))
}

pub(crate) fn can_resume(solution: &Solution) -> bool {
    solution.method() != Method::Subgradient
}

/// The machine without its support vectors.
pub(crate) fn solved(solution: &Solution) -> Solved {
    let weights = solution.sparse_weights().to_vec();
    let fit = Fit {
        bias: solution.bias(),
        squared_norm: Some(weights.iter().map(|(_, weight)| weight * weight).sum()),
        implied: None,
        certificate: Certificate::new(
            Some(solution.lower_bound()),
            Some(solution.gap()),
            solution.kkt_violation(),
        ),
        solver: Some(match solution.method() {
            Method::Subgradient => Solver::Subgradient,
            Method::Coordinate => Solver::Coordinate,
            _ => Solver::Newton,
        }),
        stop: solution.stop(),
        iterations: solution.iterations(),
    };
    Solved { fit, terms: Vec::new(), weights }
}

pub(crate) fn error(error: widemargin_primal::Error) -> Error {
    match error {
        widemargin_primal::Error::Data(error) => Error::Data(error),
        widemargin_primal::Error::Invalid(reason) => Error::Conflict(reason),
        widemargin_primal::Error::OutOfMemory => Error::OutOfMemory,
        _ => Error::NotFinite,
    }
}
