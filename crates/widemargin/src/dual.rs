//! The soft-margin classifier as a quadratic program.
//!
//! ```text
//! primal   minimise  ½‖w‖² + Σ Cᵢ max(0, 1 − yᵢ f(xᵢ))     with f(x) = w·φ(x) + b
//! dual     maximise  Σ αᵢ − ½ Σ αᵢαⱼyᵢyⱼ K(xᵢ, xⱼ)         with 0 ≤ αᵢ ≤ Cᵢ, Σ αᵢyᵢ = 0
//! ```
//!
//! In the signed variables `u = y∘α` the dual is to minimise `½ uᵀKu − yᵀu` with `Σ u = 0`. Then
//! `‖w‖² = uᵀKu`, the bias is minus the multiplier, the reduced gradient is `f(xᵢ) − yᵢ`, and the
//! optimiser's gap is exactly primal minus dual. Without a bias there is no sum.

use widemargin_qp::{Audit, Problem};

use crate::classes::Members;
use crate::gram::Gram;
use crate::machine::{Fit, Solved};
use crate::{Certificate, Error, Solver};

pub(crate) fn solve(
    gram: &Gram<'_>,
    members: &Members,
    has_bias: bool,
    solver: &widemargin_qp::Solver<'_>,
    is_convex: bool,
) -> Result<Solved, Error> {
    let Members { rows, y, penalties } = members;
    let extreme = || y.iter().zip(penalties).map(|(y, c)| y * c);
    let matrix = gram.restricted(rows);
    let problem = Problem::new(&matrix).linear(y.iter().map(|y| -y).collect::<Vec<_>>()).bounds(
        extreme().map(|u| u.min(0.0)).collect::<Vec<_>>(),
        extreme().map(|u| u.max(0.0)).collect::<Vec<_>>(),
    );
    let problem = if has_bias { problem.sum(0.0) } else { problem };
    // The settings are checked, zero is feasible and the box is finite: only the kernel can fail.
    let solution = solver.solve(&problem).map_err(|_| Error::NotFinite)?;

    let proof = solution.audit().filter(|_| is_convex);
    let fit = Fit {
        bias: 0.0 - solution.multipliers().first().unwrap_or(&0.0),
        margin: proof.and_then(|audit| Fit::margin_of(audit.quadratic())),
        certificate: Certificate {
            dual: proof.map(|audit| 0.0 - audit.objective()),
            gap: proof.and_then(Audit::gap),
            violation: solution.audit().map(Audit::violation),
        },
        solver: Some(Solver::Smo),
        stop: solution.stop(),
        iterations: solution.work().iterations,
    };
    Ok(Solved { fit, terms: members.terms(solution.x().iter().copied()), weights: Vec::new() })
}
