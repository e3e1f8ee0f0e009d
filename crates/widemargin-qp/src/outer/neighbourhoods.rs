//! Chooses several working sets at once, each a *seed* with its nearest variables.
//!
//! With more free variables than a working set holds, the worst violators lie all over the problem, and each
//! one's neighbours would undo most of its step. Neighbours must move together. Two variables are near if their
//! value in `Q` is large, and sets around distant seeds hardly interact, so they can be solved at the same time.

use rayon::prelude::*;
use widemargin_core::lanes::Real;

use crate::columns::ColumnSource;
use crate::problem::{Extremes, Iterate};
use crate::tuning::{self, VARIABLES_PER_TASK};

pub(super) struct Neighbourhoods {
    max_seeds: usize,
    /// A set's size, as a multiple of the usual working set's.
    growth: f64,
    /// The correlation of a full set's farthest member with its seed, lately.
    edge: f64,
}

/// The variables to choose from, and how they stand.
pub(super) struct Candidates<'a> {
    pub(super) iterate: &'a Iterate<'a>,
    pub(super) diagonal: &'a [f64],
    pub(super) active: &'a [usize],
    pub(super) extremes: &'a [Extremes],
    pub(super) multipliers: &'a [f64],
    /// The violation of a pair that needs no more steps.
    pub(super) target: f64,
}

impl Neighbourhoods {
    pub(super) fn new() -> Self {
        Self { max_seeds: tuning::MIN_SEEDS, growth: 1.0, edge: 0.0 }
    }

    /// Allows more seeds after a round whose steps could all be taken, and otherwise fewer than its `sets`.
    pub(super) fn record(&mut self, sets: usize, were_compatible: bool) {
        let wanted = if were_compatible { 2 * self.max_seeds } else { sets / 2 };
        self.max_seeds = wanted.clamp(tuning::MIN_SEEDS, tuning::MAX_SEEDS);
    }

    /// Larger sets move each variable less often, but take longer to solve. So they grow while solving is the lesser cost.
    pub(super) fn balance(&mut self, solving_time: f64, updating_time: f64) {
        let grows = updating_time > tuning::UPDATING_PER_SOLVING * solving_time;
        let factor =
            if grows { tuning::NEIGHBOURHOOD_GROWTH } else { tuning::NEIGHBOURHOOD_GROWTH.recip() };
        self.growth = (factor * self.growth).clamp(1.0, tuning::MAX_NEIGHBOURHOOD_GROWTH);
    }

    /// Disjoint working sets, the largest first. There are none if the seeds hardly interact with any variable.
    pub(super) fn select<T: Real>(
        &mut self,
        all: &Candidates<'_>,
        source: &mut ColumnSource<'_, T>,
    ) -> Vec<Vec<usize>> {
        let (seeds, size) = (self.distant_seeds(all, source), source.plan.grown_by(self.growth));
        let nearest = source.strongest(all.active, &seeds);
        let margin = tuning::NEIGHBOUR_MARGIN * Extremes::max_violation(all.extremes);
        let assign = |(active, nearest): (&[usize], &[(T, u32)])| {
            let mut sets = vec![Vec::new(); seeds.len()];
            for (&i, &(value, seed)) in active.iter().zip(nearest) {
                if value > T::ZERO && all.iterate.violation(i, all.multipliers) > -margin {
                    sets[seed as usize].push((all.correlation(value, i, seeds[seed as usize]), i));
                }
            }
            sets
        };
        let chunks =
            all.active.par_chunks(VARIABLES_PER_TASK).zip(nearest.par_chunks(VARIABLES_PER_TASK));
        let parts: Vec<_> = chunks.map(assign).collect();

        let correlations = parts.iter().flatten().flatten().map(|&(correlation, _)| correlation);
        if correlations.sum::<f64>() < tuning::MIN_CORRELATION_SUM * seeds.len() as f64 {
            return Vec::new();
        }

        let keep_nearest = |seed: usize| {
            let mut set = Vec::from_iter(parts.iter().flat_map(|part| &part[seed]).copied());
            let by_nearness = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0);
            let edge =
                (set.len() > size).then(|| set.select_nth_unstable_by(size, by_nearness).1.0);
            (Vec::from_iter(set.iter().take(size).map(|&(_, i)| i)), edge)
        };
        let (sets, edges): (Vec<_>, Vec<_>) =
            (0..seeds.len()).into_par_iter().map(keep_nearest).unzip();
        let mut edges = Vec::from_iter(edges.into_iter().flatten());
        edges.sort_by(f64::total_cmp);
        self.edge = edges.get(edges.len() / 2).copied().unwrap_or(self.edge);
        merge_small(sets, size)
    }

    /// The worst violators whose sets will not overlap. If there is only one, a second that is as distant as can be.
    fn distant_seeds<T: Real>(
        &self,
        all: &Candidates<'_>,
        source: &ColumnSource<'_, T>,
    ) -> Vec<usize> {
        let (violations, variables): (Vec<f64>, Vec<usize>) =
            all.worst_of_each_part().into_iter().unzip();
        let (mut rows, mut column) = ((source.pack)(&variables), vec![T::ZERO; variables.len()]);
        // Under a Gaussian, twice the distance is the fourth power of the correlation.
        let limit = self.edge.powi(4).max(tuning::NEGLIGIBLE_CORRELATION);
        let (mut seeds, mut nearness) = (Vec::new(), vec![0.0_f64; variables.len()]);
        for (k, &seed) in variables.iter().enumerate() {
            if nearness[k] <= limit && seeds.len() < self.max_seeds {
                seeds.push(seed);
                rows.fill(&[seed], &mut column);
                for ((nearness, &value), &i) in nearness.iter_mut().zip(&column).zip(&variables) {
                    *nearness = nearness.max(all.correlation(value, i, seed));
                }
            }
        }
        if seeds.len() == 1 {
            let merit = |&k: &usize| violations[k] * (1.0 - nearness[k]);
            let second = (1..variables.len()).max_by(|a, b| merit(a).total_cmp(&merit(b)));
            seeds.extend(second.map(|k| variables[k]));
        }
        seeds
    }
}

impl Candidates<'_> {
    fn correlation<T: Real>(&self, value: T, i: usize, j: usize) -> f64 {
        value.to_f64() / (self.diagonal[i] * self.diagonal[j]).abs().sqrt().max(f64::MIN_POSITIVE)
    }

    /// The worst violator in each part of the active variables, the worst first, if it is worth a set.
    fn worst_of_each_part(&self) -> Vec<(f64, usize)> {
        let worst = |part: &[usize]| {
            let violations = part.iter().map(|&i| (self.iterate.violation(i, self.multipliers), i));
            violations.reduce(|worst, next| if next.0 > worst.0 { next } else { worst })
        };
        let len = self.active.len().div_ceil(tuning::SEED_CANDIDATES);
        let parts = self.active.par_chunks(len).with_min_len(VARIABLES_PER_TASK.div_ceil(len));
        let mut all: Vec<_> = parts.filter_map(worst).collect();
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        let least = (tuning::MIN_SEED_SHARE * all[0].0).max(self.target / 2.0);
        all.truncate(all.partition_point(|&(violation, _)| violation >= least).max(1));
        all
    }
}

/// Joins small sets up to `size` variables. That saves overhead, and lets their sums change.
fn merge_small(mut sets: Vec<Vec<usize>>, size: usize) -> Vec<Vec<usize>> {
    sets.retain(|set| !set.is_empty());
    sets.sort_by_key(Vec::len);
    sets.dedup_by(|later, earlier| {
        let fits = earlier.len() + later.len() <= size;
        if fits {
            earlier.append(later);
        }
        fits
    });
    sets.reverse();
    sets
}
