//! A linear machine from the primal crate.

use widemargin_core::Features;
use widemargin_primal::{Method, Problem, Solution};

use crate::csr::Csr;
use crate::folds::{HeldOut, Split, side_by_side};
use crate::machine::{Fit, Solved};
use crate::members::Members;
use crate::trained::Objective;
use crate::weights::Weights;
use crate::{Certificate, Error, Solver};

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
    solver: widemargin_primal::Solver<'_>,
    memory: usize,
    splits: &[Split],
) -> Result<(Solved, Vec<HeldOut>), Error> {
    let whole =
        with_problem(x, members, objective, |problem| solver.memory(memory).solve(problem))?;
    let held_out = side_by_side(splits, memory, |split, memory| {
        let (solver, penalties) = (solver.memory(memory), split.penalties(members));
        let solve = |problem: &Problem<'_>| solver.solve(&problem.sample_weights(&penalties));
        let fold = with_problem(x, members, objective, solve)?;
        let weights = Weights::new(Csr::from_rows([fold.sparse_weights().iter().copied()]));
        let value = |&k: &usize| {
            let mut sum = [fold.bias()];
            weights.add_products(x.row(members.rows[k]), &mut sum);
            sum[0]
        };
        Ok(HeldOut { values: split.test.iter().map(value).collect(), stop: fold.stop() })
    })?;
    let alphas = whole.alphas().unwrap_or_default().iter();
    let terms = members.terms(alphas.zip(&members.y).map(|(alpha, y)| alpha * y));
    Ok((Solved { terms, ..solved(&whole) }, held_out))
}

/// The machine without its support vectors.
pub(crate) fn solved(solution: &Solution) -> Solved {
    let weights = solution.sparse_weights().to_vec();
    let fit = Fit {
        bias: solution.bias(),
        squared_norm: Some(weights.iter().map(|(_, weight)| weight * weight).sum()),
        implied: None,
        certificate: Certificate {
            dual: Some(solution.lower_bound()),
            gap: Some(solution.gap()),
            violation: solution.kkt_violation(),
        },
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
        _ => Error::NotFinite,
    }
}
