//! Fits the probabilities of a classifier, a regression or a one-class model to its decision values.

use std::iter::successors;

use widemargin_model::training::{DensityMarks, Sigmoid};

use crate::Error;
use crate::problem::HeldOutRow;

struct PlattRow {
    f: f64,
    target: f64,
    /// Its share of the total weight.
    share: f64,
}

/// Platt scaling: `P(y = +1) = 1 / (1 + exp(a·f + b))`, by maximum likelihood (Platt 1999).
///
/// The targets are `(N₊ + 1)/(N₊ + 2)` and `1/(N₋ + 2)` in place of 1 and 0, so the minimum exists
/// even if `f` separates the classes. The loss is convex, and damped Newton steps minimise it (Lin,
/// Lin and Weng 2007). They work on standardised `f`, so that its units do not matter.
///
/// The probability never falls as `f` rises. If the labels suggest that it should, it is constant.
pub(crate) fn fit_sigmoid(rows: &[HeldOutRow]) -> Sigmoid {
    let total = |y| rows.iter().filter(|row| row.y == y).map(|row| row.weight).sum::<f64>();
    let (negative, positive) = (total(-1.0), total(1.0));
    // Weights that sum to 1, say, still stand for as many observations as there are rows.
    let observed = rows.iter().filter(|row| row.weight > 0.0).count() as f64;
    let unit = ((negative + positive) / observed).min(1.0);
    let doubt = |total: f64| 1.0 / (total / unit + 2.0);
    let sample = |row: &HeldOutRow| PlattRow {
        f: row.f,
        target: if row.y > 0.0 { 1.0 - doubt(positive) } else { doubt(negative) },
        share: row.weight / (negative + positive),
    };
    let mut samples: Vec<PlattRow> = rows.iter().map(sample).collect();

    let (prior, centre) = (mean(&samples, |s| s.target), mean(&samples, |s| s.f));
    let spread = mean(&samples, |s| (s.f - centre).powi(2)).sqrt();
    let flat = Sigmoid { a: 0.0, b: ((1.0 - prior) / prior).ln() };
    let covariance = mean(&samples, |s| (s.f - centre) * (s.target - prior));
    if !(covariance > 0.0 && spread > 1e-12 * centre.abs()) {
        return if flat.b.is_finite() { flat } else { Sigmoid::default() };
    }
    samples.iter_mut().for_each(|sample| sample.f = (sample.f - centre) / spread);
    let steps = successors(Some(NewtonPoint::new(flat, &samples)), |at| at.next(&samples));
    let Sigmoid { a, b } = steps.take(100).last().map_or(flat, |last| last.sigmoid);
    Sigmoid { a: a / spread, b: b - a * centre / spread }
}

/// A sigmoid, with the cross-entropy's gradient and the Newton step there, each as `[a, b]`.
struct NewtonPoint {
    sigmoid: Sigmoid,
    gradient: [f64; 2],
    step: [f64; 2],
}

impl NewtonPoint {
    fn new(sigmoid: Sigmoid, samples: &[PlattRow]) -> Self {
        let [mut by_a, mut by_b, mut aa, mut ab, mut bb] = [0.0; 5];
        for &PlattRow { f, target, share } in samples {
            let p = sigmoid.probability(f);
            let (slope, curvature) = (share * (target - p), share * p * (1.0 - p));
            (by_a, by_b) = (by_a + slope * f, by_b + slope);
            (aa, ab, bb) = (aa + curvature * f * f, ab + curvature * f, bb + curvature);
        }
        let step = [ab * by_b - bb * by_a, ab * by_a - aa * by_b].map(|d| d / (aa * bb - ab * ab));
        Self { sigmoid, gradient: [by_a, by_b], step }
    }

    /// Halves the step until it is sure to lower the loss. That is so if the loss still falls at
    /// its end, or if no exponent moves by more than 1, which limits how far the curvature can
    /// grow.
    fn next(&self, samples: &[PlattRow]) -> Option<Self> {
        let (Sigmoid { a, b }, [da, db]) = (self.sigmoid, self.step);
        let max_move = samples.iter().map(|sample| (da * sample.f + db).abs()).fold(0.0, f64::max);
        let lengths = successors(Some(1.0), |length| Some(length / 2.0));
        let is_usable = |length: &f64| (1e-8..f64::INFINITY).contains(&(length * max_move));
        lengths.take_while(is_usable).find_map(|length| {
            let next = Self::new(Sigmoid { a: a + length * da, b: b + length * db }, samples);
            let slope = next.gradient[0] * da + next.gradient[1] * db;
            (length * max_move <= 1.0 || slope <= 0.0).then_some(next)
        })
    }
}

fn mean(samples: &[PlattRow], value: impl Fn(&PlattRow) -> f64) -> f64 {
    samples.iter().map(|sample| sample.share * value(sample)).sum()
}

/// Fits the `σ` of the density `exp(−|z|/σ) / 2σ` to a regression's errors (Lin and Weng 2004). It is
/// the mean absolute error, leaving out the errors beyond five standard deviations.
pub(crate) fn laplace_scale(rows: &[HeldOutRow]) -> f64 {
    let mean_up_to = |limit: f64| {
        let errors = rows.iter().map(|row| ((row.y - row.f).abs(), row.weight));
        let (mut sum, mut total) = (0.0, 0.0);
        for (error, weight) in errors.filter(|&(error, _)| error <= limit) {
            (sum, total) = (sum + weight * error, total + weight);
        }
        if total > 0.0 { sum / total } else { 0.0 }
    };
    mean_up_to(5.0 * std::f64::consts::SQRT_2 * mean_up_to(f64::INFINITY))
}

/// Finds the decision values at which a one-class probability steps up (Que and Lin 2022).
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
