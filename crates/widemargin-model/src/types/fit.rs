//! What a solver hands over about each machine.

use widemargin_core::Stop;

use crate::{Certificate, Solver};

/// The result of training one machine, apart from its coefficients.
#[derive(Clone, Copy, Debug)]
pub struct Fit {
    pub bias: f64,
    /// `‖w‖²`, if it was computed.
    pub squared_norm: Option<f64>,
    /// After a fit by ν, the C (of a classifier) or the ε (of a regressor) that gives the same machine.
    pub implied: Option<f64>,
    pub certificate: Certificate,
    pub solver: Option<Solver>,
    pub stop: Stop,
    pub iterations: u64,
}

impl Fit {
    /// A fit on which no solver has run: its bias is 0, and it has no figures.
    pub fn without_solution(stop: Stop) -> Self {
        let certificate = Certificate::new(None, None, None);
        let (squared_norm, implied, solver) = (None, None, None);
        Self { bias: 0.0, squared_norm, implied, certificate, solver, stop, iterations: 0 }
    }
}
