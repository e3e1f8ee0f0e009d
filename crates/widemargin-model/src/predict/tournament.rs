//! The winner among very many one-vs-one classes, from the machines of only a few.
//!
//! To *play* a class is to evaluate all of its machines. That gives its score, and a loss to each class that it beats. The class with the
//! fewest known losses plays next, until all that are left have more losses than the best one. They cannot win or tie.

use widemargin_core::scratch::with_zeros;

use super::scores::{Scorer, Tally};
use crate::Error;
use crate::parts::Trained;
use crate::tuning::MIN_TOURNAMENT_CLASSES;

/// What is known of a class that has not played.
#[derive(Clone, Copy, Default)]
struct Standing {
    has_played: bool,
    losses: usize,
    /// The sum of the decision values in its favour, which decides who plays first among equal losses.
    lead: f64,
}

impl Standing {
    fn record(&mut self, has_lost: bool, value: f64) {
        self.losses += usize::from(has_lost);
        self.lead += value;
    }
}

pub(super) struct Tournament<'a> {
    model: &'a Trained,
    scorer: &'a Scorer<'a>,
}

impl<'a> Tournament<'a> {
    /// `None` unless the prediction is by votes, among so many classes that counting all would be slow.
    pub(super) fn new(model: &'a Trained, scorer: &'a Scorer<'a>) -> Option<Self> {
        let is_by_votes = model.multiclass.is_pairwise(scorer.classes) && scorer.can_prove_winner();
        let applies = is_by_votes && model.support.weights().is_none();
        (applies && scorer.classes >= MIN_TOURNAMENT_CLASSES).then_some(Self { model, scorer })
    }

    /// The class of a row that has these kernel values with the support vectors.
    pub(super) fn winner(&self, kernel_values: &[f64]) -> Result<usize, Error> {
        let classes = self.scorer.classes;
        with_zeros(classes, |standings: &mut [Standing]| {
            with_zeros(classes, |scores| {
                scores.fill(f64::NEG_INFINITY);
                let mut fewest_losses = classes;
                while let Some(class) = next_to_play(standings, fewest_losses) {
                    let tally = self.play(class, kernel_values, standings)?;
                    fewest_losses = fewest_losses.min(classes - 1 - tally.votes);
                    scores[class] = self.scorer.score_of(tally);
                }
                Ok(self.scorer.best_of(scores))
            })
        })
    }

    fn play(
        &self,
        class: usize,
        kernel_values: &[f64],
        standings: &mut [Standing],
    ) -> Result<Tally, Error> {
        let (classes, mut tally) = (standings.len(), Tally::default());
        standings[class].has_played = true;
        for other in (0..classes).filter(|&other| other != class) {
            let (lesser, greater) = (class.min(other), class.max(other));
            let machine = lesser * (2 * classes - lesser - 1) / 2 + (greater - lesser - 1);
            let terms =
                self.model.support.by_machine.row(machine).map(|(k, u)| u * kernel_values[k]);
            let value = terms.sum::<f64>() + self.model.fits[machine].bias;
            if !value.is_finite() {
                return Err(Error::NotFinite);
            }
            let [of_lesser, of_greater] = self.scorer.tallies(lesser, greater, value);
            let (own, theirs) =
                if class == lesser { (of_lesser, of_greater) } else { (of_greater, of_lesser) };
            tally += own;
            standings[other].record(own.votes > 0, theirs.mean);
        }
        Ok(tally)
    }
}

fn next_to_play(standings: &[Standing], max_losses: usize) -> Option<usize> {
    let may_win =
        standings.iter().enumerate().filter(|(_, it)| !it.has_played && it.losses <= max_losses);
    let best =
        may_win.min_by(|(_, a), (_, b)| a.losses.cmp(&b.losses).then(b.lead.total_cmp(&a.lead)));
    best.map(|(class, _)| class)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many classes play, if `value` is the decision value in favour of one class against another.
    fn plays(classes: usize, value: impl Fn(usize, usize) -> f64) -> usize {
        let (mut standings, mut fewest_losses) = (vec![Standing::default(); classes], classes);
        while let Some(class) = next_to_play(&standings, fewest_losses) {
            standings[class].has_played = true;
            for other in (0..classes).filter(|&other| other != class) {
                standings[other].record(value(other, class) < 0.0, value(other, class));
            }
            fewest_losses =
                fewest_losses.min((0..classes).filter(|&other| value(class, other) < 0.0).count());
        }
        standings.iter().filter(|it| it.has_played).count()
    }

    /// Each value is a difference of two strengths, with noise that upsets the order of near classes.
    #[test]
    fn few_of_a_thousand_classes_play() {
        let strength = |class: usize| (class * 7919 % 1000) as f64;
        let noise =
            |a: usize, b: usize| 5.0 * ((a * b) as f64).sin() * (a as f64 - b as f64).signum();
        assert_eq!(plays(1000, |a, b| strength(a) - strength(b)), 2);
        let noisy =
            plays(1000, |a, b| if a == b { 0.0 } else { strength(a) - strength(b) + noise(a, b) });
        assert!(noisy <= 12, "{noisy}");
    }
}
