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
            standings[other].losses += own.votes;
            standings[other].lead += theirs.mean;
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
