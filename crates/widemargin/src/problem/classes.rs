//! Turns labels and weights into numbered classes and a penalty for each row.

use std::collections::BTreeMap;

use widemargin_model::training::Sides;

use super::Subproblem;
use crate::{Error, FitOptions, MAX_CLASSES};

pub(crate) struct ClassRows {
    /// The rows of each class, without those of zero weight.
    pub(crate) rows: Vec<Vec<usize>>,
    /// The penalty `Cᵢ` of every row, or 0 if it is in no class.
    pub(crate) penalties: Vec<f64>,
}

impl ClassRows {
    /// Sorts the rows into classes. Also returns the classes' labels, in increasing order.
    pub(crate) fn new<L: Ord + Clone>(
        y: &[L],
        c: f64,
        options: &FitOptions<'_, L>,
    ) -> Result<(Self, Vec<L>), Error> {
        let mut by_label: BTreeMap<&L, Vec<usize>> = BTreeMap::new();
        for (row, label) in y.iter().enumerate().filter(|&(row, _)| options.weight(row) > 0.0) {
            by_label.entry(label).or_default().push(row);
            if by_label.len() > MAX_CLASSES {
                return Err(Error::TooManyClasses);
            }
        }
        let total = |rows: &[usize]| rows.iter().map(|&row| options.weight(row)).sum();
        let totals = by_label.iter().map(|(&label, rows)| (label, total(rows))).collect();
        let occurs = |label: &L| by_label.contains_key(label) || y.contains(label);
        let kept = class_penalties(&totals, occurs, c, options)?;

        let mut classes = Self::empty(kept.len(), y.len());
        for (class, (label, c)) in kept.iter().enumerate() {
            let rows = &by_label[label];
            classes.rows[class].reserve_exact(rows.len());
            rows.iter().try_for_each(|&row| classes.add(class, row, c * options.weight(row)))?;
        }
        Ok((classes, kept.into_iter().map(|(label, _)| label.clone()).collect()))
    }

    pub(crate) fn empty(classes: usize, rows: usize) -> Self {
        Self { rows: vec![Vec::new(); classes], penalties: vec![0.0; rows] }
    }

    pub(crate) fn add(&mut self, class: usize, row: usize, penalty: f64) -> Result<(), Error> {
        self.rows[class].push(row);
        self.penalties[row] = penalty;
        Error::require_penalty(penalty)
    }

    /// The sample weights, with 0 for the rows of a class that is left out.
    pub(crate) fn sample_weights<L>(&self, options: &FitOptions<'_, L>) -> Vec<f64> {
        let weight = |row: usize| options.weight(row) * f64::from(self.penalties[row] > 0.0);
        (0..self.penalties.len()).map(weight).collect()
    }

    /// The binary problem between these sides.
    pub(crate) fn subproblem(&self, sides: Sides) -> Subproblem {
        let signed = sides
            .classes(self.rows.len())
            .filter_map(|class| Some((sides.sign(class)?, &self.rows[class])));
        let len = signed.clone().map(|(_, rows)| rows.len()).sum();
        let (mut rows, mut y) = (Vec::with_capacity(len), Vec::with_capacity(len));
        for (sign, class_rows) in signed {
            rows.extend(class_rows);
            y.resize(rows.len(), sign);
        }
        let penalties = rows.iter().map(|&row: &usize| self.penalties[row]).collect();
        Subproblem { rows, y, penalties, centre: 0.0 }
    }
}

/// The labels that have any weight, in increasing order, each with C times its class weight.
/// `totals` has the total sample weight of each label.
pub(crate) fn class_penalties<'a, L: Ord>(
    totals: &BTreeMap<&'a L, f64>,
    occurs: impl Fn(&L) -> bool,
    c: f64,
    options: &FitOptions<'_, L>,
) -> Result<Vec<(&'a L, f64)>, Error> {
    let mut factors = BTreeMap::new();
    for (position, (label, factor)) in options.class_weights.iter().enumerate() {
        Error::require_non_negative("a class weight", *factor)?;
        if factors.insert(label, *factor).is_some() || !occurs(label) {
            return Err(Error::ClassWeight { position });
        }
    }
    let factor = |label: &L| factors.get(label).copied().unwrap_or(1.0);
    let kept: Vec<_> =
        totals.iter().filter(|&(label, &total)| total > 0.0 && factor(label) > 0.0).collect();
    let mean_total = kept.iter().map(|&(_, total)| total).sum::<f64>() / kept.len() as f64;
    let balance = |total: f64| if options.balanced { mean_total / total } else { 1.0 };
    Ok(kept.iter().map(|&(&label, &total)| (label, c * balance(total) * factor(label))).collect())
}
