//! The duality gap and the KKT violation of one machine.

/// The proof of how near the optimum a machine is, computed in `f64` from the α and bias that it stores.
///
/// The optimum lies between the dual and the primal objective. That needs a positive semidefinite
/// kernel; with any other, only the KKT violation is given. All figures are absent if the fit was
/// cancelled, or ran out of time before they could be computed.
///
/// The formulas here are C-SVC's; `docs/certificate.md` has those of the other kinds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Certificate {
    pub(crate) dual: Option<f64>,
    pub(crate) gap: Option<f64>,
    pub(crate) violation: Option<f64>,
}

impl Certificate {
    #[doc(hidden)]
    pub fn new(dual: Option<f64>, gap: Option<f64>, violation: Option<f64>) -> Self {
        Self { dual, gap, violation }
    }

    /// `½‖w‖² + Σ Cᵢ loss(yᵢ f(xᵢ))`, an upper bound on the optimum.
    pub fn primal_objective(&self) -> Option<f64> {
        Some(self.dual? + self.gap?)
    }

    /// `Σ αᵢ − ½‖Σ αᵢyᵢφ(xᵢ)‖²`, less `Σ αᵢ²/4Cᵢ` for the squared hinge: a lower bound on the optimum.
    pub fn dual_objective(&self) -> Option<f64> {
        self.dual
    }

    /// The duality gap, primal minus dual. It is summed row by row, so it suffers no cancellation.
    pub fn gap(&self) -> Option<f64> {
        self.gap
    }

    /// The gap divided by the larger absolute value of the two objectives; 0 if the gap is 0.
    pub fn relative_gap(&self) -> Option<f64> {
        let (gap, size) = (self.gap?, self.primal_objective()?.abs().max(self.dual?.abs()));
        Some(if gap == 0.0 { 0.0 } else { gap / size })
    }

    /// The furthest that any row's `y·f(x)` is below 1 while its α could rise, or above 1 while its α
    /// could fall. For the squared hinge, read `1 − α/2C` for 1. The subgradient solver gives none.
    pub fn kkt_violation(&self) -> Option<f64> {
        self.violation
    }
}
