//! How training ended, for one machine and for a whole model.

use std::fmt;

use widemargin_core::Stop;

use crate::{Certificate, Solver};

/// The result of training one machine, apart from its coefficients.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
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

/// A summary of a fit, over all of its machines. It prints as one line.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    stop: Stop,
    iterations: u64,
    support_vectors: usize,
    relative_gap: Option<f64>,
    kkt_violation: Option<f64>,
    is_limited_by_rounding: bool,
}

impl Report {
    pub(crate) fn new(
        fits: &[Fit],
        was_trained: bool,
        support_vectors: usize,
        is_limited_by_rounding: bool,
    ) -> Self {
        let worst = |figure: fn(&Certificate) -> Option<f64>| {
            let figures = fits.iter().map(|fit| figure(&fit.certificate));
            figures.reduce(|a, b| Some(a?.max(b?)))?
        };
        // A classifier of a single class has no machine to tell whether it was trained.
        let default_stop = if was_trained { Stop::Converged } else { Stop::Given };
        Self {
            stop: Self::worst_stop(fits).unwrap_or(default_stop),
            iterations: fits.iter().fold(0, |sum, fit| sum.saturating_add(fit.iterations)),
            support_vectors,
            relative_gap: worst(Certificate::relative_gap),
            kkt_violation: worst(Certificate::kkt_violation),
            is_limited_by_rounding,
        }
    }

    /// Why these machines did not all converge; `None` if they did. A reason that ends the whole fit, such as
    /// cancellation, takes precedence over one that ends a single machine.
    #[doc(hidden)]
    pub fn worst_stop(fits: &[Fit]) -> Option<Stop> {
        use Stop::{Cancelled, Completed, Given, IterationLimit, Stalled, TimeLimit, Vanished};
        let reasons = [Cancelled, TimeLimit, Vanished, Stalled, IterationLimit, Completed, Given];
        reasons.into_iter().find(|&stop| fits.iter().any(|fit| fit.stop == stop))
    }

    /// The report of a fit that was cancelled before it had any machine.
    #[doc(hidden)]
    pub fn cancelled() -> Self {
        Self::new(&[Fit::without_solution(Stop::Cancelled)], true, 0, false)
    }

    /// [`Stop::Converged`] if every machine did, and otherwise why not.
    pub fn stop(&self) -> Stop {
        self.stop
    }

    /// The solver's steps, summed over the machines.
    pub fn iterations(&self) -> u64 {
        self.iterations
    }

    /// How many training rows are a support vector of any machine; 0 if the model lists none.
    pub fn support_vectors(&self) -> usize {
        self.support_vectors
    }

    /// The largest [relative gap](Certificate::relative_gap), if every machine has one.
    pub fn relative_gap(&self) -> Option<f64> {
        self.relative_gap
    }

    /// The largest [KKT violation](Certificate::kkt_violation), if every machine has one.
    pub fn kkt_violation(&self) -> Option<f64> {
        self.kkt_violation
    }

    /// Whether a machine converged, but rounding to `f64` keeps its gap or its violation above what was asked for.
    /// The figures are still true. Features and targets that are centred and scaled avoid this.
    pub fn is_limited_by_rounding(&self) -> bool {
        self.is_limited_by_rounding
    }

    /// The warning for a fit that is limited by rounding. `scaler` names the front end's own way to scale features.
    #[doc(hidden)]
    pub fn rounding_warning(&self, scaler: &str) -> Option<String> {
        self.is_limited_by_rounding.then(|| {
            format!(
                "rounding keeps this model further from the optimum than was asked ({self}); centre and scale the features, as {scaler} does, and any targets"
            )
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let figures = [
            (self.support_vectors > 0).then(|| format!("{} support vectors", self.support_vectors)),
            self.relative_gap.map(|gap| format!("relative gap {gap:.1e}")),
            self.kkt_violation.map(|violation| format!("KKT violation {violation:.1e}")),
        ];
        write!(f, "{}", self.stop)?;
        let mut separated = [": ", ", ", ", "].iter().zip(figures.iter().flatten());
        separated.try_for_each(|(separator, figure)| write!(f, "{separator}{figure}"))
    }
}
