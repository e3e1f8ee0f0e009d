//! Limits, progress reports and cancellation for a running solver, and the reasons that it stops.

use std::fmt;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

/// Why a solver ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stop {
    /// The stopping rule holds.
    Converged,
    /// A method that was not asked to certify optimality has run all of its planned iterations.
    Completed,
    /// No solver ran: the solution came from elsewhere, such as an imported model file.
    Given,
    /// The iteration limit was reached first.
    IterationLimit,
    /// The time limit was reached first.
    TimeLimit,
    /// The observer asked to stop.
    Cancelled,
    /// More work would not help: progress is below rounding error, or is far too slow.
    Stalled,
    /// The solution is zero up to rounding error, so it carries no information.
    Vanished,
}

impl Stop {
    /// A stable name for scripts and files: `converged`, `completed`, `given`, `iteration_limit`,
    /// `time_limit`, `cancelled`, `stalled` or `vanished`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Converged => "converged",
            Self::Completed => "completed",
            Self::Given => "given",
            Self::IterationLimit => "iteration_limit",
            Self::TimeLimit => "time_limit",
            Self::Cancelled => "cancelled",
            Self::Stalled => "stalled",
            Self::Vanished => "vanished",
        }
    }

    /// Whether the work ended as planned, and was not cut short.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Converged | Self::Completed | Self::Given)
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::IterationLimit => "reached the iteration limit",
            Self::TimeLimit => "reached the time limit",
            other => other.name(),
        })
    }
}

/// How far a computation has come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The iterations that the reporting solver has taken.
    pub iterations: u64,
    /// Its latest estimate of the largest violation of the optimality conditions.
    pub violation: Option<f64>,
    /// How far that has come, from its largest value (0) to the tolerance (1), on a logarithmic scale.
    /// Only SMO reports it. It can fall back, as the violation can rise.
    pub convergence: Option<f64>,
    /// How many of the computation's [`tasks`](Self::tasks) have ended.
    pub tasks_done: usize,
    /// How many separate problems the computation has; 0 from a solver that runs alone.
    pub tasks: usize,
}

/// A callback that sees [`Progress`], and cancels by returning [`ControlFlow::Break`].
/// It is called often and from any worker thread, so it should be quick.
pub type Observer<'a> = dyn Fn(&Progress) -> ControlFlow<()> + Sync + 'a;

/// The limits and the observer that a caller gives to a solver. The default sets no limit.
#[derive(Clone, Copy, Default)]
#[must_use]
pub struct Control<'a> {
    max_iterations: Option<u64>,
    deadline: Option<Instant>,
    observer: Option<&'a Observer<'a>>,
}

impl<'a> Control<'a> {
    /// No limits and no observer.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops after this many iterations.
    pub fn max_iterations(self, iterations: u64) -> Self {
        Self { max_iterations: Some(iterations), ..self }
    }

    /// Stops once this much time has passed, counted from this call.
    pub fn deadline_in(self, limit: Duration) -> Self {
        Self { deadline: Instant::now().checked_add(limit), ..self }
    }

    /// Reports progress to `observer`, which may cancel.
    pub fn observer(self, observer: &'a Observer<'a>) -> Self {
        Self { observer: Some(observer), ..self }
    }

    /// The same control with its time limit, if any, ending `grace` later.
    #[doc(hidden)]
    pub fn extended_by(self, grace: Duration) -> Self {
        Self { deadline: self.deadline.and_then(|end| end.checked_add(grace)), ..self }
    }

    /// How many more iterations are allowed after `done` of them.
    pub fn iterations_left(&self, done: u64) -> u64 {
        self.max_iterations.map_or(u64::MAX, |limit| limit.saturating_sub(done))
    }

    /// Reports `progress`, and fails if the observer cancels or the time is up.
    pub fn poll(&self, progress: &Progress) -> Result<(), Stop> {
        if self.observer.is_some_and(|observe| observe(progress).is_break()) {
            Err(Stop::Cancelled)
        } else if self.deadline.is_some_and(|end| Instant::now() >= end) {
            Err(Stop::TimeLimit)
        } else {
            Ok(())
        }
    }
}

impl fmt::Debug for Control<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Control")
            .field("max_iterations", &self.max_iterations)
            .field("deadline", &self.deadline)
            .finish_non_exhaustive()
    }
}

/// A [`Control`], with the progress of the solver that it limits.
#[derive(Debug)]
pub struct Monitor<'a> {
    /// The caller's limits.
    pub control: Control<'a>,
    /// What the observer is shown next.
    pub progress: Progress,
    largest_violation: f64,
}

impl<'a> Monitor<'a> {
    /// Starts with no progress.
    pub fn new(control: Control<'a>) -> Self {
        Self { control, progress: Progress::default(), largest_violation: 0.0 }
    }

    /// Sets the violation that the observer is shown, and how far it has come towards `target`.
    pub fn report_violation(&mut self, violation: f64, target: f64) {
        self.largest_violation = self.largest_violation.max(violation);
        let left = || (violation / target).ln() / (self.largest_violation / target).ln();
        let convergence = if violation > target { 1.0 - left() } else { 1.0 };
        self.progress.violation = Some(violation);
        self.progress.convergence =
            Some(convergence).filter(|share| share.is_finite() && target.is_finite());
    }

    /// Reports the progress, and fails if the observer cancels or the time is up.
    pub fn poll(&self) -> Result<(), Stop> {
        self.control.poll(&self.progress)
    }

    /// Starts an iteration, if the limits allow one.
    pub fn next_iteration(&mut self) -> Result<(), Stop> {
        self.poll()?;
        if self.control.iterations_left(self.progress.iterations) == 0 {
            return Err(Stop::IterationLimit);
        }
        self.progress.iterations += 1;
        Ok(())
    }
}
