use widemargin_core::Stop;

use crate::{Certificate, Solver};

/// What training found out about one machine, beside its coefficients.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fit {
    pub(crate) bias: f64,
    pub(crate) squared_norm: Option<f64>,
    /// The C or the ε that ν stands for.
    pub(crate) implied: Option<f64>,
    pub(crate) certificate: Certificate,
    pub(crate) solver: Option<Solver>,
    pub(crate) stop: Stop,
    pub(crate) iterations: u64,
}

impl Fit {
    pub(crate) fn unstarted(stop: Stop) -> Self {
        let certificate = Certificate { dual: None, gap: None, violation: None };
        let (squared_norm, implied, solver) = (None, None, None);
        Self { bias: 0.0, squared_norm, implied, certificate, solver, stop, iterations: 0 }
    }
}
