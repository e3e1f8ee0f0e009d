use widemargin_core::Stop;

use crate::{Certificate, Solver};

/// What training found out about one machine, beside its coefficients.
#[derive(Clone, Copy, Debug)]
pub struct Fit {
    pub bias: f64,
    pub squared_norm: Option<f64>,
    /// The C or the ε that ν stands for.
    pub implied: Option<f64>,
    pub certificate: Certificate,
    pub solver: Option<Solver>,
    pub stop: Stop,
    pub iterations: u64,
}

impl Fit {
    pub fn unstarted(stop: Stop) -> Self {
        let certificate = Certificate { dual: None, gap: None, violation: None };
        let (squared_norm, implied, solver) = (None, None, None);
        Self { bias: 0.0, squared_norm, implied, certificate, solver, stop, iterations: 0 }
    }
}
