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
        let tallies = |lesser: usize, greater: usize| {
            let machine = lesser * (2 * classes - lesser - 1) / 2 + (greater - lesser - 1);
            let terms =
                self.model.support.by_machine.row(machine).map(|(k, u)| u * kernel_values[k]);
            let value = terms.sum::<f64>() + self.model.fits[machine].bias;
            value.is_finite().then(|| self.scorer.tallies(lesser, greater, value))
        };
        with_zeros(classes, |scores| {
            scores.fill(f64::NEG_INFINITY);
            let record = |class: usize, tally| scores[class] = self.scorer.score_of(tally);
            play_out(classes, tallies, record).ok_or(Error::NotFinite)?;
            Ok(self.scorer.best_of(scores))
        })
    }
}

/// Records the tally of each class that plays. `tallies` evaluates the machine of a lesser and a greater class, or fails.
fn play_out(
    classes: usize,
    tallies: impl Fn(usize, usize) -> Option<[Tally; 2]>,
    mut record: impl FnMut(usize, Tally),
) -> Option<()> {
    with_zeros(classes, |standings: &mut [Standing]| {
        let mut fewest_losses = classes;
        while let Some(class) = next_to_play(standings, fewest_losses) {
            let mut total = Tally::default();
            standings[class].has_played = true;
            for other in (0..classes).filter(|&other| other != class) {
                let both = tallies(class.min(other), class.max(other))?;
                let (own, theirs) =
                    (both[usize::from(class > other)], both[usize::from(other > class)]);
                total += own;
                standings[other].losses += own.votes;
                standings[other].lead += theirs.mean;
            }
            fewest_losses = fewest_losses.min(classes - 1 - total.votes);
            record(class, total);
        }
        Some(())
    })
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

    /// How many classes play, if `value` is the decision value in favour of the greater of two classes.
    fn plays(classes: usize, value: impl Fn(usize, usize) -> f64) -> usize {
        let tally = |mean: f64| Tally { votes: usize::from(mean > 0.0), mean };
        let mut count = 0;
        let tallies =
            |lesser, greater| Some([-1.0, 1.0].map(|sign| tally(sign * value(greater, lesser))));
        play_out(classes, tallies, |_, _| count += 1).unwrap();
        count
    }

    /// Each value is a difference of two strengths, with noise that upsets the order of near classes.
    #[test]
    fn few_of_a_thousand_classes_play() {
        let strength = |class: usize| (class * 7919 % 1000) as f64;
        let noise = |a: usize, b: usize| 5.0 * ((a * b) as f64).sin();
        assert_eq!(plays(1000, |a, b| strength(a) - strength(b)), 2);
        let noisy = plays(1000, |a, b| strength(a) - strength(b) + noise(a, b));
        assert!(noisy <= 12, "{noisy}");
    }
}
