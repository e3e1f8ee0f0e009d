//! Puts solved machines together into a model, which holds each support vector once.

use widemargin_core::memory::{self, OutOfMemory};
use widemargin_core::{Csr, Features, Stop};
use widemargin_kernel::{Family, Kernel};
use widemargin_model::training::{Fit, Support, Trained, Vectors, Weights};

use super::Plan;
use crate::dual::can_keep_vectors;
use crate::problem::Solved;
use crate::{Error, Kind};

/// Builds the model. Its support vectors, its width and its index base come from `x`.
pub(crate) fn assemble(
    plan: &Plan<'_>,
    x: Features<'_>,
    kernel: Kernel,
    machines: Vec<Solved>,
) -> Result<Trained, Error> {
    let can_keep = |machine| can_keep_vectors(x, machine, plan.settings);
    let keeps_only_w = kernel.family() == Family::Linear
        && !(plan.settings.keeps_vectors && machines.iter().all(can_keep));
    let support = gather_support(x, &machines, kernel.family(), keeps_only_w)?;
    let fits: Vec<Fit> = machines.into_iter().map(|it| check_bias(plan, it.fit)).collect();
    let is_limited = |fit: &Fit| {
        fit.stop == Stop::Converged && plan.tolerances_of(fit).are_exceeded_by(fit.certificate)
    };
    Ok(Trained {
        objective: Some(plan.objective),
        tolerance: plan.tolerances().kkt,
        index_base: x.index_base(),
        is_limited_by_rounding: fits.iter().any(is_limited),
        ..Trained::new(plan.kind, kernel, support, fits)
    })
}

/// Drops the figures of a machine whose `b` is too imprecise for them to hold for its predictions.
fn check_bias(plan: &Plan<'_>, fit: Fit) -> Fit {
    let is_linear = plan.settings.kernel.family() == Family::Linear;
    let is_shifted = is_linear && plan.kind != Kind::OneClass || plan.kind.is_regression();
    let stop = plan.tolerances().stop_for_imprecise_bias(&fit).filter(|_| is_shifted);
    let Some(stop) = stop else { return fit };
    let Fit { squared_norm, certificate, .. } = Fit::without_solution(stop);
    Fit { squared_norm, certificate, stop, ..fit }
}

/// Copies the support vectors of all machines from `x`, or else each machine's `w`.
fn gather_support(
    x: Features<'_>,
    machines: &[Solved],
    family: Family,
    keeps_only_w: bool,
) -> Result<Support, OutOfMemory> {
    // Each row's position among the support vectors, if it is one.
    let mut position = memory::filled(None, x.rows())?;
    machines.iter().flat_map(|it| &it.terms).for_each(|&(row, _)| position[row] = Some(0));
    let mut rows = memory::with_capacity(position.iter().flatten().count())?;
    rows.extend((0..x.rows()).filter(|&row| position[row].is_some()));
    rows.iter().enumerate().for_each(|(k, &row)| position[row] = Some(k));
    let coefficients = machines
        .iter()
        .map(|machine| machine.terms.iter().filter_map(|&(row, u)| Some((position[row]?, u))));

    let chosen = || rows.iter().map(|&i| x.row(i));
    let terms: usize = machines.iter().map(|it| it.terms.len() + it.weights.len()).sum();
    let has_vectors = !keeps_only_w && family != Family::Precomputed;
    let bytes = terms * size_of::<(usize, f64)>() + usize::from(has_vectors) * Csr::bytes(chosen());
    // A model keeps the coefficients in two orders, and may keep a packed copy of the vectors.
    memory::probe(2 * bytes)?;
    let vectors = if keeps_only_w {
        let weights = machines.iter().map(|machine| machine.weights.iter().copied());
        Vectors::Summed(Weights::new(Csr::from_rows(weights)))
    } else if family == Family::Precomputed {
        Vectors::Absent
    } else if chosen().all(|row| row.stored() == row.width()) {
        let mut values = Vec::with_capacity(rows.len() * x.columns());
        chosen().for_each(|row| row.for_each(|_, value| values.push(value)));
        Vectors::Dense(values)
    } else {
        Vectors::Sparse(Csr::copy(chosen()))
    };
    Ok(Support::new(rows, x.columns(), vectors, Csr::from_rows(coefficients)))
}
