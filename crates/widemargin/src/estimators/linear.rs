//! The settings that only the linear solvers honour, which classifiers and regressions share.

use widemargin_kernel::Family;
use widemargin_primal::{Loss, Method};

use crate::problem::Settings;
use crate::{Error, Solver, primal};

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct LinearSettings {
    pub(super) solver: Solver,
    pub(super) loss: Loss,
    pub(super) lacks_bias: bool,
    pub(super) epochs: Option<u64>,
    pub(super) batch: Option<usize>,
}

impl LinearSettings {
    /// The linear solver to use, or `None` for SMO. `needs_smo` is whether the machine itself has no primal form.
    pub(super) fn method(self, settings: &Settings, needs_smo: bool) -> Option<Method> {
        let Settings { ref kernel, keeps_vectors, shrinking, .. } = *settings;
        let needs_smo = needs_smo || keeps_vectors || !shrinking;
        match self.solver {
            Solver::Auto if kernel.family() == Family::Linear && !needs_smo => Some(Method::Auto),
            Solver::Subgradient => Some(Method::Subgradient),
            Solver::Newton => Some(Method::Newton),
            Solver::Coordinate => Some(Method::Coordinate),
            _ => None,
        }
    }

    /// Fails if the chosen method, or SMO, cannot honour a setting.
    pub(super) fn check(self, settings: &Settings, is_primal: bool) -> Result<(), Error> {
        let Settings { ref kernel, keeps_vectors, shrinking, .. } = *settings;
        Error::refuse([
            (
                is_primal && kernel.family() != Family::Linear,
                "the subgradient, Newton and coordinate solvers need the linear kernel",
            ),
            (
                is_primal && (keeps_vectors || !shrinking),
                "only SMO can keep the support vectors, or go without shrinking",
            ),
            (
                !is_primal && self.loss != Loss::Hinge,
                "the squared hinge needs the linear kernel, C, and a solver other than SMO",
            ),
            (
                !is_primal && (self.epochs.is_some() || self.batch.is_some()),
                "only the subgradient solver has epochs and batches",
            ),
        ])
    }

    pub(super) fn solver(
        self,
        settings: &Settings,
        method: Method,
    ) -> Result<widemargin_primal::Solver<'static>, Error> {
        let Settings { tolerance, gap, seed, level, .. } = *settings;
        let solver = widemargin_primal::Solver::new().method(method).seed(seed).simd(level);
        let solver = tolerance.map_or(solver, |tolerance| solver.tolerance(tolerance));
        let solver = gap.map_or(solver, |gap| solver.gap(gap));
        let solver = self.epochs.map_or(solver, |epochs| solver.epochs(epochs));
        let solver = self.batch.map_or(solver, |rows| solver.batch(rows));
        solver.check().map_err(primal::error).map(|()| solver)
    }
}

/// Defines the setters, for a type with a field `linear`.
macro_rules! linear_setters {
    () => {
        /// The loss. Any but the default hinge needs the linear kernel and a solver other than SMO.
        pub fn loss(mut self, loss: crate::Loss) -> Self {
            self.linear.loss = loss;
            self
        }

        /// Whether `f(x)` has a bias `b`, which is never penalised. On by default. A regression can go
        /// without one only under the linear kernel, and a solver other than SMO.
        pub fn bias(mut self, has_bias: bool) -> Self {
            self.linear.lacks_bias = !has_bias;
            self
        }

        /// The solver. All of them minimise the same objective. The default is [`Solver::Auto`](crate::Solver::Auto).
        pub fn solver(mut self, solver: crate::Solver) -> Self {
            self.linear.solver = solver;
            self
        }

        /// The subgradient solver's passes over the data, or their limit if a [gap](Self::gap) is set.
        /// By default it makes enough to visit four million rows, from 10 to 1,000, or to reach the
        /// gap.
        pub fn epochs(mut self, epochs: u64) -> Self {
            self.linear.epochs = Some(epochs);
            self
        }

        /// The rows in each of the subgradient solver's steps: 1 by default, which needs the fewest
        /// epochs. `usize::MAX` means all. On a [`Spool`](crate::Spool), a large step is taken in parts, as its rows
        /// are read.
        pub fn batch(mut self, rows: usize) -> Self {
            self.linear.batch = Some(rows);
            self
        }
    };
}
pub(super) use linear_setters;
