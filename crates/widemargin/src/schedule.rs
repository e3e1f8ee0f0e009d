//! Runs a fit's binary problems side by side, under one memory budget and one set of limits.

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use widemargin_core::{Control, Observer, Progress};

use crate::Error;
use crate::dual::Solved;
use crate::machine::Fit;

/// The budget is split at least this many ways, if the problems' copies of the data allow.
const LANES: usize = 4;

/// How the budget is shared. It does not depend on the number of threads, because a problem's share
/// decides what it caches, and so the last bits of its result.
pub(crate) struct Shares {
    /// The most problems that run at once.
    lanes: usize,
    /// The bytes that each may use for kernel values.
    pub(crate) bytes: usize,
}

impl Shares {
    /// `copy` and `wanted` are the largest problem's [appetite](crate::gram::Gram::appetite).
    pub(crate) fn new(budget: usize, problems: usize, (copy, wanted): (usize, usize)) -> Self {
        let sated = budget / copy.saturating_add(wanted).max(1);
        let possible = budget / (2 * copy + (1 << 20));
        let lanes = sated.max(LANES.min(possible)).clamp(1, problems);
        // One copy of the rows counts as data; further ones come out of the budget.
        Self { lanes, bytes: budget.saturating_sub((lanes - 1) * copy) / lanes }
    }
}

/// Calls `solve` for each problem. Once the fit is cancelled or out of time, those that have not
/// started are left empty.
pub(crate) fn run(
    problems: usize,
    shares: &Shares,
    limits: Control<'_>,
    observer: Option<&Observer<'_>>,
    solve: impl Fn(usize, Control<'_>) -> Result<Solved, Error> + Sync,
) -> Result<Vec<Solved>, Error> {
    let (next, done) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let (cancelled, failure) = (OnceLock::new(), OnceLock::new());
    let relay = |progress: &Progress| {
        let mut progress = *progress;
        (progress.tasks_done, progress.tasks) = (done.load(Relaxed), problems);
        if failure.get().is_some() || observer.is_some_and(|observe| observe(&progress).is_break())
        {
            cancelled.get_or_init(|| ());
        }
        cancelled.get().map_or(ControlFlow::Continue(()), |()| ControlFlow::Break(()))
    };
    let control = limits.observer(&relay);

    let results: Vec<OnceLock<Solved>> = (0..problems).map(|_| OnceLock::new()).collect();
    (0..shares.lanes.min(rayon::current_num_threads())).into_par_iter().with_max_len(1).for_each(
        |_| {
            for problem in
                std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&k| k < problems)
            {
                let solved = match control.poll(&Progress::default()) {
                    Ok(()) => solve(problem, control),
                    Err(stop) => Ok((Fit::unstarted(stop), Vec::new())),
                };
                match solved {
                    Ok(solved) => drop(results[problem].set(solved)),
                    Err(error) => drop(failure.set(error)),
                }
                done.fetch_add(1, Relaxed);
            }
        },
    );
    match failure.into_inner() {
        Some(error) => Err(error),
        None => Ok(results.into_iter().filter_map(OnceLock::into_inner).collect()),
    }
}
