//! The training data of one machine.

use crate::{Error, FitOptions};

/// The rows that one machine trains on, each with its label ±1 or its target, and its penalty `Cᵢ`.
#[derive(Clone)]
pub(crate) struct Subproblem {
    pub(crate) rows: Vec<usize>,
    pub(crate) y: Vec<f64>,
    pub(crate) penalties: Vec<f64>,
    /// What has been subtracted from a regression's targets.
    pub(crate) centre: f64,
}

impl Subproblem {
    /// Takes every row that has any weight, for a machine without classes.
    pub(crate) fn without_classes(
        rows: usize,
        c: f64,
        options: &FitOptions<'_>,
        y: impl Fn(usize) -> f64,
    ) -> Result<Self, Error> {
        let has_classes = options.balanced || !options.class_weights.is_empty();
        Error::refuse([(has_classes, "only a classifier has class weights")])?;
        let rows: Vec<usize> = (0..rows).filter(|&row| options.weight(row) > 0.0).collect();
        let penalties: Vec<f64> = rows.iter().map(|&row| c * options.weight(row)).collect();
        penalties.iter().try_for_each(|&penalty| Error::require_penalty(penalty))?;
        if rows.is_empty() {
            return Err(Error::NoRows);
        }
        Ok(Self { y: rows.iter().map(|&row| y(row)).collect(), rows, penalties, centre: 0.0 })
    }

    /// A regression's rows, with the median subtracted from their targets. The bias absorbs the
    /// offset, which would otherwise cost the gradient its precision.
    pub(crate) fn regression(y: &[f64], c: f64, options: &FitOptions<'_>) -> Result<Self, Error> {
        y.iter().try_for_each(|&y| Error::require(y.is_finite(), "a target", y, "finite"))?;
        let mut subproblem = Self::without_classes(y.len(), c, options, |row| y[row])?;
        let y = &mut subproblem.y;
        let median = *y.clone().select_nth_unstable_by(y.len() / 2, f64::total_cmp).1;
        y.iter_mut().for_each(|y| *y -= median);
        let is_finite = y.iter().all(|y| y.is_finite());
        if is_finite { Ok(Self { centre: median, ..subproblem }) } else { Err(Error::NotFinite) }
    }

    /// A copy with every penalty multiplied by `c`.
    pub(crate) fn with_penalties_times(&self, c: f64) -> Result<Self, Error> {
        let penalties: Vec<f64> = self.penalties.iter().map(|penalty| c * penalty).collect();
        penalties.iter().try_for_each(|&penalty| Error::require_penalty(penalty))?;
        Ok(Self { rows: self.rows.clone(), y: self.y.clone(), penalties, ..*self })
    }

    /// The training row of each of the optimiser's variables.
    pub(crate) fn variable_rows(&self, per_row: usize) -> Vec<usize> {
        self.rows.iter().flat_map(|&row| std::iter::repeat_n(row, per_row)).collect()
    }

    /// The subproblem of the rows at these positions.
    pub(crate) fn select(&self, positions: &[usize]) -> Self {
        let pick = |values: &[f64]| positions.iter().map(|&k| values[k]).collect();
        let rows = positions.iter().map(|&k| self.rows[k]).collect();
        Self { rows, y: pick(&self.y), penalties: pick(&self.penalties), ..*self }
    }

    /// Pairs each non-zero coefficient `u` with its training row, in increasing order of rows.
    pub(crate) fn terms(&self, u: impl Iterator<Item = f64>) -> Vec<(usize, f64)> {
        let mut terms: Vec<_> = self.rows.iter().copied().zip(u).collect();
        terms.retain(|&(_, u)| u != 0.0);
        terms.shrink_to_fit();
        terms.sort_by_key(|&(row, _)| row);
        terms
    }
}
