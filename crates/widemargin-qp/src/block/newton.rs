//! A run of Newton steps within a block: when it starts, which variables join the
//! [free set](super::free_set), and when it ends.

use widemargin_core::lanes::Real;

use super::free_set::{FreeSet, FreeVariable};
use super::simd;
use super::state::{Block, BlockProgress};
use crate::tuning::{self, NEWTON_TIME_RATIO};

impl<T: Real> Block<'_, T> {
    /// Whether SMO has made many steps, which have taken at least as long as a factorisation would.
    pub(super) fn is_newton_due(&self, smo_steps: usize) -> bool {
        smo_steps >= tuning::smo_steps_before_newton(self.free_count)
            && self.newton_budget >= tuning::factorisation_time(self.free_count as f64)
    }

    /// Goes on until no pair violates the KKT conditions by more than `target`, or time or steps run out.
    pub(super) fn run_newton(
        &mut self,
        target: f64,
        (max_steps, max_time): (u64, f64),
        progress: &mut BlockProgress,
    ) {
        let max_time = (NEWTON_TIME_RATIO * self.newton_budget).min(max_time);
        self.newton_budget = self.newton_budget.min(max_time / NEWTON_TIME_RATIO);
        let Some(mut free) = self.factor_free_variables() else {
            self.newton_budget -= max_time;
            return;
        };
        loop {
            let residual = |k: usize| self.residual[k].to_f64() * self.unit;
            let (moves, decrease) = free.minimise(&self.variables, residual, max_time);
            self.apply(&moves);
            free.time += tuning::residual_update_time(moves.len(), self.len());
            progress.decrease += decrease;
            progress.newton_steps += 1;

            let Some(entering) = self.select_entering(&free, target) else { break };
            let is_stuck = decrease == 0.0 && free.members.len() > self.segments.len();
            if is_stuck || progress.steps >= max_steps || free.time >= max_time {
                break;
            }
            for variable in entering {
                self.columns.fetch(Some(variable.position));
                free.add(variable, self.columns.get(Some(variable.position)));
            }
            progress.steps += 1;
        }
        self.newton_budget -= free.time / NEWTON_TIME_RATIO;
        progress.time += free.time;
        self.select_up_variables();
    }

    /// Every position of the block, as the free set would hold it.
    fn candidates(&self) -> impl Iterator<Item = FreeVariable> {
        self.segments.iter().enumerate().flat_map(|(s, segment)| {
            let group = segment.has_sum.then_some(s);
            segment.range.clone().map(move |position| FreeVariable { position, group })
        })
    }

    fn factor_free_variables(&mut self) -> Option<FreeSet> {
        let is_free = |v: &FreeVariable| self.variables[v.position].can_move().is_free();
        let free: Vec<_> = self.candidates().filter(is_free).collect();
        free.iter().for_each(|variable| self.columns.fetch(Some(variable.position)));
        FreeSet::new(self.level, free, self.segments.len(), |k| self.columns.get(Some(k)))
    }

    /// The worst violators outside the free set, or `None` if no variable violates by more than
    /// half of `target`, and so no pair by more than all of it.
    fn select_entering(&self, free: &FreeSet, target: f64) -> Option<Vec<FreeVariable>> {
        let residual = |variable: &FreeVariable| self.residual[variable.position].to_f64();
        let means = free.group_means(free.members.iter().map(residual));
        let mut is_member = vec![false; self.len()];
        free.members.iter().for_each(|member| is_member[member.position] = true);
        let (mut violators, mut is_optimal) = (Vec::new(), true);
        for variable in self.candidates() {
            let k = variable.position;
            let excess = residual(&variable) - variable.group.map_or(0.0, |group| means[group]);
            let violation =
                (excess + self.up_mask[k].to_f64()).max(self.down_mask[k].to_f64() - excess);
            // A group without free variables has a mean of NaN, fails this test, and is left to SMO.
            if violation > target / 2.0 {
                is_optimal = false;
                violators.extend((!is_member[k]).then_some((violation, variable)));
            }
        }
        let limit = tuning::max_entering(free.members.len());
        if violators.len() > limit {
            violators.select_nth_unstable_by(limit, |a, b| b.0.total_cmp(&a.0));
        }
        (!is_optimal).then(|| violators.into_iter().take(limit).map(|(_, v)| v).collect())
    }

    /// Gives the variables at these positions new values, and updates the residual.
    fn apply(&mut self, moves: &[(usize, f64)]) {
        let change = |k: usize, x: f64| self.in_units(x - self.variables[k].x);
        let columns = &self.columns;
        let terms: Vec<_> =
            moves.iter().map(|&(k, x)| (columns.get(Some(k)), change(k, x))).collect();
        simd::subtract_columns(self.level, &mut self.residual, &terms);
        moves.iter().for_each(|&(k, x)| self.set(k, x));
    }
}
