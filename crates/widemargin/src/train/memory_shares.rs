//! Divides a memory budget among problems, and runs as many at once as there are shares.
//!
//! The division does not depend on the number of threads, because a problem's share decides what
//! it caches, and so the last bits of its result.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use widemargin_core::memory::{self, OutOfMemory};

use crate::problem::MemoryNeed;
use crate::tuning::{ENOUGH_CACHE_DIVISOR, MIN_SHARE_BYTES, MIN_SLOTS_PER_THREAD, USUAL_SHARES};

pub(crate) struct MemoryShares {
    /// The number of shares, which is the most problems that run at once.
    pub(crate) count: usize,
    /// The bytes that each problem may use beyond its fixed need.
    pub(crate) bytes: usize,
}

impl MemoryShares {
    /// `need` is that of the largest problem.
    pub(crate) fn new(budget: usize, problems: usize, need: MemoryNeed) -> Self {
        let enough = need.fixed.saturating_add(need.useful / ENOUGH_CACHE_DIVISOR).max(1);
        Self::at_least((budget / enough).clamp(2, USUAL_SHARES), budget, problems, need)
    }

    /// Makes `goal` shares if the fixed needs allow, or more if each can have all it could use.
    pub(crate) fn at_least(goal: usize, budget: usize, problems: usize, need: MemoryNeed) -> Self {
        let MemoryNeed { fixed, useful } = need;
        let fully_cached = budget / fixed.saturating_add(useful).max(1);
        let possible = budget / (2 * fixed + MIN_SHARE_BYTES);
        let count = fully_cached.max(goal.min(possible)).min(problems).max(1);
        // One copy of the rows counts as data; further ones come out of the budget.
        Self { count, bytes: budget.saturating_sub((count - 1) * fixed) / count }
    }

    fn concurrent_problems(&self) -> usize {
        self.count.min(rayon::current_num_threads())
    }

    /// Checks that all the problems that run at once could each allocate this many bytes.
    pub(crate) fn probe(&self, bytes: usize) -> Result<(), OutOfMemory> {
        memory::probe(bytes.saturating_mul(self.concurrent_problems()))
    }

    /// Calls `solve` for each problem. They start in order, and their results are in that order.
    pub(crate) fn run<T: Send + Sync>(
        &self,
        problems: usize,
        solve: impl Fn(usize) -> T + Sync,
    ) -> Vec<T> {
        let next = AtomicUsize::new(0);
        let slots = (0..problems).into_par_iter().with_min_len(MIN_SLOTS_PER_THREAD);
        let results: Vec<_> = slots.map(|_| OnceLock::new()).collect();
        (0..self.concurrent_problems()).into_par_iter().with_max_len(1).for_each(|_| {
            let queue = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            for problem in queue.take_while(|&problem| problem < problems) {
                results[problem].get_or_init(|| solve(problem));
            }
        });
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }
}
