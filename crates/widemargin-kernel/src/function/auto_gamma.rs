//! The automatic γ: one over the mean distance of a row from the point that has, in each column, the mean of
//! all values. For the squared distance that is `1 / (columns × variance)`. Zeros count like any other value.

use widemargin_core::{Features, Row};

use super::statistic::Statistic;
use crate::Error;

pub(crate) fn auto_gamma(
    distance: Statistic,
    x: Features<'_>,
    weights: Option<&[f64]>,
) -> Result<f64, Error> {
    x.check_finite()?;
    if weights.is_some_and(|w| w.len() != x.rows() || !w.iter().all(|&w| w >= 0.0 && w.is_finite()))
    {
        return Err(Error::Weights);
    }
    let max_weight = weights.map_or(1.0, |w| w.iter().copied().fold(0.0, f64::max));
    let weighted = || {
        let weight = move |i: usize| weights.map_or(1.0, |w| w[i] / max_weight);
        x.iter().enumerate().map(move |(i, row)| (row, weight(i))).filter(|&(_, w)| w > 0.0)
    };
    let Some((first, _)) = weighted().next().filter(|_| x.columns() > 0) else {
        return Ok(1.0);
    };
    let total: f64 = weighted().map(|(_, w)| w).sum();
    let mean_row_sum = |term: &dyn Fn(Row<'_>) -> f64| {
        weighted().map(|(row, w)| w * term(row)).sum::<f64>() / total
    };

    // Subtracting one of the data's own values makes the variance of constant data exactly zero.
    let origin = first.get(0);
    let mean = mean_row_sum(&|row| sum_over_width(row, |v| v - origin)) / x.columns() as f64;
    let (shift, centre) =
        if distance.ignores_shift() { (origin, mean) } else { (0.0, origin + mean) };
    let inverse = mean_row_sum(&|row| sum_over_width(row, |v| distance.term(v - shift, centre)));
    // Squares of tiny values underflow, so a variance of zero does not show that the data is constant.
    if inverse == 0.0 && mean_row_sum(&|row| sum_over_width(row, |v| (v - origin).abs())) == 0.0 {
        Ok(1.0)
    } else if inverse < 1e-300 {
        let allowed = "at least 1e-300 for an automatic gamma";
        let is_variance = distance == Statistic::SquaredDistance;
        let name = if is_variance { "the features' variance" } else { "the features' spread" };
        Err(Error::Parameter { name, value: inverse, allowed })
    } else {
        inverse.is_finite().then(|| inverse.recip()).ok_or(Error::Overflow)
    }
}

/// Sums `term` over every column. Zeros are taken together, stored or not, so that dense and
/// sparse rows give the same bits.
fn sum_over_width(row: Row<'_>, term: impl Fn(f64) -> f64) -> f64 {
    let (mut sum, mut zeros) = (0.0, row.width());
    row.for_each(|_, value| {
        sum += if value == 0.0 { 0.0 } else { term(value) };
        zeros -= usize::from(value != 0.0);
    });
    if zeros == 0 { sum } else { sum + zeros as f64 * term(0.0) }
}
