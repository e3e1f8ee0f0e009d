//! Chooses the working set: the free variables of the last one, and the worst violators.
//!
//! The worst violators tend to resemble each other. While many variables still go from bound to bound,
//! a set of them overshoots and few of them move, so a random sample of the violators is taken instead.
//!
//! When columns are costly, all cached variables may take part, but a round admits only a few
//! others. So a column is computed only when the cached variables have done what they can, and few
//! are computed that the solution does not need.

use widemargin_core::lanes::Real;

use crate::columns::ColumnSource;
use crate::problem::{Extremes, Iterate};
use crate::tuning::{self, CROWDED_ROUNDS_TO_GROW, MAX_GROUPS_PER_ROUND, MIN_VARIABLES_PER_GROUP};

/// Fibonacci hashing: multiples of 2⁶⁴ over the golden ratio spread consecutive numbers evenly.
fn hash(value: u64) -> u64 {
    value.wrapping_mul(0x9E37_79B9_7F4A_7C15)
}

#[derive(Default)]
pub(super) struct Selector {
    /// Its newest members come first.
    pub(super) working_set: Vec<usize>,
    is_chosen: Vec<bool>,
    /// The rounds in a row that had more free variables than they could keep.
    crowded_rounds: usize,
    /// Whether the next set is to be a random sample of the violators, and the seed for that.
    is_sampling: bool,
    seed: u64,
}

impl Selector {
    pub(super) fn new(variables: usize) -> Self {
        Self { is_chosen: vec![false; variables], ..Self::default() }
    }

    /// Chooses the next working set, as large as the source has room for. It always holds the worst pair.
    pub(super) fn select<T: Real>(
        &mut self,
        iterate: &Iterate<'_>,
        active: &[usize],
        extremes: &[Extremes],
        source: &mut ColumnSource<'_, T>,
    ) {
        if self.crowded_rounds >= CROWDED_ROUNDS_TO_GROW {
            self.crowded_rounds = 0;
            source.grow_working_set();
        }
        let (size, max_uncached) = source.begin_round(active);
        let all_fit = active.len() <= size && extremes.len() <= MAX_GROUPS_PER_ROUND;
        if all_fit && active.iter().filter(|&&i| !source.is_cached(i)).count() <= max_uncached {
            return active.clone_into(&mut self.working_set);
        }
        let groups = worst_groups(extremes, size);
        let mut kept = self.keep_free(iterate, &groups, size);

        // Each group fills two equal shares of the rest: with variables to move up, and to move down.
        let share = |total: usize| (total / (2 * groups.len())).max(1);
        let counts = [share(max_uncached), share(size - kept.len())];
        let group_of = &iterate.problem.group;
        for &group in &groups {
            let Extremes { min_up, max_down } = extremes[group];
            let free = kept.iter().find(|&&i| group_of[i] == group);
            let multiplier = free.map_or(min_up.midpoint(max_down), |&i| iterate.gradient(i));
            // A variable's slope is that of the objective as it moves, so the worst violator's is the least.
            let (worst_up, worst_down) = (min_up - multiplier, multiplier - max_down);
            // Only a variable that forms a violating pair with the worst of the other side is of use.
            let queues = |max_slope| counts.map(|count| LeastKeys::new(count, max_slope));
            let (mut ups, mut downs) = (queues(max_down - multiplier), queues(multiplier - min_up));
            for &i in active {
                if group_of[i] == group && !self.is_chosen[i] {
                    let (up, down) = iterate.masked_gradients(i);
                    let queue = usize::from(source.is_cached(i));
                    ups[queue].offer(self.key(up - multiplier, worst_up, i), i);
                    downs[queue].offer(self.key(multiplier - down, worst_down, i), i);
                }
            }
            for [uncached, mut all] in [ups, downs] {
                uncached.finish().for_each(|(key, i)| all.offer(key, i));
                let is_new = |&i: &usize| !std::mem::replace(&mut self.is_chosen[i], true);
                self.working_set.extend(all.finish().map(|(_, i)| i).filter(is_new));
            }
        }
        self.working_set.append(&mut kept);
        self.working_set.iter().for_each(|&i| self.is_chosen[i] = false);
    }

    /// Keeps the working set from growing, since sets of neighbours serve the free variables that it cannot.
    pub(super) fn forget_crowding(&mut self) {
        self.crowded_rounds = 0;
    }

    /// Empties the last working set, and returns its free variables in these `groups`. Keeping them
    /// stops a round from undoing the last one. They must leave room for a new pair.
    fn keep_free(&mut self, iterate: &Iterate<'_>, groups: &[usize], size: usize) -> Vec<usize> {
        let mut kept = std::mem::take(&mut self.working_set);
        kept.retain(|&i| iterate.is_free(i) && groups.contains(&iterate.problem.group[i]));
        let room = (size / tuning::SLOTS_PER_KEPT_VARIABLE).min(size - 2);
        self.crowded_rounds = if kept.len() > room { self.crowded_rounds + 1 } else { 0 };
        kept.truncate(room);
        kept.iter().for_each(|&i| self.is_chosen[i] = true);
        kept
    }

    /// Decides from the variables that the last round has moved whether the next set is a random sample.
    pub(super) fn decide_sampling(&mut self, iterate: &Iterate<'_>, moved: &[usize]) {
        let free = moved.iter().filter(|&&i| iterate.is_free(i)).count();
        self.is_sampling = free < tuning::SAMPLING_FREE_PER_BOUND * (moved.len() - free);
        self.seed += 1;
    }

    /// A variable's rank is its slope. While sampling, each violator but the worst gets a random one instead.
    #[inline]
    fn key(&self, slope: f64, worst: f64, variable: usize) -> f64 {
        let random = hash(variable as u64 ^ hash(self.seed)) >> 32;
        let is_random = self.is_sampling & (slope < 0.0) & (slope > worst);
        if is_random { worst * random as f64 / (1_u64 << 32) as f64 } else { slope }
    }
}

/// The groups that a working set of this `size` serves, the one with the largest violation first.
fn worst_groups(extremes: &[Extremes], size: usize) -> Vec<usize> {
    let violation = |group: usize| extremes[group].violation();
    let mut groups: Vec<_> = (0..extremes.len()).filter(|&k| violation(k) > 0.0).collect();
    groups.sort_by(|&a, &b| violation(b).total_cmp(&violation(a)));
    groups.truncate((size / MIN_VARIABLES_PER_GROUP).clamp(1, MAX_GROUPS_PER_ROUND));
    groups
}

/// Finds the `count` variables with the least keys, up to a maximum key, in one pass. Ties are
/// broken by a hash, so that the choice spreads evenly over sorted input.
struct LeastKeys {
    count: usize,
    /// The key and hash that a new variable must be below.
    cutoff: (f64, u64),
    found: Vec<((f64, u64), usize)>,
}

impl LeastKeys {
    fn new(count: usize, max_key: f64) -> Self {
        Self { count, cutoff: (max_key, u64::MAX), found: Vec::new() }
    }

    #[inline]
    fn offer(&mut self, key: f64, variable: usize) {
        let rank = (key, hash(variable as u64));
        if key <= self.cutoff.0 && rank < self.cutoff {
            self.found.push((rank, variable));
            if self.found.len() == tuning::SELECTION_SLACK * self.count {
                self.prune();
            }
        }
    }

    fn prune(&mut self) {
        if self.found.len() > self.count {
            let (_, next, _) = self.found.select_nth_unstable_by(self.count, |(a, _), (b, _)| {
                a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))
            });
            self.cutoff = next.0;
            self.found.truncate(self.count);
        }
    }

    fn finish(mut self) -> impl Iterator<Item = (f64, usize)> {
        self.prune();
        self.found.into_iter().map(|((key, _), variable)| (key, variable))
    }
}
