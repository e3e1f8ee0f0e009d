//! Trains one linear machine on its primal problem, with the solvers of `widemargin-primal`.

use widemargin_core::Features;
use widemargin_model::training::{Fit, Objective};
use widemargin_primal::{Method, Prepared, Problem, Solution};

use crate::problem::{
    FOLD_RELAXATION, HeldOut, MemoryNeed, Request, SolveResult, Solved, Subproblem,
    solve_folds_in_parallel,
};
use crate::tuning::{LINEAR_BYTES_PER_ROW, MAX_NEWTON_COLUMNS};
use crate::{Certificate, Error, Solver};

/// A calibration fold normally stops at its KKT tolerance. This loose gap is only a safeguard.
const FOLD_GAP: f64 = 1e-2;

/// The memory that a linear solver needs for a problem on a number of the rows of `x`.
pub(crate) fn memory_need(x: Features<'_>) -> impl Fn(usize) -> MemoryNeed + Sync {
    let values_per_row = x.iter().map(|row| row.stored()).sum::<usize>() / x.rows();
    let per_row = LINEAR_BYTES_PER_ROW + values_per_row * (size_of::<u32>() + size_of::<f64>());
    let columns =
        if x.columns() <= MAX_NEWTON_COLUMNS { x.columns() } else { MAX_NEWTON_COLUMNS / 2 };
    let enough = 2 * size_of::<f64>() * (columns + 1).pow(2);
    move |rows| MemoryNeed { fixed: rows * per_row, enough }
}

/// Calls `visit` with the subproblem in the form that the linear solvers take.
pub(crate) fn with_problem<T>(
    x: Features<'_>,
    Subproblem { rows, y, penalties, centre }: &Subproblem,
    Objective { epsilon, loss, penalty, has_bias, .. }: Objective,
    visit: impl FnOnce(&Problem<'_>) -> Result<T, widemargin_primal::Error>,
) -> Result<T, Error> {
    let x = x.select(rows);
    // The linear solvers centre the targets themselves, so that their certificate covers the rounding of `b`.
    let targets = Vec::from_iter(epsilon.iter().flat_map(|_| y).map(|y| y + centre));
    let problem = match epsilon {
        Some(epsilon) => Problem::regression(&x, &targets, epsilon),
        None => Problem::new(&x, y),
    };
    let problem = problem.map_err(error)?.sample_weights(penalties);
    visit(&problem.loss(loss).penalty(penalty).bias(has_bias)).map_err(error)
}

/// Solves a machine, and then its calibration folds, which start from its solution if they can.
pub(crate) fn solve(
    x: Features<'_>,
    objective: Objective,
    solver: widemargin_primal::Solver<'_>,
    tolerance: f64,
    Request { subproblem, folds, memory, control }: Request<'_>,
) -> SolveResult {
    let solver = solver.control(control);
    let (full, prepared) = with_problem(x, subproblem, objective, |problem| {
        // Only folds need a prepared problem, which is a copy of the rows.
        if folds.is_empty() {
            return Ok((solver.memory(memory).solve(problem)?, None));
        }
        let prepared = solver.prepare(problem)?;
        Ok((solver.memory(memory).solve_prepared(&prepared)?, Some(prepared)))
    })?;
    let is_regression = objective.epsilon.is_some();
    let solver = if can_resume(&full) {
        let factor = if is_regression { 1.0 } else { FOLD_RELAXATION };
        solver.resume(&full).tolerance(factor * tolerance).gap(FOLD_GAP)
    } else {
        solver
    };
    let solve_folds = |prepared: Prepared| {
        solve_folds_in_parallel(folds, memory, |fold, memory| {
            let training = prepared.only(&fold.training).map_err(error)?;
            let solution = solver.memory(memory).solve_prepared(&training).map_err(error)?;
            let values = prepared.decision_values(&solution, &fold.test).map_err(error)?;
            Ok(HeldOut::new(Ok(values), -subproblem.centre, solution.stop()))
        })
    };
    let held_out = prepared.map_or(Ok(Vec::new()), solve_folds)?;
    let alphas = full.alphas().unwrap_or_default().iter();
    let signs = subproblem.y.iter().map(|&y| if is_regression { 1.0 } else { y });
    let terms = subproblem.terms(alphas.zip(signs).map(|(alpha, sign)| alpha * sign));
    Ok((Solved { terms, ..hyperplane(&full) }, held_out))
}

pub(crate) fn can_resume(solution: &Solution) -> bool {
    solution.method() != Method::Subgradient
}

/// The machine's `w`, `b` and certificate, without its support vectors.
pub(crate) fn hyperplane(solution: &Solution) -> Solved {
    let weights = solution.sparse_weights().to_vec();
    let (dual, gap) = (Some(solution.lower_bound()), Some(solution.gap()));
    let fit = Fit {
        bias: solution.bias(),
        squared_norm: Some(weights.iter().map(|(_, weight)| weight * weight).sum()),
        implied: None,
        certificate: Certificate::new(dual, gap, solution.kkt_violation()),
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
