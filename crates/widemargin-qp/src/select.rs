//! Chooses the working set: the free variables of the last one, and the worst violators.

use crate::Problem;
use crate::iterate::{Extremes, Iterate};

/// A round serves at most this many groups, the worst first, so that each gets a fair share.
const GROUPS_PER_ROUND: usize = 8;

pub(crate) struct Selector {
    size: usize,
    /// The last working set, its newest members first.
    chosen: Vec<usize>,
    is_chosen: Vec<bool>,
}

impl Selector {
    pub(crate) fn default_size(problem: &Problem<'_>) -> usize {
        let tune = |name: &str, default: usize| {
            std::env::var(name).map_or(default, |v| v.parse().unwrap())
        };
        if problem.matrix.is_costly() { tune("QC", 256) } else { tune("Q", 512) }
    }

    pub(crate) fn new(size: usize, variables: usize) -> Self {
        Self { size, chosen: Vec::new(), is_chosen: vec![false; variables] }
    }

    /// The next working set. It always holds the worst violating pair.
    pub(crate) fn choose(
        &mut self,
        iterate: &Iterate<'_>,
        active: &[usize],
        extremes: &[Extremes],
    ) -> &[usize] {
        let group_of = &iterate.problem.group;
        let mut groups: Vec<usize> =
            (0..extremes.len()).filter(|&k| extremes[k].violation() > 0.0).collect();
        groups.sort_by(|&a, &b| extremes[b].violation().total_cmp(&extremes[a].violation()));
        groups.truncate((self.size / 4).clamp(1, GROUPS_PER_ROUND));

        if active.len() <= self.size && extremes.len() <= GROUPS_PER_ROUND {
            active.clone_into(&mut self.chosen);
            return &self.chosen;
        }

        // Free variables keep the part of the solution that the last round found from coming undone.
        let mut kept = std::mem::take(&mut self.chosen);
        kept.retain(|&i| iterate.freedom(i).is_free() && groups.contains(&group_of[i]));
        kept.truncate((self.size / 2).min(self.size - 2));
        kept.iter().for_each(|&i| self.is_chosen[i] = true);

        let quota = (self.size - kept.len()) / (2 * groups.len());
        for &group in &groups {
            let Extremes { rising, falling } = extremes[group];
            let (mut risers, mut fallers) = (Best::new(quota, falling), Best::new(quota, -rising));
            for &i in active.iter().filter(|&&i| group_of[i] == group && !self.is_chosen[i]) {
                let (rising, falling) = iterate.freedom(i).candidates(iterate.gradient(i));
                risers.offer(rising, i);
                fallers.offer(-falling, i);
            }
            for i in risers.finish().chain(fallers.finish()) {
                if !std::mem::replace(&mut self.is_chosen[i], true) {
                    self.chosen.push(i);
                }
            }
        }
        self.chosen.append(&mut kept);
        self.chosen.iter().for_each(|&i| self.is_chosen[i] = false);
        &self.chosen
    }
}

/// The `quota` variables with the least keys, up to a limit, in one pass.
struct Best {
    quota: usize,
    /// What a newcomer must beat.
    cutoff: (f64, u64),
    found: Vec<((f64, u64), usize)>,
}

impl Best {
    fn new(quota: usize, limit: f64) -> Self {
        Self { quota, cutoff: (limit, u64::MAX), found: Vec::with_capacity(4 * quota) }
    }

    #[inline]
    fn offer(&mut self, key: f64, variable: usize) {
        // Ties go by multiples of the golden ratio, which spread evenly over sorted input.
        let rank = (key, (variable as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15));
        if key <= self.cutoff.0 && rank < self.cutoff {
            self.found.push((rank, variable));
            if self.found.len() == 4 * self.quota {
                self.prune();
            }
        }
    }

    fn prune(&mut self) {
        if self.found.len() > self.quota {
            let (_, last, _) = self.found.select_nth_unstable_by(self.quota, |(a, _), (b, _)| {
                a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))
            });
            self.cutoff = last.0;
            self.found.truncate(self.quota);
        }
    }

    fn finish(mut self) -> impl Iterator<Item = usize> {
        self.prune();
        self.found.into_iter().map(|(_, variable)| variable)
    }
}
