//! From one row's decision values to a score, or a probability, for each class.

use crate::Rule;
use crate::calibration::Calibration;
use crate::coupling::Coupling;
use crate::multiclass::Sides;
use crate::sigmoid::Sigmoid;
use crate::trained::Trained;

/// No machine is trusted beyond this, which also keeps the coupling's diagonal positive.
const LEAST_PROBABILITY: f64 = 1e-7;

pub(crate) struct Scorer<'a> {
    classes: usize,
    sides: &'a [Sides],
    pub(crate) sigmoids: Option<&'a [Sigmoid]>,
    rule: &'a Rule,
}

impl<'a> Scorer<'a> {
    pub(crate) fn new(trained: &'a Trained, sides: &'a [Sides], classes: usize) -> Self {
        let sigmoids = match &trained.calibration {
            Some(Calibration::Sigmoids(sigmoids)) => Some(&sigmoids[..]),
            _ => None,
        };
        Self { classes, sides, sigmoids, rule: &trained.rule }
    }

    /// Appends each class's score.
    pub(crate) fn score(&self, values: &[f64], scores: &mut Vec<f64>) {
        match (self.rule.order(), self.sigmoids, values) {
            (None, Some(sigmoids), _) => scores.extend(self.probabilities(sigmoids, values)),
            (.., &[value]) => scores.extend([0.0 - value, value]),
            _ if self.is_against_the_rest() => scores.extend(values),
            _ => scores.extend(self.votes(values)),
        }
    }

    /// Under the native rule each class also gets a fraction of a vote, which breaks ties.
    fn votes(&self, values: &[f64]) -> impl Iterator<Item = f64> {
        let (classes, mut tally) = (self.classes as f64, vec![(0.0, 0.0_f64); self.classes]);
        for (lesser, greater, value) in self.pairs(values) {
            let sides = Sides { negative: Some(lesser), positive: greater };
            tally[if self.rule.votes_positive(value, sides) { greater } else { lesser }].0 += 1.0;
            // Each term is shrunk first, so that the sum cannot overflow.
            tally[greater].1 += value / classes;
            tally[lesser].1 -= value / classes;
        }
        let is_native = *self.rule == Rule::Native;
        let tie_break = move |mean: f64| mean / (mean.abs() + 1.0 / classes) / 3.0;
        tally
            .into_iter()
            .map(move |(votes, mean)| if is_native { votes + tie_break(mean) } else { votes })
    }

    pub(crate) fn probabilities(&self, sigmoids: &[Sigmoid], values: &[f64]) -> Vec<f64> {
        let chance = |sigmoid: Sigmoid, value: f64| {
            sigmoid.probability(value).clamp(LEAST_PROBABILITY, 1.0 - LEAST_PROBABILITY)
        };
        if let (&[sigmoid], &[value]) = (sigmoids, values) {
            return vec![chance(sigmoid.mirrored(), -value), chance(sigmoid, value)];
        }
        if self.is_against_the_rest() {
            let chances =
                || sigmoids.iter().zip(values).map(|(&sigmoid, &value)| chance(sigmoid, value));
            let total: f64 = chances().sum();
            return chances().map(|chance| chance / total).collect();
        }
        let mut coupling = Coupling::new(self.classes);
        for ((lesser, greater, value), &sigmoid) in self.pairs(values).zip(sigmoids) {
            coupling.add(greater, lesser, chance(sigmoid, value));
        }
        match self.rule.order() {
            Some(order) => coupling.solve(order, 0.005 / self.classes as f64),
            None => coupling.solve(&(0..self.classes).collect::<Vec<_>>(), 1e-12),
        }
    }

    fn is_against_the_rest(&self) -> bool {
        self.sides.first().is_some_and(|sides| sides.negative.is_none())
    }

    /// Each one-vs-one machine's negative class, positive class and value.
    fn pairs(&self, values: &[f64]) -> impl Iterator<Item = (usize, usize, f64)> {
        let pair = |(sides, &value): (&Sides, &f64)| Some((sides.negative?, sides.positive, value));
        self.sides.iter().zip(values).filter_map(pair)
    }
}
