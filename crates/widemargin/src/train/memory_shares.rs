//! Divides a memory budget among problems, and runs as many at once as it has room for.
//!
//! The division does not depend on the number of threads, because a problem's share decides what
//! it caches, and so the last bits of its result.

use std::sync::{Mutex, OnceLock, PoisonError};

use rayon::Scope;
use rayon::prelude::*;
use widemargin_core::memory::{self, OutOfMemory};

use crate::problem::MemoryNeed;
use crate::tuning::{MIN_SHARE_BYTES, MIN_SHARES, MIN_SLOTS_PER_THREAD};

/// The whole budget, in units fine enough for any share.
const WHOLE: u64 = 1 << 60;

/// The division of a budget, if all problems had the same need.
pub(crate) struct MemoryShares {
    /// The number of shares, which is the most problems that run at once.
    pub(crate) count: usize,
    /// The bytes that each problem may use beyond its fixed need.
    pub(crate) bytes: usize,
}

impl MemoryShares {
    pub(crate) fn new(budget: usize, problems: usize, need: MemoryNeed) -> Self {
        Self::at_least(MIN_SHARES, budget, problems, need)
    }

    /// Makes `goal` shares if the fixed needs allow, or more if each still has enough.
    pub(crate) fn at_least(goal: usize, budget: usize, problems: usize, need: MemoryNeed) -> Self {
        let MemoryNeed { fixed, enough } = need;
        let satisfied = budget / fixed.saturating_add(enough).max(1);
        let possible = budget / (2 * fixed + MIN_SHARE_BYTES);
        let count = satisfied.max(goal.min(possible)).min(problems).max(1);
        // One copy of the rows counts as data; further ones come out of the budget.
        Self { count, bytes: budget.saturating_sub((count - 1) * fixed) / count }
    }

    /// Checks that all the problems that run at once could each allocate this many bytes.
    pub(crate) fn probe(&self, bytes: usize) -> Result<(), OutOfMemory> {
        memory::probe(bytes.saturating_mul(self.count.min(rayon::current_num_threads())))
    }
}

/// Calls `solve` for each problem, which takes one of `shares(problem)` equal parts of the budget. The problems start in order,
/// each once there is room for it and a thread. Their results are in that order.
pub(crate) fn run_in_shares<T: Send + Sync>(
    problems: usize,
    shares: impl Fn(usize) -> usize + Sync,
    solve: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let slots = (0..problems).into_par_iter().with_min_len(MIN_SLOTS_PER_THREAD);
    let results: Vec<_> = slots.map(|_| OnceLock::new()).collect();
    let solve = |problem: usize| _ = results[problem].get_or_init(|| solve(problem));
    if problems == 1 {
        solve(0);
    } else {
        let part = |problem: usize| WHOLE / shares(problem) as u64;
        let free =
            Mutex::new(Free { next: 0, budget: WHOLE, threads: rayon::current_num_threads() });
        let queue = Queue { problems, part: &part, solve: &solve, free };
        rayon::scope(|scope| queue.work(scope, queue.admit(scope, None)));
    }
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// No thread waits for room, since it might be inside the very problem that it waits for. Whichever makes room starts what fits.
struct Queue<'a> {
    problems: usize,
    part: &'a (dyn Fn(usize) -> u64 + Sync),
    solve: &'a (dyn Fn(usize) + Sync),
    free: Mutex<Free>,
}

struct Free {
    next: usize,
    budget: u64,
    threads: usize,
}

/// A problem that may start, and its part of the budget.
type Admitted = (usize, u64);

impl Queue<'_> {
    fn work<'s>(&'s self, scope: &Scope<'s>, mut next: Option<Admitted>) {
        while let Some((problem, part)) = next {
            (self.solve)(problem);
            next = self.admit(scope, Some(part));
        }
    }

    /// Takes back the part of a problem that has `ended`. Returns the first problem that then fits, and spawns any others.
    fn admit<'s>(&'s self, scope: &Scope<'s>, ended: Option<u64>) -> Option<Admitted> {
        let mut free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        free.budget += ended.unwrap_or(0);
        free.threads += usize::from(ended.is_some());
        let mut admitted = std::iter::from_fn(|| {
            let (problem, has_turn) = (free.next, free.next < self.problems && free.threads > 0);
            let part = has_turn.then(|| (self.part)(problem))?;
            *free = Free {
                next: problem + 1,
                budget: free.budget.checked_sub(part)?,
                threads: free.threads - 1,
            };
            Some((problem, part))
        });
        let first = admitted.next();
        admitted.for_each(|other| scope.spawn(move |scope| self.work(scope, Some(other))));
        first
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Condvar;
    use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
    use std::time::Duration;

    use super::*;

    fn on_threads(threads: usize, work: impl FnOnce() + Send) {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work);
    }

    #[test]
    fn the_problems_that_run_at_once_fit_the_budget() {
        let (shares, in_use) =
            (|problem: usize| [1, 8, 8, 2, 3, 24, 4][problem % 7], AtomicU64::new(0));
        for threads in [1, 2, 16] {
            on_threads(threads, || {
                let results = run_in_shares(200, shares, |problem| {
                    let part = 24 / shares(problem) as u64;
                    assert!(in_use.fetch_add(part, SeqCst) + part <= 24);
                    // A thread that waits for its own tasks may start another problem meanwhile.
                    (0..50).into_par_iter().for_each(|_| std::thread::yield_now());
                    in_use.fetch_sub(part, SeqCst);
                    problem
                });
                assert!(results.into_iter().eq(0..200));
            });
        }
    }

    /// Each small problem waits for all eight to have started, or gives up.
    #[test]
    fn a_large_problem_does_not_keep_small_ones_from_running_together() {
        let (started, has_changed) = (Mutex::new(0), Condvar::new());
        let meets_the_others = || {
            let mut count = started.lock().unwrap();
            *count += 1;
            has_changed.notify_all();
            *has_changed
                .wait_timeout_while(count, Duration::from_secs(60), |count| *count < 8)
                .unwrap()
                .0
                == 8
        };
        on_threads(8, || {
            let shares = |problem| if problem == 0 { 1 } else { 8 };
            assert_eq!(
                run_in_shares(9, shares, |problem| problem == 0 || meets_the_others()),
                [true; 9]
            );
        });
    }
}
