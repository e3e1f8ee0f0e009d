//! Equal rows with equal labels are trained as one row, with the sum of their penalties.
//!
//! The two problems have the same optimum. Any way of dividing the merged coefficient among the
//! copies, within their bounds, has the same objective, gap and KKT violation. Filling one copy
//! after another leaves the fewest support vectors.

use std::hash::{BuildHasher, Hasher};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use rayon::prelude::*;
use widemargin_core::{Features, Row};

use crate::problem::Subproblem;
use crate::tuning::{
    MAX_RESERVED_HASHES, MIN_DUPLICATE_SAVING, MIN_HASHES_PER_THREAD, MIN_ROWS_TO_DEDUPLICATE,
};

/// A hash of a row's non-zeros.
pub(crate) fn fingerprint(row: Row<'_>) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    row.for_each(|j, x| {
        if x != 0.0 {
            hasher.write_usize(j);
            hasher.write_u64(x.to_bits());
        }
    });
    hasher.finish()
}

/// The [`fingerprint`] of each row, unless there are too few rows to look for duplicates.
pub(crate) fn fingerprints(x: Features<'_>) -> Option<Vec<u64>> {
    let rows = (0..x.rows()).into_par_iter().with_min_len(MIN_HASHES_PER_THREAD);
    (x.rows() >= MIN_ROWS_TO_DEDUPLICATE).then(|| rows.map(|i| fingerprint(x.row(i))).collect())
}

/// A subproblem, with and without its duplicate rows.
pub(crate) struct MergedRows<'a> {
    all: &'a Subproblem,
    pub(crate) distinct: Subproblem,
    /// For each row of `all`, its position in `distinct`.
    pub(crate) positions: Vec<usize>,
}

impl<'a> MergedRows<'a> {
    /// `None` if there are too few duplicates, if two fingerprints collide, or if a sum of penalties overflows.
    pub(crate) fn new(x: Features<'_>, fingerprints: &[u64], all: &'a Subproblem) -> Option<Self> {
        if all.rows.len() < MIN_ROWS_TO_DEDUPLICATE {
            return None;
        }
        let (mut seen, mut firsts) = (HashMap::default(), Vec::<usize>::new());
        seen.reserve(all.rows.len().min(MAX_RESERVED_HASHES));
        let position = |(k, (&row, y)): (usize, (&usize, &f64))| {
            *seen.entry(fingerprints[row] ^ y.to_bits()).or_insert_with(|| {
                firsts.push(k);
                firsts.len() - 1
            })
        };
        let positions: Vec<usize> = all.rows.iter().zip(&all.y).enumerate().map(position).collect();
        if firsts.len() as f64 > (1.0 - MIN_DUPLICATE_SAVING) * positions.len() as f64 {
            return None;
        }
        // Different rows may have the same fingerprint, however seldom.
        let non_zeros = |k: usize| x.row(all.rows[k]).iter().filter(|&(_, x)| x != 0.0);
        let is_copy = |(k, first): (usize, usize)| {
            k == first || all.y[k] == all.y[first] && non_zeros(k).eq(non_zeros(first))
        };
        let pairs = positions.par_iter().map(|&position| firsts[position]).enumerate();
        pairs.with_min_len(MIN_HASHES_PER_THREAD).all(is_copy).then_some(())?;
        let mut merged = Self { all, distinct: all.select(&firsts), positions };
        merged.distinct.penalties = merged.penalties(0..all.rows.len());
        merged.distinct.penalties.iter().all(|sum| sum.is_finite()).then_some(merged)
    }

    /// The distinct rows' penalties, if only the rows at these positions of `all` are trained on.
    pub(crate) fn penalties(&self, training: impl IntoIterator<Item = usize>) -> Vec<f64> {
        let mut sums = vec![0.0; self.distinct.rows.len()];
        training.into_iter().for_each(|k| sums[self.positions[k]] += self.all.penalties[k]);
        sums
    }

    /// Divides each distinct row's `u` among its copies, and returns the terms of `scale·u`.
    pub(crate) fn terms(&self, u: &[f64], scale: f64) -> Vec<(usize, f64)> {
        let mut left: Vec<f64> = u.iter().map(|u| u.abs()).collect();
        let share = |(&position, &bound): (&usize, &f64)| {
            // Despite rounding, a row on its bound must put every copy on its bound, and no copy
            // may become a support vector through a tiny remainder.
            let is_on_bound = u[position].abs() >= self.distinct.penalties[position];
            let share = if is_on_bound { bound } else { left[position].min(bound) };
            let rest = left[position] - share;
            left[position] = if rest > 8.0 * f64::EPSILON * u[position].abs() { rest } else { 0.0 };
            scale * share.copysign(u[position])
        };
        self.all.terms(self.positions.iter().zip(&self.all.penalties).map(share))
    }
}
