use crate::{Error, FitOptions};

/// The rows that one machine trains on, with the label or target `y` and the `Cᵢ` of each.
#[derive(Clone)]
pub(crate) struct Members {
    pub(crate) rows: Vec<usize>,
    pub(crate) y: Vec<f64>,
    pub(crate) penalties: Vec<f64>,
    /// What a regression's targets are measured from.
    pub(crate) centre: f64,
}

impl Members {
    /// Every row that has any weight, for a machine without classes.
    pub(crate) fn weighted(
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

    /// A regression's rows, with their targets measured from the median. The bias absorbs any offset,
    /// which would otherwise take the gradient's digits.
    pub(crate) fn of_targets(y: &[f64], c: f64, options: &FitOptions<'_>) -> Result<Self, Error> {
        y.iter().try_for_each(|&y| Error::require(y.is_finite(), "a target", y, "finite"))?;
        let mut members = Self::weighted(y.len(), c, options, |row| y[row])?;
        let median =
            *members.y.clone().select_nth_unstable_by(members.y.len() / 2, f64::total_cmp).1;
        members.y.iter_mut().for_each(|y| *y -= median);
        if members.y.iter().all(|y| y.is_finite()) {
            Ok(Self { centre: median, ..members })
        } else {
            Err(Error::NotFinite)
        }
    }

    /// The same at `c` times the penalty.
    pub(crate) fn times(&self, c: f64) -> Result<Self, Error> {
        let penalties: Vec<f64> = self.penalties.iter().map(|penalty| c * penalty).collect();
        penalties.iter().try_for_each(|&penalty| Error::require_penalty(penalty))?;
        Ok(Self { rows: self.rows.clone(), y: self.y.clone(), penalties, ..*self })
    }

    /// The training row of each of the optimiser's variables.
    pub(crate) fn variables(&self, per_row: usize) -> Vec<usize> {
        self.rows.iter().flat_map(|&row| std::iter::repeat_n(row, per_row)).collect()
    }

    /// Those at these positions.
    pub(crate) fn select(&self, positions: &[usize]) -> Self {
        let pick = |values: &[f64]| positions.iter().map(|&k| values[k]).collect();
        let rows = positions.iter().map(|&k| self.rows[k]).collect();
        Self { rows, y: pick(&self.y), penalties: pick(&self.penalties), ..*self }
    }

    /// `(training row, u)` wherever `u` is not zero, by increasing row.
    pub(crate) fn terms(&self, u: impl Iterator<Item = f64>) -> Vec<(usize, f64)> {
        let mut terms: Vec<_> = self.rows.iter().copied().zip(u).collect();
        terms.retain(|&(_, u)| u != 0.0);
        terms.shrink_to_fit();
        terms.sort_by_key(|&(row, _)| row);
        terms
    }
}
