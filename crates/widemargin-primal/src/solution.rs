//! What a solver returns.

use widemargin_core::Stop;

use crate::data::Columns;
use crate::{Error, Method};

/// A linear model, why the solver stopped there, and how near the optimum it is.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    weights: Vec<(usize, f64)>,
    width: usize,
    bias: f64,
    report: RunReport,
    pub(crate) violation: Option<f64>,
    pub(crate) alphas: Option<Vec<f64>>,
}

/// What every run reports, whether its rows are in memory or come from a stream.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RunReport {
    pub(crate) lower_bound: f64,
    pub(crate) gap: f64,
    pub(crate) method: Method,
    pub(crate) stop: Stop,
    pub(crate) iterations: u64,
}

impl Solution {
    /// The solution at a solver's vector `v`, without `α` or a KKT violation.
    pub(crate) fn new(columns: &Columns, v: &[f64], report: RunReport) -> Result<Self, Error> {
        let (weights, bias) = columns.restore(v);
        if !(report.lower_bound + report.gap + bias).is_finite() {
            return Err(Error::NotFinite);
        }
        Ok(Self { weights, width: columns.width, bias, report, violation: None, alphas: None })
    }

    /// `w`, with a value for every column.
    pub fn weights(&self) -> Vec<f64> {
        let mut weights = vec![0.0; self.width];
        self.weights.iter().for_each(|&(column, weight)| weights[column] = weight);
        weights
    }

    /// `w` as `(column, weight)` of its non-zeros, by increasing column: for very wide data.
    pub fn sparse_weights(&self) -> &[(usize, f64)] {
        &self.weights
    }

    /// `b`; 0 if the problem has no bias.
    pub fn bias(&self) -> f64 {
        self.bias
    }

    /// The objective at `w` and `b`: an upper bound on the optimum.
    pub fn objective(&self) -> f64 {
        self.report.lower_bound + self.report.gap
    }

    /// A lower bound on the optimum, however the solver stopped.
    pub fn lower_bound(&self) -> f64 {
        self.report.lower_bound
    }

    /// The objective minus the lower bound. Under the L2 penalty, `w` is within `√(2 · gap)` of the optimal one.
    pub fn gap(&self) -> f64 {
        self.report.gap
    }

    /// The dual point whose objective is the lower bound: an `α` for each row. `Σ αᵢyᵢxᵢ` is always
    /// within `√(2 · gap)` of `w`. An exact method that converges also makes the two equal up to rounding,
    /// unless its last steps stall, as they can at a huge C. A [`Stream`](crate::Stream) keeps no `α`.
    ///
    /// In a regression read 1 for `yᵢ`: `α` is negative for a row below the tube. Under the L1 penalty the sum is not `w`, but
    /// lies in `[−1, 1]`, and is the sign of each weight that is not zero.
    pub fn alphas(&self) -> Option<&[f64]> {
        self.alphas.as_deref()
    }

    /// The most that any row's `y·f(x)` differs from what the optimality conditions require at its `α`.
    /// Under the L1 penalty it is at least the most that `Σ αᵢyᵢxᵢ` differs from the sign of a weight.
    /// The subgradient method does not try to reduce this, and reports none.
    pub fn kkt_violation(&self) -> Option<f64> {
        self.violation
    }

    /// The method that finished the work; never [`Method::Auto`].
    pub fn method(&self) -> Method {
        self.report.method
    }

    /// Why the solver stopped.
    pub fn stop(&self) -> Stop {
        self.report.stop
    }

    /// Newton steps, sweeps of coordinate descent, or epochs.
    pub fn iterations(&self) -> u64 {
        self.report.iterations
    }
}
