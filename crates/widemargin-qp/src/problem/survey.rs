//! One pass over the active variables that finds what a round needs to know of them.

use std::iter::zip;

use rayon::prelude::*;

use super::{Extremes, Iterate};
use crate::Error;
use crate::tuning::VARIABLES_PER_TASK;

pub(crate) struct Survey {
    /// Each group's maximal violating pair, and the largest violation of any.
    pub(crate) extremes: Vec<Extremes>,
    pub(crate) violation: f64,
    pub(crate) free: usize,
}

impl Survey {
    pub(crate) fn new(iterate: &Iterate<'_>, active: &[usize]) -> Result<Self, Error> {
        let survey_part = |part: &[usize]| {
            let free = part.iter().filter(|&&i| iterate.is_free(i)).count();
            Ok::<_, Error>((iterate.extremes(part.iter().copied())?, free))
        };
        let merge = |(mut extremes, free): (Vec<Extremes>, usize),
                     (others, more): (Vec<Extremes>, usize)| {
            zip(&mut extremes, others)
                .for_each(|(all, other)| all.include(other.min_up, other.max_down));
            Ok((extremes, free + more))
        };
        let (extremes, free) = match active.len() {
            ..=VARIABLES_PER_TASK => survey_part(active)?,
            _ => {
                let parts = active.par_chunks(VARIABLES_PER_TASK).map(survey_part);
                parts.try_reduce(|| (Extremes::empty(iterate.problem), 0), merge)?
            }
        };
        Ok(Self { violation: Extremes::max_violation(&extremes), extremes, free })
    }

    /// Estimates each `λ` as an audit does, from the free variables, which are all active.
    pub(crate) fn multipliers(&self, iterate: &Iterate<'_>, active: &[usize]) -> Vec<f64> {
        let sum_part = |part: &[usize]| {
            let mut sums = vec![(0.0, 0.0); self.extremes.len()];
            for &i in part {
                let (weight, (sum, count)) =
                    (f64::from(iterate.is_free(i)), &mut sums[iterate.problem.group[i]]);
                (*sum, *count) = (*sum + weight * iterate.gradient(i), *count + weight);
            }
            sums
        };
        let parts: Vec<_> = active.par_chunks(VARIABLES_PER_TASK).map(sum_part).collect();
        let multiplier = |(group, extremes): (usize, &Extremes)| {
            let (sum, count) = parts.iter().fold((0.0, 0.0), |(sum, count), part| {
                (sum + part[group].0, count + part[group].1)
            });
            if iterate.problem.has_sum(group) { extremes.multiplier(sum, count) } else { 0.0 }
        };
        self.extremes.iter().enumerate().map(multiplier).collect()
    }
}
