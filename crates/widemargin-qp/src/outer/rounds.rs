//! The three kinds of round. Each takes a feasible step, and brings the active gradients up to date.

use std::iter::zip;

use widemargin_core::lanes::Real;

use super::neighbourhoods::Candidates;
use super::shrinking::ActiveSet;
use super::state::{OuterLoop, Run};
use crate::block::{BlockGoal, BlockPool, BlockProgress, BlockStep};
use crate::error::Halt;
use crate::linalg::{LargeFactor, SparseVector};
use crate::problem::Survey;
use crate::verify::LastCheck;
use crate::{Audit, admm, tuning};

/// What a round of working sets did, and the variables that it moved.
pub(super) type Round = (BlockProgress, Vec<usize>);

/// The steps of some working sets added up, with the change that they make to the active gradients.
struct JointStep {
    moves: Vec<(usize, f64)>,
    step: SparseVector,
    changes: Vec<f64>,
    decrease: f64,
}

impl<T: Real> OuterLoop<'_, '_, '_, T> {
    /// Solves one working set of the worst violators, which holds the worst pair.
    pub(super) fn round_of_violators(
        &mut self,
        survey: &Survey,
        max_steps: u64,
    ) -> Result<Round, Halt> {
        self.selector.select(
            &self.run.iterate,
            &self.active.members,
            &survey.extremes,
            self.source,
        );
        let reduction = match self.selector.working_set.len() == self.active.members.len() {
            true if self.is_first_warm_round() => tuning::WARM_BLOCK_REDUCTION,
            true => tuning::WHOLE_BLOCK_REDUCTION,
            false => tuning::BLOCK_REDUCTION,
        };
        let target = (reduction * survey.violation)
            .max(tuning::BLOCK_TARGET_SHARE * self.reachable_target());
        let (Run { iterate, diagonal, monitor, .. }, block) =
            (&mut *self.run, &mut self.blocks.first);
        let rows = block.load(iterate, diagonal, &self.selector.working_set)?;
        block.columns.open(rows, self.source, monitor)?;
        let progress = block.solve(target, max_steps, tuning::MAX_NEWTON_TIME)?;
        block.columns.close(self.source);

        // A block of all active variables already has every value that the update needs.
        let is_whole = block.members().count() == self.active.members.len();
        if is_whole {
            block.update_product(iterate);
        }
        let step = block.store(iterate);
        self.count_round(progress);
        if is_whole {
            self.error_bound.record(&step);
        } else {
            self.update_active_rows(&step)?;
        }
        // Random selection would waste prefetched columns, which are costly.
        if !self.source.plan.prefetches {
            self.selector.decide_sampling(&self.run.iterate, &step.indices);
        }
        Ok((progress, step.indices))
    }

    /// Solves several sets of neighbours at once. It takes all of their steps if together they gain at least
    /// what the best one does, and otherwise only that one. A shortened step would leave variables just off their bounds.
    /// Returns `None` if there are no such sets.
    pub(super) fn round_of_neighbourhoods(
        &mut self,
        survey: &Survey,
        max_steps: u64,
    ) -> Result<Option<Round>, Halt> {
        let target = (tuning::BLOCK_REDUCTION * survey.violation)
            .max(tuning::NEIGHBOURHOOD_TARGET_SHARE * self.reachable_target());
        let (Run { iterate, diagonal, monitor, .. }, active) =
            (&*self.run, &self.active.members[..]);
        let (extremes, multipliers) =
            (&survey.extremes[..], &survey.multipliers(iterate, active)[..]);
        let candidates = Candidates { iterate, diagonal, active, extremes, multipliers, target };
        let mut sets = self.neighbourhoods.select(&candidates, self.source);
        if sets.is_empty() {
            return Ok(None);
        }
        sets.truncate(max_steps.try_into().unwrap_or(usize::MAX));
        self.selector.forget_crowding();
        let goal = BlockGoal { multipliers, target, max_steps };
        let mut steps =
            self.blocks.solve(&sets, (iterate, diagonal), self.source, goal, monitor)?;
        let mut progress: BlockProgress = steps.iter().map(|step| step.progress).sum();
        self.count_round(progress);

        steps.retain(|step| !step.moves.is_empty());
        steps.sort_by(|a, b| b.progress.decrease.total_cmp(&a.progress.decrease));
        let mut joint = self.add_up(&steps, multipliers)?;
        let are_compatible = steps.len() < 2 || joint.decrease >= steps[0].progress.decrease;
        if !are_compatible {
            joint = self.add_up(&steps[..1], multipliers)?;
        }
        self.neighbourhoods.record(steps.len(), are_compatible);
        self.run.work.neighbourhoods += if are_compatible { steps.len() as u64 } else { 1 };

        self.run.iterate.move_to(&joint.moves);
        self.run.iterate.add_to_product(&self.active.members, joint.changes);
        self.error_bound.record(&joint.step);
        progress.decrease = joint.decrease;
        Ok(Some((progress, joint.step.indices)))
    }

    fn add_up(&mut self, steps: &[BlockStep], multipliers: &[f64]) -> Result<JointStep, Halt> {
        let (Run { iterate, monitor, .. }, active) = (&*self.run, &self.active.members);
        let mut moves = Vec::from_iter(steps.iter().flat_map(|step| &step.moves).copied());
        moves.sort_by_key(|&(i, _)| i);
        let step = iterate.step_to(&moves);
        let changes = self.source.active_product(active, &step, monitor)?;
        let mut position = 0;
        let gain = |(&i, change): (&usize, &f64)| {
            position += active[position..].iter().take_while(|&&k| k < i).count();
            -change * (iterate.reduced_gradient(i, multipliers) + changes[position] / 2.0)
        };
        let decrease = zip(&step.indices, &step.values).map(gain).sum();
        Ok(JointStep { moves, step, changes, decrease })
    }

    /// Goes on from ADMM's point if that is better. Its `Qx` is exact, so the run then starts afresh.
    pub(super) fn round_of_admm(&mut self) -> Result<(), Halt> {
        let Run { settings, iterate, diagonal, rule, last_check, monitor, work, .. } =
            &mut *self.run;
        let target = rule.target.min(rule.goal(iterate, &Audit::new(iterate)?));
        self.blocks = BlockPool::new(settings.level);
        let capacity = LargeFactor::capacity(settings.memory);
        let outcome = self.source.with_memory_freed(|| {
            admm::solve(
                iterate,
                (diagonal, settings.level),
                (target, capacity),
                monitor,
                &mut work.factors,
            )
        });
        work.iterations = monitor.progress.iterations;
        // Where ADMM fails, as for lack of memory, the other methods may yet succeed.
        let better =
            outcome.or_else(|halt| if let Halt::Stop(_) = halt { Err(halt) } else { Ok(None) })?;
        if let Some(better) = better {
            (*last_check, *iterate) = (LastCheck::exact(&better), better);
            self.error_bound.reset();
            self.active = ActiveSet::all(diagonal.len());
            self.stall.forget_progress();
        }
        Ok(())
    }

    fn count_round(&mut self, progress: BlockProgress) {
        self.run.work.add_round(progress, T::IS_SINGLE);
        self.run.monitor.progress.iterations = self.run.work.iterations;
    }
}
