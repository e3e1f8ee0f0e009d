//! Chooses the working set: the free variables of the last one, and the worst violators.
//!
//! The worst violators lie close together. While many variables still go from bound to bound, a set of them
//! overshoots there and few of them move, so the set is then a random sample of the violators instead.
//!
//! When columns are costly, those in the cache are *paid for* and may all take part, but a round
//! admits only a few others. So a column is bought only when the variables at hand have done what
//! they can, and few are bought that the solution does not need.

use crate::problem::iterate::{Extremes, Iterate};

/// A round serves at most this many groups, the worst first, so that each gets a fair share.
const GROUPS_PER_ROUND: usize = 8;
/// Multiples of the golden ratio spread evenly over sorted input.
const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

pub(crate) struct Selector {
    /// The last working set, its newest members first.
    chosen: Vec<usize>,
    is_chosen: Vec<bool>,
    /// The rounds in a row that had more free variables than they could keep.
    crowded_rounds: usize,
    /// Whether the next set is to be a sample of the violators.
    samples: bool,
    rounds: u64,
}

/// How large a working set may be.
#[derive(Clone, Copy)]
pub(crate) struct Quota {
    pub(crate) size: usize,
    /// How many of its newcomers may be variables whose columns have yet to be paid for.
    pub(crate) unpaid: usize,
}

impl Selector {
    pub(crate) fn default_size(variables: usize, buys_batches: bool) -> usize {
        match variables {
            // Its block is gathered from long columns, one cache miss a value.
            size if buys_batches => size.min(512),
            // One block, filled as needed, saves all the rounds of a small problem.
            size @ ..=2048 => size,
            _ => 1024,
        }
        .max(2)
    }

    pub(crate) fn new(variables: usize) -> Self {
        Self {
            chosen: Vec::new(),
            is_chosen: vec![false; variables],
            crowded_rounds: 0,
            samples: false,
            rounds: 0,
        }
    }

    /// Whether the working set has long been too small for the free variables. Optimising those a
    /// part at a time can crawl, where one Newton step on all of them would finish.
    pub(crate) fn is_outgrown(&mut self) -> bool {
        const PATIENCE: usize = 32;
        let is_outgrown = self.crowded_rounds >= PATIENCE;
        self.crowded_rounds %= PATIENCE;
        is_outgrown
    }

    /// The next working set. It always holds the worst violating pair.
    pub(crate) fn choose(
        &mut self,
        iterate: &Iterate<'_>,
        active: &[usize],
        extremes: &[Extremes],
        Quota { size, unpaid }: Quota,
        is_paid: impl Fn(usize) -> bool,
    ) -> &[usize] {
        let fits = active.len() <= size && extremes.len() <= GROUPS_PER_ROUND;
        if fits && active.iter().filter(|&&i| !is_paid(i)).count() <= unpaid {
            active.clone_into(&mut self.chosen);
            return &self.chosen;
        }

        let group_of = &iterate.problem.group;
        let mut groups: Vec<usize> =
            (0..extremes.len()).filter(|&k| extremes[k].violation() > 0.0).collect();
        groups.sort_by(|&a, &b| extremes[b].violation().total_cmp(&extremes[a].violation()));
        groups.truncate((size / 4).clamp(1, GROUPS_PER_ROUND));

        // Keeping free variables stops the next round from undoing this one.
        let mut kept = std::mem::take(&mut self.chosen);
        kept.retain(|&i| iterate.freedom(i).is_free() && groups.contains(&group_of[i]));
        let room = (size / 2).min(size - 2);
        self.crowded_rounds = if kept.len() > room { self.crowded_rounds + 1 } else { 0 };
        kept.truncate(room);
        kept.iter().for_each(|&i| self.is_chosen[i] = true);

        let per_side = |total: usize| (total / (2 * groups.len())).max(1);
        let (quota, unpaid) = (per_side(size - kept.len()), per_side(unpaid));
        for &group in &groups {
            let Extremes { rising, falling } = extremes[group];
            let side = |limit| [unpaid, quota].map(|quota| Best::new(quota, limit));
            let free = kept.iter().find(|&&i| group_of[i] == group);
            let centre = free.map_or(rising.midpoint(falling), |&i| iterate.gradient(i));
            let (mut risers, mut fallers) = (side(falling - centre), side(centre - rising));
            let worst = [rising - centre, centre - falling];
            for &i in active {
                if group_of[i] == group && !self.is_chosen[i] {
                    let (rising, falling) = iterate.freedom(i).candidates(iterate.gradient(i));
                    risers[usize::from(is_paid(i))]
                        .offer(self.key(rising - centre, worst[0], i), i);
                    fallers[usize::from(is_paid(i))]
                        .offer(self.key(centre - falling, worst[1], i), i);
                }
            }
            for [unpaid, mut all] in [risers, fallers] {
                unpaid.finish().for_each(|(key, i)| all.offer(key, i));
                for (_, i) in all.finish() {
                    if !std::mem::replace(&mut self.is_chosen[i], true) {
                        self.chosen.push(i);
                    }
                }
            }
        }
        self.chosen.append(&mut kept);
        self.chosen.iter().for_each(|&i| self.is_chosen[i] = false);
        &self.chosen
    }

    /// Notes which variables the last round has moved.
    pub(crate) fn learn(&mut self, iterate: &Iterate<'_>, moved: &[usize]) {
        let free = moved.iter().filter(|&&i| iterate.freedom(i).is_free()).count();
        self.samples = 2 * (moved.len() - free) > free;
        self.rounds += 1;
    }

    /// A variable's place in the queue, from its slope. While the set is a sample, violators but the worst draw lots.
    #[inline]
    fn key(&self, slope: f64, worst: f64, variable: usize) -> f64 {
        let lot = (variable as u64 ^ self.rounds.wrapping_mul(GOLDEN)).wrapping_mul(GOLDEN) >> 32;
        let draws = self.samples & (slope < 0.0) & (slope > worst);
        if draws { worst * lot as f64 / (1_u64 << 32) as f64 } else { slope }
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
        Self { quota, cutoff: (limit, u64::MAX), found: Vec::new() }
    }

    #[inline]
    fn offer(&mut self, key: f64, variable: usize) {
        let rank = (key, (variable as u64).wrapping_mul(GOLDEN));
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

    fn finish(mut self) -> impl Iterator<Item = (f64, usize)> {
        self.prune();
        self.found.into_iter().map(|((key, _), variable)| (key, variable))
    }
}
