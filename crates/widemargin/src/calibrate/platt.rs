//! Platt scaling: `P(y = +1) = 1 / (1 + exp(a·f + b))`, by maximum likelihood (Platt 1999).
//!
//! The targets are `(N₊ + 1)/(N₊ + 2)` and `1/(N₋ + 2)` in place of 1 and 0, so the minimum exists even
//! where `f` separates the classes. The loss is convex, and damped Newton steps find it (Lin, Lin and
//! Weng 2007). They work on standardised `f`, so that its units do not matter.

use widemargin_model::training::Sigmoid;

use crate::calibrate::density_marks::Validated;

struct Sample {
    f: f64,
    target: f64,
    /// Its share of all the weight.
    share: f64,
}

/// It never falls as `f` rises: where the values speak against the machine, it is flat.
pub(crate) fn fit_sigmoid(values: &[Validated], weights: Option<&[f64]>) -> Sigmoid {
    let side = |y| values.iter().filter(|v| v.y == y).map(|v| v.weight(weights)).sum::<f64>();
    let (negative, positive) = (side(-1.0), side(1.0));
    let sample = |value: &Validated| Sample {
        f: value.f,
        target: if value.y > 0.0 { 1.0 - 1.0 / (positive + 2.0) } else { 1.0 / (negative + 2.0) },
        share: value.weight(weights) / (negative + positive),
    };
    let mut samples: Vec<Sample> = values.iter().map(sample).collect();

    let (prior, centre) = (mean(&samples, |s| s.target), mean(&samples, |s| s.f));
    let spread = mean(&samples, |s| (s.f - centre).powi(2)).sqrt();
    let flat = Sigmoid { a: 0.0, b: ((1.0 - prior) / prior).ln() };
    let agreement = mean(&samples, |s| (s.f - centre) * (s.target - prior));
    if !(agreement > 0.0 && spread > 1e-12 * centre.abs()) {
        return if flat.b.is_finite() { flat } else { Sigmoid::default() };
    }
    samples.iter_mut().for_each(|sample| sample.f = (sample.f - centre) / spread);
    let steps = std::iter::successors(Some(Guess::new(flat, &samples)), |at| at.next(&samples));
    let Sigmoid { a, b } = steps.take(100).last().map_or(flat, |guess| guess.sigmoid);
    Sigmoid { a: a / spread, b: b - a * centre / spread }
}

/// A sigmoid, with the gradient of the cross-entropy there and the Newton step, each by `[a, b]`.
struct Guess {
    sigmoid: Sigmoid,
    gradient: [f64; 2],
    step: [f64; 2],
}

impl Guess {
    fn new(sigmoid: Sigmoid, samples: &[Sample]) -> Self {
        let [mut by_a, mut by_b, mut aa, mut ab, mut bb] = [0.0; 5];
        for &Sample { f, target, share } in samples {
            let p = sigmoid.probability(f);
            let (slope, bend) = (share * (target - p), share * p * (1.0 - p));
            (by_a, by_b) = (by_a + slope * f, by_b + slope);
            (aa, ab, bb) = (aa + bend * f * f, ab + bend * f, bb + bend);
        }
        let step = [ab * by_b - bb * by_a, ab * by_a - aa * by_b].map(|d| d / (aa * bb - ab * ab));
        Self { sigmoid, gradient: [by_a, by_b], step }
    }

    /// Halves the step until it is sure to lower the loss: because that still falls at its end, or because
    /// no exponent moves by more than 1, and so the curvature cannot grow enough to undo the gain.
    fn next(&self, samples: &[Sample]) -> Option<Self> {
        let (Sigmoid { a, b }, [da, db]) = (self.sigmoid, self.step);
        let reach = samples.iter().map(|sample| (da * sample.f + db).abs()).fold(0.0, f64::max);
        let lengths = std::iter::successors(Some(1.0), |length| Some(length / 2.0));
        lengths.take_while(|length| (1e-8..f64::INFINITY).contains(&(length * reach))).find_map(
            |length| {
                let next = Self::new(Sigmoid { a: a + length * da, b: b + length * db }, samples);
                (length * reach <= 1.0 || next.gradient[0] * da + next.gradient[1] * db <= 0.0)
                    .then_some(next)
            },
        )
    }
}

fn mean(samples: &[Sample], value: impl Fn(&Sample) -> f64) -> f64 {
    samples.iter().map(|sample| sample.share * value(sample)).sum()
}
