//! From one row's decision values to a score, or a probability, for each class.

use std::ops::AddAssign;

use widemargin_core::scratch::with_zeros;

use crate::Rule;
use crate::parts::Trained;
use crate::probability::{Calibration, MIN_PROBABILITY, Sigmoid, couple};
use crate::types::Sides;

/// A class's votes in some one-vs-one machines, and their part of the mean decision value in its favour.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) votes: usize,
    pub(super) mean: f64,
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        (self.votes, self.mean) = (self.votes + other.votes, self.mean + other.mean);
    }
}

/// Combines the decision values of a classifier's machines, under its rule and its calibration.
pub struct Scorer<'a> {
    pub(crate) classes: usize,
    pub(crate) sides: &'a [Sides],
    pub(crate) sigmoids: Option<&'a [Sigmoid]>,
    rule: &'a Rule,
    favours_first: bool,
}

impl<'a> Scorer<'a> {
    pub fn new(trained: &'a Trained, sides: &'a [Sides], classes: usize) -> Self {
        let sigmoids = match &trained.calibration {
            Some(Calibration::Sigmoids(sigmoids)) => Some(&sigmoids[..]),
            _ => None,
        };
        Self { classes, sides, sigmoids, rule: &trained.rule, favours_first: trained.favours_first }
    }

    /// Writes each class's score.
    pub fn score(&self, values: &[f64], scores: &mut [f64]) {
        match (self.rule.order(), self.sigmoids, values) {
            (None, Some(sigmoids), _) => self.probabilities(sigmoids, values, scores),
            (.., &[value]) => scores.copy_from_slice(&[0.0 - value, value]),
            _ if self.is_one_vs_rest() => scores.copy_from_slice(values),
            _ => self.count_votes(values, scores),
        }
    }

    pub(crate) fn winner(&self, values: &[f64]) -> usize {
        with_zeros(self.classes, |scores| {
            self.score(values, scores);
            self.best_of(scores)
        })
    }

    pub(super) fn best_of(&self, scores: &[f64]) -> usize {
        let winner = self.rule.winner(scores);
        let first_equal = || scores.iter().position(|&score| score == scores[winner]);
        self.favours_first.then(first_equal).flatten().unwrap_or(winner)
    }

    /// Whether the prediction comes from probabilities, and not from votes or raw decision values.
    fn predicts_by_probability(&self) -> bool {
        self.sigmoids.is_some() && *self.rule == Rule::Native
    }

    /// Whether [`proven_winner`](Self::proven_winner) applies. Coupled probabilities have no simple bounds.
    pub(super) fn can_prove_winner(&self) -> bool {
        self.sides.len() == 1 || !self.predicts_by_probability()
    }

    /// The winner, if it is the same for all decision values within `errors` of these.
    pub(super) fn proven_winner(
        &self,
        values: &[f64],
        errors: impl Iterator<Item = f64>,
    ) -> Option<usize> {
        let mut ranges = values.iter().zip(errors).map(|(f, error)| [f - error, f + error]);
        if values.len() == 1 {
            let [low, high] = ranges.next()?;
            if self.predicts_by_probability() {
                return Some(self.winner(&[low])).filter(|&class| class == self.winner(&[high]));
            }
            return (low > 0.0 || high < 0.0).then_some(usize::from(low > 0.0));
        }
        // The least and the most that each class can score. The terms that break ties cannot make up a whole vote.
        with_zeros(self.classes, |bounds: &mut [[f64; 2]]| {
            for (sides, [low, high]) in self.sides.iter().zip(ranges) {
                let Some(negative) = sides.negative else {
                    bounds[sides.positive] = [low, high];
                    continue;
                };
                let mut add = |class: usize, least: bool, most: bool| {
                    bounds[class][0] += f64::from(least);
                    bounds[class][1] += f64::from(most);
                };
                add(sides.positive, low > 0.0, high >= 0.0);
                add(negative, high < 0.0, low <= 0.0);
            }
            let leader =
                (0..self.classes).max_by(|&a, &b| bounds[a][0].total_cmp(&bounds[b][0]))?;
            let is_beaten = |class: usize| class == leader || bounds[class][1] < bounds[leader][0];
            (0..self.classes).all(is_beaten).then_some(leader)
        })
    }

    fn count_votes(&self, values: &[f64], scores: &mut [f64]) {
        with_zeros(self.classes, |tallies: &mut [Tally]| {
            for (lesser, greater, value) in self.pairs(values) {
                let [of_lesser, of_greater] = self.tallies(lesser, greater, value);
                tallies[lesser] += of_lesser;
                tallies[greater] += of_greater;
            }
            scores
                .iter_mut()
                .zip(tallies)
                .for_each(|(score, tally)| *score = self.score_of(*tally));
        });
    }

    /// What one machine's value gives to its two classes.
    #[inline]
    pub(super) fn tallies(&self, lesser: usize, greater: usize, value: f64) -> [Tally; 2] {
        let sides = Sides { negative: Some(lesser), positive: greater };
        let wins_tie = || !self.favours_first && self.rule.votes_positive(value, sides);
        let votes = usize::from(if value == 0.0 { wins_tie() } else { value > 0.0 });
        // Each term is divided first, so that the sum cannot overflow.
        let mean = value / self.classes as f64;
        [Tally { votes: 1 - votes, mean: -mean }, Tally { votes, mean }]
    }

    /// Under the native rule a class also gets a fraction of a vote, which breaks ties.
    pub(super) fn score_of(&self, Tally { votes, mean }: Tally) -> f64 {
        let fraction = mean / (mean.abs() + 1.0 / self.classes as f64) / 3.0;
        votes as f64 + if *self.rule == Rule::Native { fraction } else { 0.0 }
    }

    /// Writes each class's probability.
    pub(crate) fn probabilities(&self, sigmoids: &[Sigmoid], values: &[f64], out: &mut [f64]) {
        let clamped = |sigmoid: Sigmoid, value: f64| {
            sigmoid.probability(value).clamp(MIN_PROBABILITY, 1.0 - MIN_PROBABILITY)
        };
        if let (&[sigmoid], &[value]) = (sigmoids, values) {
            let both = [clamped(sigmoid.mirrored(), -value), clamped(sigmoid, value)];
            return out.copy_from_slice(&both);
        }
        if self.is_one_vs_rest() {
            (0..self.classes).for_each(|k| out[k] = clamped(sigmoids[k], values[k]));
            let total: f64 = out.iter().sum();
            return out.iter_mut().for_each(|p| *p /= total);
        }
        let pairs = self.pairs(values).zip(sigmoids);
        let pairs = pairs.map(|((j, i, value), &sigmoid)| (i, j, clamped(sigmoid, value)));
        match self.rule.order() {
            // LIBSVM's order and tolerance give LIBSVM's probabilities.
            Some(order) => couple(pairs, order.iter().copied(), 0.005 / self.classes as f64, out),
            None => couple(pairs, 0..self.classes, 1e-12, out),
        }
    }

    fn is_one_vs_rest(&self) -> bool {
        self.sides.first().is_some_and(|sides| sides.negative.is_none())
    }

    /// Each one-vs-one machine's negative class, positive class and value.
    fn pairs(&self, values: &[f64]) -> impl Iterator<Item = (usize, usize, f64)> {
        let pair = |(sides, &value): (&Sides, &f64)| Some((sides.negative?, sides.positive, value));
        self.sides.iter().zip(values).filter_map(pair)
    }
}
