//! Shrinking: variables that have settled on a bound stop receiving gradient updates.

use rayon::prelude::*;

use crate::problem::{Extremes, Iterate};
use crate::tuning::{MAX_SIZE_WITHOUT_SHRINKING, MIN_SHRINK_SHARE, VARIABLES_PER_TASK};
use crate::verify::PathLength;

/// The variables that are not shrunk.
pub(super) struct ActiveSet {
    pub(super) members: Vec<usize>,
    shrunk: Vec<ShrunkBatch>,
}

/// Variables that were shrunk together, with what is needed to bring their gradients up to date.
pub(super) struct ShrunkBatch {
    pub(super) variables: Vec<usize>,
    /// The variables that stayed active, with their values at that moment. No others can move.
    pub(super) others: Vec<(usize, f64)>,
    pub(super) path: PathLength,
}

impl ActiveSet {
    pub(super) fn all(size: usize) -> Self {
        Self { members: (0..size).collect(), shrunk: Vec::new() }
    }

    pub(super) fn is_shrunk(&self) -> bool {
        !self.shrunk.is_empty()
    }

    /// Removes the variables that are in no violating pair. Returns whether there were enough to do so.
    pub(super) fn shrink(
        &mut self,
        iterate: &Iterate<'_>,
        extremes: &[Extremes],
        path: PathLength,
    ) -> bool {
        let len = self.members.len();
        let count =
            |part: &[usize]| part.iter().filter(|&&i| has_settled(iterate, extremes, i)).count();
        let settled = || self.members.par_chunks(VARIABLES_PER_TASK).map(count).sum::<usize>();
        if len <= MAX_SIZE_WITHOUT_SHRINKING || (settled() as f64) < MIN_SHRINK_SHARE * len as f64 {
            return false;
        }
        let variables =
            self.members.extract_if(.., |i| has_settled(iterate, extremes, *i)).collect();
        let others = self.members.iter().map(|&i| (i, iterate.x()[i])).collect();
        self.shrunk.push(ShrunkBatch { variables, others, path });
        true
    }

    /// Makes all `size` variables active, and returns those whose gradients are out of date.
    pub(super) fn unshrink(&mut self, size: usize) -> Vec<ShrunkBatch> {
        std::mem::replace(self, Self::all(size)).shrunk
    }
}

#[inline(always)]
fn has_settled(iterate: &Iterate<'_>, extremes: &[Extremes], i: usize) -> bool {
    let (group, (up, down)) = (extremes[iterate.problem.group[i]], iterate.masked_gradients(i));
    (up > group.max_down) & (down < group.min_up) & !iterate.is_free(i)
}
