//! Equal rows with equal labels are trained as one row, with the sum of their penalties.
//!
//! The two problems have the same optimum, and any way of sharing out the one coefficient within the copies'
//! bounds has the same objective, gap and violation. Filling one copy after another leaves the fewest support vectors.

use std::hash::{BuildHasher, Hasher};

use foldhash::HashMap;
use foldhash::fast::FixedState;
use rayon::prelude::*;
use widemargin_core::{Features, Row};

use crate::problem::subproblem::Members;

/// Merging has costs of its own, so it waits until this share of the rows would go.
const WORTHWHILE: f64 = 0.02;
/// Fewer rows than this are solved before a search for copies would pay.
const FEWEST: usize = 128;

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

/// The [`fingerprint`] of each row of a training set, for all of its machines to find their copies by.
pub(crate) struct Fingerprints<'a> {
    x: Features<'a>,
    of_row: Vec<u64>,
}

impl<'a> Fingerprints<'a> {
    pub(crate) fn new(x: Features<'a>) -> Option<Self> {
        let rows = (0..x.rows()).into_par_iter().with_min_len(2048);
        (x.rows() >= FEWEST)
            .then(|| Self { x, of_row: rows.map(|i| fingerprint(x.row(i))).collect() })
    }

    pub(crate) fn merge<'b>(&self, all: &'b Members) -> Option<Merged<'b>> {
        let (mut seen, mut firsts) = (HashMap::default(), Vec::new());
        seen.reserve(all.rows.len());
        let place = |(k, (&row, y)): (usize, (&usize, &f64))| {
            let place = *seen.entry((self.of_row[row], y.to_bits())).or_insert(firsts.len());
            // Rows that only share a fingerprint stay apart.
            if firsts.get(place).is_some_and(|&first: &usize| self.are_equal(all.rows[first], row))
            {
                return place;
            }
            firsts.push(k);
            firsts.len() - 1
        };
        let places: Vec<usize> = all.rows.iter().zip(&all.y).enumerate().map(place).collect();
        if firsts.len() as f64 > (1.0 - WORTHWHILE) * places.len() as f64 {
            return None;
        }
        let mut merged = Merged { all, distinct: all.select(&firsts), places };
        merged.distinct.penalties = merged.penalties(0..all.rows.len());
        merged.distinct.penalties.iter().all(|sum| sum.is_finite()).then_some(merged)
    }

    fn are_equal(&self, i: usize, j: usize) -> bool {
        let non_zeros = |row: usize| self.x.row(row).iter().filter(|&(_, x)| x != 0.0);
        non_zeros(i).eq(non_zeros(j))
    }
}

/// A machine's members, and the same without copies.
pub(crate) struct Merged<'a> {
    all: &'a Members,
    pub(crate) distinct: Members,
    /// Each member's position among the distinct ones.
    pub(crate) places: Vec<usize>,
}

impl Merged<'_> {
    /// The distinct members' penalties, if only the members at these positions train.
    pub(crate) fn penalties(&self, training: impl IntoIterator<Item = usize>) -> Vec<f64> {
        let mut sums = vec![0.0; self.distinct.rows.len()];
        training.into_iter().for_each(|k| sums[self.places[k]] += self.all.penalties[k]);
        sums
    }

    /// Shares out the distinct members' `u`, and returns the [terms](Members::terms) of `scale·u`.
    pub(crate) fn terms(&self, u: &[f64], scale: f64) -> Vec<(usize, f64)> {
        let mut left: Vec<f64> = u.iter().map(|u| u.abs()).collect();
        let share = |(&place, &bound): (&usize, &f64)| {
            // Sums round. Yet a full row must fill every copy, and no copy should be left with dust.
            let is_full = u[place].abs() >= self.distinct.penalties[place];
            let share = if is_full { bound } else { left[place].min(bound) };
            let rest = left[place] - share;
            left[place] = if rest > 8.0 * f64::EPSILON * u[place].abs() { rest } else { 0.0 };
            scale * share.copysign(u[place])
        };
        self.all.terms(self.places.iter().zip(&self.all.penalties).map(share))
    }
}
