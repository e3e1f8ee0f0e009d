//! From labels and weights to numbered classes and each row's penalty.

use std::collections::BTreeMap;

use widemargin_model::training::Sides;

use crate::problem::subproblem::Members;
use crate::{Error, FitOptions, MAX_CLASSES};

pub(crate) struct Classes {
    /// Each class's rows that have any weight.
    pub(crate) members: Vec<Vec<usize>>,
    /// `Cᵢ` of every row.
    pub(crate) penalties: Vec<f64>,
}

impl Classes {
    /// Also returns the classes' labels, sorted.
    pub(crate) fn new<L: Ord + Clone>(
        y: &[L],
        c: f64,
        options: &FitOptions<'_, L>,
    ) -> Result<(Self, Vec<L>), Error> {
        let weight = |i: usize| options.weight(i);
        let mut groups: BTreeMap<&L, Vec<usize>> = BTreeMap::new();
        for (i, label) in y.iter().enumerate() {
            if weight(i) > 0.0 {
                groups.entry(label).or_default().push(i);
            }
            if groups.len() > MAX_CLASSES {
                return Err(Error::TooManyClasses);
            }
        }
        let total = |rows: &[usize]| rows.iter().map(|&i| weight(i)).sum();
        let totals = groups.iter().map(|(&label, rows)| (label, total(rows))).collect();
        let occurs = |label: &L| groups.contains_key(label) || y.contains(label);
        let kept = class_penalties(&totals, occurs, c, options)?;

        let mut classes =
            Self { members: vec![Vec::new(); kept.len()], penalties: vec![0.0; y.len()] };
        for (class, (label, c)) in kept.iter().enumerate() {
            classes.members[class].reserve_exact(groups[label].len());
            groups[label].iter().try_for_each(|&i| classes.add(class, i, c * weight(i)))?;
        }
        Ok((classes, kept.into_iter().map(|(label, _)| label.clone()).collect()))
    }

    pub(crate) fn add(&mut self, class: usize, row: usize, penalty: f64) -> Result<(), Error> {
        self.members[class].push(row);
        self.penalties[row] = penalty;
        Error::require_penalty(penalty)
    }

    /// The sample weights, with 0 for the rows of a class that is left out.
    pub(crate) fn kept(&self, weights: Option<&[f64]>) -> Vec<f64> {
        let weight = |i: usize| weights.map_or(1.0, |weights| weights[i]);
        (0..self.penalties.len()).map(|i| weight(i) * f64::from(self.penalties[i] > 0.0)).collect()
    }

    /// The most rows that any of these machines trains on.
    pub(crate) fn largest(&self, machines: &[Sides]) -> usize {
        let count = |sides: &Sides| match sides.negative {
            Some(negative) => self.members[negative].len() + self.members[sides.positive].len(),
            None => self.members.iter().map(Vec::len).sum(),
        };
        machines.iter().map(count).max().unwrap_or(0)
    }

    /// Each side of a machine must bear a share ν/2 of its weight.
    pub(crate) fn check_nu(&self, nu: f64, machines: &[Sides]) -> Result<(), Error> {
        let total = |rows: &Vec<usize>| rows.iter().map(|&i| self.penalties[i]).sum();
        let totals: Vec<f64> = self.members.iter().map(total).collect();
        let limit_of = |&Sides { negative, positive }: &Sides| {
            let both = negative
                .map_or_else(|| totals.iter().sum(), |class| totals[class] + totals[positive]);
            let other = negative.map_or(both - totals[positive], |class| totals[class]);
            2.0 * totals[positive].min(other) / both
        };
        let limit = machines.iter().map(limit_of).fold(1.0, f64::min);
        if nu <= limit * (1.0 + 1e-12) { Ok(()) } else { Err(Error::NuTooLarge { nu, limit }) }
    }

    pub(crate) fn members_of(&self, sides: Sides) -> Members {
        let labelled = self
            .members
            .iter()
            .enumerate()
            .filter_map(|(class, rows)| Some((sides.sign(class)?, rows)));
        let len = labelled.clone().map(|(_, rows)| rows.len()).sum();
        let (mut rows, mut y) = (Vec::with_capacity(len), Vec::with_capacity(len));
        for (sign, own) in labelled {
            rows.extend(own);
            y.resize(rows.len(), sign);
        }
        Members {
            penalties: rows.iter().map(|&i: &usize| self.penalties[i]).collect(),
            rows,
            y,
            centre: 0.0,
        }
    }
}

/// The labels that have any weight, sorted, each with its C. `totals` has their rows' sample weights.
pub(crate) fn class_penalties<'a, L: Ord>(
    totals: &BTreeMap<&'a L, f64>,
    occurs: impl Fn(&L) -> bool,
    c: f64,
    options: &FitOptions<'_, L>,
) -> Result<Vec<(&'a L, f64)>, Error> {
    let mut factors = BTreeMap::new();
    for (position, (label, factor)) in options.class_weights.iter().enumerate() {
        Error::require_weight("a class weight", *factor)?;
        if factors.insert(label, *factor).is_some() || !occurs(label) {
            return Err(Error::ClassWeight { position });
        }
    }
    let factor = |label: &L| factors.get(label).copied().unwrap_or(1.0);
    let kept: Vec<_> =
        totals.iter().filter(|&(label, &total)| total > 0.0 && factor(label) > 0.0).collect();
    let mean_total = kept.iter().map(|&(_, total)| total).sum::<f64>() / kept.len() as f64;
    let balance = |total: f64| if options.balanced { mean_total / total } else { 1.0 };
    Ok(kept
        .into_iter()
        .map(|(&label, &total)| (label, c * balance(total) * factor(label)))
        .collect())
}
