//! Solves disjoint working sets at the same time, each as if the others stood still.
//!
//! Every set keeps its own sums, so any of the steps can be added up (Hsieh, Si and Dhillon 2017). A step depends
//! only on its set, and not on which thread or buffer computed it.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use widemargin_core::lanes::Real;
use widemargin_core::{Monitor, SimdLevel};

use super::{Block, BlockProgress};
use crate::columns::ColumnSource;
use crate::error::Halt;
use crate::problem::Iterate;
use crate::tuning::{MAX_POOLED_NEWTON_TIME, OVER_RELAXATION};

/// The new values of the variables that one working set has moved.
pub(crate) struct BlockStep {
    pub(crate) moves: Vec<(usize, f64)>,
    pub(crate) progress: BlockProgress,
    newton_budget: f64,
}

/// How far each working set is to be solved.
#[derive(Clone, Copy)]
pub(crate) struct BlockGoal<'a> {
    /// An estimate of each group's `λ`.
    pub(crate) multipliers: &'a [f64],
    pub(crate) target: f64,
    pub(crate) max_steps: u64,
}

/// A block for each thread that may work at once.
pub(crate) struct BlockPool<'a, T> {
    /// It also serves a round with one working set.
    pub(crate) first: Block<'a, T>,
    others: Vec<Block<'a, T>>,
}

impl<'a, T: Real> BlockPool<'a, T> {
    pub(crate) fn new(level: SimdLevel) -> Self {
        Self { first: Block::new(level), others: Vec::new() }
    }

    /// Returns the step of each set, which all share `goal.max_steps`. The source's cache is not used.
    pub(crate) fn solve(
        &mut self,
        sets: &[Vec<usize>],
        (iterate, diagonal): (&Iterate<'_>, &[f64]),
        source: &ColumnSource<'a, T>,
        goal: BlockGoal<'_>,
        monitor: &Monitor<'_>,
    ) -> Result<Vec<BlockStep>, Halt> {
        let room = source.plan.blocks_at_once(sets.iter().map(Vec::len).max().unwrap_or(0));
        let at_once = sets.len().min(rayon::current_num_threads()).min(room);
        let others = at_once.saturating_sub(1);
        self.others.resize_with(others.max(self.others.len()).min(room - 1), || {
            Block::new(self.first.level)
        });
        let (pack, newton_budget) = (&*source.pack, self.first.newton_budget);
        let solve = |block: &mut Block<'a, T>, set: &[usize]| {
            monitor.poll()?;
            let rows = block.load(iterate, diagonal, set)?;
            block.columns.open_uncached(rows, pack)?;
            block.newton_budget = newton_budget;
            block.over_relax(OVER_RELAXATION);
            let max_steps = goal.max_steps / sets.len() as u64;
            let mut progress = block.solve(goal.target, max_steps, MAX_POOLED_NEWTON_TIME)?;
            let moves = block.moves(iterate);
            let slope = |&(i, x): &(usize, f64)| {
                (x - iterate.x()[i]) * iterate.reduced_gradient(i, goal.multipliers)
            };
            progress.decrease += (OVER_RELAXATION - 1.0) * moves.iter().map(slope).sum::<f64>();
            Ok(BlockStep { moves, progress, newton_budget: block.newton_budget })
        };

        let (next, results) =
            (AtomicUsize::new(0), Vec::from_iter(sets.iter().map(|_| OnceLock::new())));
        rayon::iter::once(&mut self.first)
            .chain(&mut self.others[..others])
            .with_max_len(1)
            .for_each(|block| {
                let queue = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
                for k in queue.take_while(|&k| k < sets.len()) {
                    results[k].get_or_init(|| solve(block, &sets[k]));
                }
            });
        let steps = results
            .into_iter()
            .filter_map(OnceLock::into_inner)
            .collect::<Result<Vec<_>, Halt>>()?;
        let budgets: f64 = steps.iter().map(|step| step.newton_budget).sum();
        self.first.newton_budget = budgets / steps.len().max(1) as f64;
        Ok(steps)
    }
}
