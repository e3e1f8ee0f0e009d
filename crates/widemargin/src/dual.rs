//! The soft-margin classifier as a quadratic program.
//!
//! ```text
//! primal   minimise  ½‖w‖² + Σ Cᵢ max(0, 1 − yᵢ f(xᵢ))     with f(x) = w·φ(x) + b
//! dual     maximise  Σ αᵢ − ½ Σ αᵢαⱼyᵢyⱼ K(xᵢ, xⱼ)         with 0 ≤ αᵢ ≤ Cᵢ, Σ αᵢyᵢ = 0
//! ```
//!
//! In the signed variables `u = y∘α` the dual is to minimise `½ uᵀKu − yᵀu` with `Σ u = 0`. Then
//! `‖w‖² = uᵀKu`, the bias is minus the multiplier, the reduced gradient is `f(xᵢ) − yᵢ`, and the
//! optimiser's gap is exactly primal minus dual.

use widemargin_qp::{Audit, Problem, Solver};

use crate::classes::Classes;
use crate::gram::Gram;
use crate::machine::Fit;
use crate::multiclass::Sides;
use crate::{Certificate, Error};

/// A machine, with `(training row, αy)` of each support vector.
pub(crate) type Solved = (Fit, Vec<(usize, f64)>);

pub(crate) fn solve(
    gram: &Gram<'_>,
    classes: &Classes,
    sides: Sides,
    solver: &Solver<'_>,
    is_convex: bool,
) -> Result<Solved, Error> {
    let labelled = classes
        .members
        .iter()
        .enumerate()
        .filter_map(|(class, rows)| Some((sides.sign(class)?, rows)));
    let (rows, y): (Vec<usize>, Vec<f64>) =
        labelled.flat_map(|(y, rows)| rows.iter().map(move |&i| (i, y))).unzip();
    let extreme = || rows.iter().zip(&y).map(|(&i, y)| y * classes.penalties[i]);

    let matrix = gram.restricted(&rows);
    let problem = Problem::new(&matrix)
        .linear(y.iter().map(|y| -y).collect::<Vec<_>>())
        .bounds(
            extreme().map(|u| u.min(0.0)).collect::<Vec<_>>(),
            extreme().map(|u| u.max(0.0)).collect::<Vec<_>>(),
        )
        .sum(0.0);
    // The settings are checked, zero is feasible and the box is finite: only the kernel can fail.
    let solution = solver.solve(&problem).map_err(|_| Error::NotFinite)?;

    let mut support: Vec<_> =
        rows.iter().copied().zip(solution.x().iter().copied()).filter(|&(_, u)| u != 0.0).collect();
    support.sort_unstable_by_key(|&(row, _)| row);
    let proof = solution.audit().filter(|_| is_convex);
    let fit = Fit {
        bias: 0.0 - solution.multipliers()[0],
        margin: proof
            .map(|audit| 2.0 / audit.quadratic().sqrt())
            .filter(|margin| margin.is_finite()),
        certificate: Certificate {
            dual: proof.map(|audit| 0.0 - audit.objective()),
            gap: proof.and_then(Audit::gap),
            violation: solution.audit().map(Audit::violation),
        },
        stop: solution.stop(),
        iterations: solution.work().iterations,
    };
    Ok((fit, support))
}
