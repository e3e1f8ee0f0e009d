//! From one row's decision values to a score, or a probability, for each class.

use widemargin_core::scratch::with_zeros;

use crate::Rule;
use crate::parts::trained::Trained;
use crate::probability::calibration::Calibration;
use crate::probability::pairwise::couple;
use crate::probability::platt::Sigmoid;
use crate::types::multiclass::Sides;

/// No machine is trusted beyond this, which also keeps the coupling's diagonal positive.
const LEAST_PROBABILITY: f64 = 1e-7;

pub struct Scorer<'a> {
    pub(crate) classes: usize,
    pub(crate) sides: &'a [Sides],
    pub(crate) sigmoids: Option<&'a [Sigmoid]>,
    rule: &'a Rule,
}

impl<'a> Scorer<'a> {
    pub fn new(trained: &'a Trained, sides: &'a [Sides], classes: usize) -> Self {
        let sigmoids = match &trained.calibration {
            Some(Calibration::Sigmoids(sigmoids)) => Some(&sigmoids[..]),
            _ => None,
        };
        Self { classes, sides, sigmoids, rule: &trained.rule }
    }

    /// Writes each class's score.
    pub fn score(&self, values: &[f64], scores: &mut [f64]) {
        match (self.rule.order(), self.sigmoids, values) {
            (None, Some(sigmoids), _) => self.probabilities(sigmoids, values, scores),
            (.., &[value]) => scores.copy_from_slice(&[0.0 - value, value]),
            _ if self.is_against_the_rest() => scores.copy_from_slice(values),
            _ => self.count_votes(values, scores),
        }
    }

    pub(crate) fn winner(&self, values: &[f64]) -> usize {
        with_zeros(self.classes, |scores| {
            self.score(values, scores);
            self.rule.winner(scores)
        })
    }

    /// Whether there can be a [sure winner](Self::sure_winner). Coupled probabilities have no simple bounds.
    pub(crate) fn can_be_sure(&self) -> bool {
        self.sides.len() == 1 || self.sigmoids.is_none() || self.rule.order().is_some()
    }

    /// The winner, if it is the same for all decision values within `errors` of these.
    pub(crate) fn sure_winner(
        &self,
        values: &[f64],
        errors: impl Iterator<Item = f64>,
    ) -> Option<usize> {
        let mut ranges =
            values.iter().zip(errors).map(|(value, error)| [value - error, value + error]);
        if values.len() == 1 {
            let is_by_sign = self.sigmoids.is_none() || self.rule.order().is_some();
            return match ranges.next()? {
                [low, high] if is_by_sign => {
                    (low > 0.0 || high < 0.0).then_some(usize::from(low > 0.0))
                }
                [low, high] => {
                    Some(self.winner(&[low])).filter(|&class| class == self.winner(&[high]))
                }
            };
        }
        // The least and the most that each class can score. The fractions that break ties are less than a vote apart.
        with_zeros(self.classes, |bounds: &mut [[f64; 2]]| {
            for (sides, [low, high]) in self.sides.iter().zip(ranges) {
                let Some(negative) = sides.negative else {
                    bounds[sides.positive] = [low, high];
                    continue;
                };
                for (class, votes) in [
                    (sides.positive, [low > 0.0, high >= 0.0]),
                    (negative, [high < 0.0, low <= 0.0]),
                ] {
                    bounds[class] = [0, 1].map(|end| bounds[class][end] + f64::from(votes[end]));
                }
            }
            let leader =
                (0..self.classes).max_by(|&a, &b| bounds[a][0].total_cmp(&bounds[b][0]))?;
            let is_beaten = |class: usize| class == leader || bounds[class][1] < bounds[leader][0];
            (0..self.classes).all(is_beaten).then_some(leader)
        })
    }

    /// Under the native rule each class also gets a fraction of a vote, which breaks ties.
    fn count_votes(&self, values: &[f64], votes: &mut [f64]) {
        let classes = self.classes as f64;
        votes.fill(0.0);
        with_zeros(self.classes, |means: &mut [f64]| {
            for (lesser, greater, value) in self.pairs(values) {
                let sides = Sides { negative: Some(lesser), positive: greater };
                votes[if self.rule.votes_positive(value, sides) { greater } else { lesser }] += 1.0;
                // Each term is shrunk first, so that the sum cannot overflow.
                means[greater] += value / classes;
                means[lesser] -= value / classes;
            }
            for (votes, mean) in votes.iter_mut().zip(means).filter(|_| *self.rule == Rule::Native)
            {
                *votes += *mean / (mean.abs() + 1.0 / classes) / 3.0;
            }
        });
    }

    /// Writes each class's probability.
    pub(crate) fn probabilities(&self, sigmoids: &[Sigmoid], values: &[f64], out: &mut [f64]) {
        let chance = |sigmoid: Sigmoid, value: f64| {
            sigmoid.probability(value).clamp(LEAST_PROBABILITY, 1.0 - LEAST_PROBABILITY)
        };
        if let (&[sigmoid], &[value]) = (sigmoids, values) {
            return out
                .copy_from_slice(&[chance(sigmoid.mirrored(), -value), chance(sigmoid, value)]);
        }
        if self.is_against_the_rest() {
            (0..self.classes).for_each(|class| out[class] = chance(sigmoids[class], values[class]));
            let total: f64 = out.iter().sum();
            return out.iter_mut().for_each(|chance| *chance /= total);
        }
        let contests = self.pairs(values).zip(sigmoids);
        let contests = contests
            .map(|((lesser, greater, value), &sigmoid)| (greater, lesser, chance(sigmoid, value)));
        match self.rule.order() {
            Some(order) => {
                couple(contests, order.iter().copied(), 0.005 / self.classes as f64, out)
            }
            None => couple(contests, 0..self.classes, 1e-12, out),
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
