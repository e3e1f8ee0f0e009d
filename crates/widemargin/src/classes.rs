//! From labels and weights to numbered classes and each row's penalty.

use std::collections::BTreeMap;

use crate::{Error, FitOptions};

/// The most classes that a classifier may have.
pub const MAX_CLASSES: usize = 1000;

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
        let weight = |i: usize| options.sample_weights.map_or(1.0, |weights| weights[i]);
        let mut groups: BTreeMap<&L, Vec<usize>> = BTreeMap::new();
        for (i, label) in y.iter().enumerate() {
            Error::require_weight("a sample weight", weight(i))?;
            if weight(i) > 0.0 {
                groups.entry(label).or_default().push(i);
            }
            if groups.len() > MAX_CLASSES {
                return Err(Error::TooManyClasses);
            }
        }

        let mut factors = BTreeMap::new();
        for (position, (label, factor)) in options.class_weights.iter().enumerate() {
            Error::require_weight("a class weight", *factor)?;
            if factors.insert(label, *factor).is_some()
                || !(groups.contains_key(label) || y.contains(label))
            {
                return Err(Error::ClassWeight { position });
            }
        }
        groups.retain(|label, _| factors.get(label) != Some(&0.0));
        if groups.len() < 2 {
            return Err(Error::TooFewClasses(groups.len()));
        }

        let total = |rows: &[usize]| rows.iter().map(|&i| weight(i)).sum::<f64>();
        let mean_total = groups.values().map(|rows| total(rows)).sum::<f64>() / groups.len() as f64;
        let mut penalties = vec![0.0; y.len()];
        for (label, rows) in &groups {
            let balance = if options.balanced { mean_total / total(rows) } else { 1.0 };
            let class_penalty = c * balance * factors.get(label).unwrap_or(&1.0);
            for &i in rows {
                penalties[i] = class_penalty * weight(i);
                Error::require_positive("C times a row's weights", penalties[i])?;
            }
        }
        let (labels, members) =
            groups.into_iter().map(|(label, rows)| (label.clone(), rows)).unzip();
        Ok((Self { members, penalties }, labels))
    }

    /// The sample weights, with 0 for the rows of a class that is left out.
    pub(crate) fn kept(&self, weights: Option<&[f64]>) -> Vec<f64> {
        let weight = |i: usize| weights.map_or(1.0, |weights| weights[i]);
        (0..self.penalties.len()).map(|i| weight(i) * f64::from(self.penalties[i] > 0.0)).collect()
    }
}
