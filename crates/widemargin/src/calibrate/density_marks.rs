//! Finds the decision values at which a one-class probability steps up (Que and Lin 2022).

use widemargin_model::training::DensityMarks;

use crate::Error;

/// Takes each training row's `(decision value, weight)`. The rows on each side of zero are cut into
/// fifths by weight. A mark lies in the middle of each fifth, and is worth a probability of 0.1.
pub(crate) fn density_marks(mut values: Vec<(f64, f64)>) -> Result<DensityMarks, Error> {
    values.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (outside, inside) = values.split_at(values.partition_point(|&(value, _)| value < 0.0));
    let total = |side: &[(f64, f64)]| side.iter().map(|&(_, weight)| weight).sum::<f64>();
    if [outside, inside].iter().any(|side| side.len() < 5 && total(side) < 5.0) {
        return Err(Error::TooFewRows { inside: inside.len(), outside: outside.len() });
    }
    // The first value past this many fifths of a side's weight, less `offset`.
    let quantile = |side: &[(f64, f64)], fifths: usize, offset: f64| {
        let mut remaining = fifths as f64 * total(side) / 5.0 - offset;
        let before = side.iter().take_while(|(_, weight)| {
            remaining -= weight;
            remaining >= 0.0
        });
        side[before.count().min(side.len() - 1)].0
    };
    let one_row = inside.iter().fold(1.0, |least: f64, &(_, weight)| least.min(weight));
    let edge = |k: usize| match k {
        0..5 => quantile(outside, k, 0.0),
        5 => 0.0,
        _ => quantile(inside, k - 5, one_row),
    };
    Ok(std::array::from_fn(|k| edge(k).midpoint(edge(k + 1))))
}
