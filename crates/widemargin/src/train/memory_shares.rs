//! Runs a fit's problems side by side, under one memory budget and one set of limits.

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use rayon::prelude::*;
use widemargin_core::memory::{self, OutOfMemory};
use widemargin_core::{Control, Observer, Progress, Stop};

use crate::Error;
use crate::problem::solved::Solved;

/// The budget is split at least this many ways, if the problems' copies of the data and their caches allow.
pub(crate) const LANES: usize = 4;

/// How the budget is shared. It does not depend on the number of threads, because a problem's share
/// decides what it caches, and so the last bits of its result.
pub(crate) struct Shares {
    /// The most problems that run at once.
    pub(crate) lanes: usize,
    /// The bytes that each may use for kernel values.
    pub(crate) bytes: usize,
}

impl Shares {
    /// From the largest problem's [appetite](crate::dual::gram::matrix::Gram::appetite).
    pub(crate) fn new(budget: usize, problems: usize, appetite: (usize, usize)) -> Self {
        // A tenth of all that a cache could use holds the columns of most solutions. Less would compute them twice.
        let comfortable = budget / appetite.0.saturating_add(appetite.1 / 10).max(1);
        Self::at_least(comfortable.clamp(2, LANES), budget, problems, appetite)
    }

    /// With another number of ways than the usual.
    pub(crate) fn at_least(
        ways: usize,
        budget: usize,
        problems: usize,
        (copy, wanted): (usize, usize),
    ) -> Self {
        let sated = budget / copy.saturating_add(wanted).max(1);
        let possible = budget / (2 * copy + (1 << 20));
        let lanes = sated.max(ways.min(possible)).min(problems).max(1);
        // One copy of the rows counts as data; further ones come out of the budget.
        Self { lanes, bytes: budget.saturating_sub((lanes - 1) * copy) / lanes }
    }

    /// As many lanes as there are threads for.
    fn running(&self) -> usize {
        self.lanes.min(rayon::current_num_threads())
    }

    /// Checks that each of the problems that run at once could have so many bytes.
    pub(crate) fn probe(&self, bytes: usize) -> Result<(), OutOfMemory> {
        memory::probe(bytes.saturating_mul(self.running()))
    }

    /// Starts the problems in order.
    pub(crate) fn run<T: Send + Sync>(
        &self,
        problems: usize,
        solve: impl Fn(usize) -> T + Sync,
    ) -> Vec<T> {
        let (next, results) =
            (AtomicUsize::new(0), Vec::from_iter((0..problems).map(|_| OnceLock::new())));
        let lanes = (0..self.running()).into_par_iter();
        lanes.with_max_len(1).for_each(|_| {
            let tickets = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            for problem in tickets.take_while(|&problem| problem < problems) {
                results[problem].get_or_init(|| solve(problem));
            }
        });
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }
}

/// The caller's hold on a fit of several problems.
pub(crate) struct Schedule<'a> {
    problems: usize,
    limits: Control<'a>,
    observer: Option<&'a Observer<'a>>,
    done: AtomicUsize,
    is_cancelled: AtomicBool,
}

impl<'a> Schedule<'a> {
    pub(crate) fn new(
        problems: usize,
        limits: Control<'a>,
        observer: Option<&'a Observer<'a>>,
    ) -> Self {
        Self { problems, limits, observer, done: 0.into(), is_cancelled: false.into() }
    }

    /// Tells the observer of one problem's progress. Cancelling once cancels them all.
    pub(crate) fn relay(&self, progress: &Progress) -> ControlFlow<()> {
        let mut progress = *progress;
        (progress.tasks_done, progress.tasks) = (self.done.load(Relaxed), self.problems);
        let cancels = self.observer.is_some_and(|observe| observe(&progress).is_break());
        if self.is_cancelled.fetch_or(cancels, Relaxed) || cancels {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    pub(crate) fn count_done(&self, problems: usize) {
        self.done.fetch_add(problems, Relaxed);
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Relaxed)
    }

    /// Calls `solve` for each problem. Once the fit is cancelled or out of time, those that have not
    /// started are left to `unstarted`. An error cancels only later problems, so that it is always the first.
    pub(crate) fn run<T: Default + Send + Sync>(
        &self,
        shares: &Shares,
        unstarted: impl Fn(usize, Stop) -> Solved + Sync,
        solve: impl Fn(usize, Control<'_>) -> Result<(Solved, T), Error> + Sync,
    ) -> Result<(Vec<Solved>, Vec<T>), Error> {
        let first_failure = AtomicUsize::new(usize::MAX);
        let work = |problem: usize| {
            let relay = |progress: &Progress| {
                if problem > first_failure.load(Relaxed) {
                    ControlFlow::Break(())
                } else {
                    self.relay(progress)
                }
            };
            let control = self.limits.observer(&relay);
            let result = match control.poll(&Progress::default()) {
                Ok(()) => solve(problem, control),
                Err(stop) => Ok((unstarted(problem, stop), T::default())),
            };
            if result.is_err() {
                first_failure.fetch_min(problem, Relaxed);
            }
            self.count_done(1);
            result
        };
        shares.run(self.problems, work).into_iter().collect()
    }
}
