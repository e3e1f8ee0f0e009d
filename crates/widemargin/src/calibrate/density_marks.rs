//! Fits a calibration to the decision values of held-out rows.

use widemargin_model::training::Marks;

use crate::Error;

/// A row's label or target, and the decision value of a machine that did not train on it.
#[derive(Clone, Copy)]
pub(crate) struct Validated {
    pub(crate) row: usize,
    pub(crate) y: f64,
    pub(crate) f: f64,
}

impl Validated {
    pub(crate) fn weight(&self, weights: Option<&[f64]>) -> f64 {
        weights.map_or(1.0, |weights| weights[self.row])
    }
}

/// The `σ` of the density `exp(−|z|/σ) / 2σ` that fits the errors: their mean size, without those beyond
/// five standard deviations (Lin and Weng 2004).
pub(crate) fn laplace_scale(values: &[Validated], weights: Option<&[f64]>) -> f64 {
    let mean_up_to = |limit: f64| {
        let errors = values.iter().map(|value| ((value.y - value.f).abs(), value.weight(weights)));
        let (sum, total) = errors
            .filter(|&(error, _)| error <= limit)
            .fold((0.0, 0.0), |(sum, total), (error, weight)| {
                (sum + weight * error, total + weight)
            });
        if total > 0.0 { sum / total } else { 0.0 }
    };
    mean_up_to(5.0 * std::f64::consts::SQRT_2 * mean_up_to(f64::INFINITY))
}

/// The decision values at which a one-class probability steps up by a tenth (Que and Lin 2022), from the
/// training rows' `(value, weight)`. The rows on each side of zero are cut into fifths, and a mark lies
/// in the middle of each fifth.
pub(crate) fn density_marks(mut values: Vec<(f64, f64)>) -> Result<Marks, Error> {
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (outside, inside) = values.split_at(values.partition_point(|&(value, _)| value < 0.0));
    let total = |side: &[(f64, f64)]| side.iter().map(|&(_, weight)| weight).sum::<f64>();
    if [outside, inside].iter().any(|side| side.len() < 5 && total(side) < 5.0) {
        return Err(Error::TooFewRows { inside: inside.len(), outside: outside.len() });
    }
    // The value that a number of fifths of a side, less `short`, lie before.
    let after = |side: &[(f64, f64)], fifths: usize, short: f64| {
        let mut left = fifths as f64 * total(side) / 5.0 - short;
        let passed = side.iter().take_while(|(_, weight)| {
            left -= weight;
            left >= 0.0
        });
        side[passed.count().min(side.len() - 1)].0
    };
    let one_row = inside.iter().fold(1.0, |least: f64, &(_, weight)| least.min(weight));
    let edge = |k: usize| match k {
        0..5 => after(outside, k, 0.0),
        5 => 0.0,
        _ => after(inside, k - 5, one_row),
    };
    Ok(std::array::from_fn(|k| edge(k).midpoint(edge(k + 1))))
}
