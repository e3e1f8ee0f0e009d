//! The distances from optimality that every check reports, and the limits that they are compared with.

/// How far an answer is from each condition of optimality. NaN in the answer fails every check.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measures {
    /// The largest violation of a bound or an equality, relative to the size of its terms.
    pub infeasibility: f64,
    /// The largest derivative of the Lagrangian along which a variable is free to improve. For an
    /// SVM this is the KKT violation, in units of the decision function.
    pub stationarity: f64,
    /// The largest product of a bound's multiplier and the distance to it, with that distance as a
    /// share of the variable's range. For an SVM: of `(α/C)·(y·f − 1)` and `(1 − α/C)·(1 − y·f)`.
    pub slackness: f64,
    /// The objective that is minimised: an upper bound on the optimum.
    pub primal: f64,
    /// The dual objective: a lower bound, if the problem is convex. It may be −∞.
    pub dual: f64,
}

/// What [`Measures::check`] accepts.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Limits {
    kkt: f64,
    feasibility: f64,
    gap: Option<f64>,
}

impl Limits {
    /// Stationarity and slackness within `kkt`, feasibility within 1e-9, and any gap.
    pub fn new(kkt: f64) -> Self {
        Self { kkt, feasibility: 1e-9, gap: None }
    }

    /// Sets the limit on [infeasibility](Measures::infeasibility).
    pub fn feasibility(self, feasibility: f64) -> Self {
        Self { feasibility, ..self }
    }

    /// Also limits the size of the [relative gap](Measures::relative_gap).
    pub fn gap(self, gap: f64) -> Self {
        Self { gap: Some(gap), ..self }
    }
}

/// The first condition that an answer fails.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("{condition} is off by {found:e}, and the limit is {limit:e}")]
#[non_exhaustive]
pub struct Failure {
    /// `feasibility`, `complementary slackness`, `stationarity` or `the gap`, checked in that order.
    pub condition: &'static str,
    /// What was measured.
    pub found: f64,
    /// What was allowed.
    pub limit: f64,
}

impl Measures {
    pub(crate) fn zero() -> Self {
        Self { infeasibility: 0.0, stationarity: 0.0, slackness: 0.0, primal: 0.0, dual: 0.0 }
    }

    /// Records that a constraint whose terms have this `size` is exceeded by `excess`, if that is positive.
    pub(crate) fn add_excess(&mut self, excess: f64, size: f64) {
        keep_worst(&mut self.infeasibility, if excess <= 0.0 { 0.0 } else { excess / size });
    }

    /// Checks one multiplier, which must lie in `[0, c]`. `shortfall` is how far its row is on the wrong side
    /// of the margin: if that is positive the multiplier must be `c`, and if it is negative, 0.
    pub(crate) fn add_multiplier(&mut self, alpha: f64, c: f64, shortfall: f64) {
        self.add_excess(-alpha, c);
        self.add_excess(alpha - c, c);
        if alpha < c {
            keep_worst(&mut self.stationarity, shortfall);
            keep_worst(&mut self.slackness, (1.0 - alpha / c) * shortfall);
        }
        if alpha > 0.0 {
            keep_worst(&mut self.stationarity, -shortfall);
            keep_worst(&mut self.slackness, alpha / c * -shortfall);
        }
    }

    /// `primal − dual`, divided by the larger of their absolute values; 0 if they are equal.
    pub fn relative_gap(&self) -> f64 {
        match self.primal - self.dual {
            0.0 => 0.0,
            f64::INFINITY => f64::INFINITY,
            gap => gap / self.primal.abs().max(self.dual.abs()),
        }
    }

    /// Compares each measure with its limit.
    pub fn check(&self, limits: Limits) -> Result<(), Failure> {
        let within = |condition, found: f64, limit: f64| {
            if found <= limit { Ok(()) } else { Err(Failure { condition, found, limit }) }
        };
        within("feasibility", self.infeasibility, limits.feasibility)?;
        within("complementary slackness", self.slackness, limits.kkt)?;
        within("stationarity", self.stationarity, limits.kkt)?;
        limits.gap.map_or(Ok(()), |limit| within("the gap", self.relative_gap().abs(), limit))
    }
}

/// Raises `worst` to `value`. Unlike `f64::max`, it keeps a NaN.
pub(crate) fn keep_worst(worst: &mut f64, value: f64) {
    if value > *worst || value.is_nan() {
        *worst = value;
    }
}
