//! What a solver is asked for, what it returns, and how that becomes a model's support vectors.

use widemargin_core::memory::{self, OutOfMemory};
use widemargin_core::{Csr, Features, Stop};
use widemargin_kernel::Family;
use widemargin_model::training::{Fit, Support, Vectors, Weights};

use crate::Certificate;

/// The largest KKT violation and relative gap that a fit was asked for.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub(crate) tolerance: f64,
    pub(crate) gap: f64,
}

impl Goal {
    /// Linear fits work on shifted rows, and regression on shifted targets. Shifting back can leave `b` with
    /// too few digits for any prediction to meet the tolerance.
    pub(crate) fn can_store(self, bias: f64) -> bool {
        f64::EPSILON * bias.abs() <= self.tolerance
    }

    /// A figure that is absent misses nothing.
    pub(crate) fn is_missed_by(self, certificate: Certificate) -> bool {
        certificate.relative_gap().is_some_and(|gap| gap > self.gap)
            || certificate.kkt_violation().is_some_and(|violation| violation > self.tolerance)
    }
}

/// One machine as a solver leaves it.
#[derive(Clone)]
pub(crate) struct Solved {
    pub(crate) fit: Fit,
    /// `(training row, coefficient)` of each support vector.
    pub(crate) terms: Vec<(usize, f64)>,
    /// The non-zeros of `w`, if the kernel is linear.
    pub(crate) weights: Vec<(usize, f64)>,
}

impl Solved {
    pub(crate) fn unstarted(stop: Stop) -> Self {
        Self { fit: Fit::unstarted(stop), terms: Vec::new(), weights: Vec::new() }
    }
}

/// Copies from `x` the rows that any machine has a `(row, coefficient)` for, or only each machine's
/// `w` if `is_summed`.
pub(crate) fn gather_support(
    x: Features<'_>,
    machines: &[Solved],
    family: Family,
    is_summed: bool,
) -> Result<Support, OutOfMemory> {
    let mut number = memory::filled(None, x.rows())?;
    machines.iter().flat_map(|machine| &machine.terms).for_each(|&(row, _)| number[row] = Some(0));
    let mut rows = memory::with_capacity(number.iter().flatten().count())?;
    rows.extend((0..x.rows()).filter(|&row| number[row].is_some()));
    rows.iter().enumerate().for_each(|(k, &row)| number[row] = Some(k));
    let renumbered = machines
        .iter()
        .map(|machine| machine.terms.iter().filter_map(|&(row, u)| Some((number[row]?, u))));

    let chosen = || rows.iter().map(|&i| x.row(i));
    // The coefficients are kept in two orders, and the vectors may be in panels too.
    let terms: usize = machines.iter().map(|it| it.terms.len() + it.weights.len()).sum();
    let has_vectors = !is_summed && family != Family::Precomputed;
    memory::probe(
        2 * (terms * size_of::<(usize, f64)>() + usize::from(has_vectors) * Csr::bytes(chosen())),
    )?;
    let vectors = if is_summed {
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
    Ok(Support::new(rows, x.columns(), vectors, Csr::from_rows(renumbered)))
}
