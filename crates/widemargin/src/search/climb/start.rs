//! What a climb takes from the data: where to start, which folds to screen cells on, and how long to persist.

use std::cmp::Reverse;
use std::collections::HashMap;

use widemargin_core::Features;

use crate::search::axes::gamma_of_own_distance;
use crate::search::fold::Labels;
use crate::search::score_fold::FoldScorer;
use crate::{Error, Family, Folds, Kernel, Metric, Scale, Scaling};

/// Cells are screened on as few folds as test this many rows, and this many outside the commonest class.
const MIN_ROWS: usize = 500;
const MIN_MINORITY_ROWS: usize = 50;
/// Under a metric that weighs a rare class as much as a common one, they also test this many of each.
const MIN_ROWS_PER_CLASS: usize = 5;
/// The size of an error tells two models apart about as well as this many right or wrong classes do.
const ROWS_PER_TARGET: usize = 4;
/// In the targets' standard deviations, if it is a regression.
const START_C: f64 = 2.0;

pub(in crate::search) struct Start {
    /// For each family of kernels.
    pub(super) gammas: HashMap<Family, f64>,
    pub(super) c: f64,
    /// The folds that screen a cell, and the others.
    pub(super) folds: [Vec<usize>; 2],
    /// The climb ends after this many moves in a row find nothing better. They cross dips that are only
    /// noise, of which there is more with fewer rows.
    pub(super) max_idle_moves: usize,
    /// How many leaders get all folds. With fewer rows, their screening is more in doubt.
    pub(super) finalists: usize,
}

impl Start {
    pub(in crate::search) fn new(
        x: Features<'_>,
        scale: Scale,
        kernels: &[Kernel],
        folds: &Folds,
        scorer: &FoldScorer,
    ) -> Result<Self, Error> {
        let weights = scorer.targets.training_weights();
        let weights = Some(&weights[..]);
        let c = match &scorer.targets.labels {
            Labels::Regression(y) => {
                let y = Features::dense(y, y.len(), 1)?;
                START_C * total_variance(y, Scale::None, weights)?.sqrt()
            }
            _ => START_C,
        };
        // The folds that train on most rows are the most like the final fit.
        let sizes: Vec<usize> = folds.iter().map(|(training, _)| training.len()).collect();
        let mut screening = Vec::from_iter(0..folds.count());
        screening.sort_by_key(|&fold| Reverse(sizes[fold]));
        let mut others = screening.split_off(folds_to_screen(&screening, folds, scorer));
        screening.sort_unstable();
        others.sort_unstable();
        let rows = telling_rows(scorer, x.rows());
        let usual = total_variance(x, scale, weights)?.recip();
        let families: HashMap<Family, &Kernel> =
            kernels.iter().map(|it| (it.family(), it)).collect();
        let gamma = |(family, kernel)| {
            Ok((family, gamma_of_own_distance(kernel, x, scale, weights)?.unwrap_or(usual)))
        };
        Ok(Self {
            gammas: families.into_iter().map(gamma).collect::<Result<_, Error>>()?,
            c,
            folds: [screening, others],
            max_idle_moves: match rows {
                ..2500 => 4,
                2500..5000 => 3,
                _ => 2,
            },
            finalists: if rows < 5000 { 4 } else { 3 },
        })
    }
}

/// The sum of the scaled features' variances, which is half the mean squared distance of two rows.
fn total_variance(x: Features<'_>, scale: Scale, weights: Option<&[f64]>) -> Result<f64, Error> {
    let units = |scale| -> Result<Vec<(usize, f64)>, Error> {
        let scaling = Scaling::new(scale, &x, weights)?;
        Ok(scaling.iter().flat_map(Scaling::columns).map(|(j, _, unit)| (j, unit)).collect())
    };
    let scaled = units(scale)?;
    let unit = |j| scaled.binary_search_by_key(&j, |it| it.0).map_or(1.0, |k| scaled[k].1);
    let variances =
        units(Scale::Standard)?.into_iter().map(|(j, spread)| (spread / unit(j)).powi(2));
    Ok(Some(variances.sum()).filter(|sum: &f64| sum.is_normal()).unwrap_or(1.0))
}

/// How many rows of common classes would give as clear a score as these.
fn telling_rows(scorer: &FoldScorer, rows: usize) -> usize {
    if scorer.metric.is_for_regression() {
        return rows.saturating_mul(ROWS_PER_TARGET);
    }
    let mut counts = vec![0; scorer.targets.classes()];
    for (label, _) in scorer.targets.of_rows(&Vec::from_iter(0..rows)) {
        counts.get_mut(label as usize).into_iter().for_each(|count| *count += 1);
    }
    let minority = rows - counts.into_iter().max().unwrap_or(0);
    rows.min(minority * (MIN_ROWS / MIN_MINORITY_ROWS))
}

/// How many of the folds in this `order` give a score that is clear enough to steer by.
fn folds_to_screen(order: &[usize], folds: &Folds, scorer: &FoldScorer) -> usize {
    let per_class = if scorer.metric == Metric::Accuracy { 0 } else { MIN_ROWS_PER_CLASS };
    let (mut counts, mut rows) = (vec![0; scorer.targets.classes()], 0);
    let suffices = |&fold: &usize| {
        let test = folds.get(fold).1;
        if !scorer.can_score(&test) && !scorer.metric.uses_counts() {
            return false;
        }
        for (label, _) in scorer.targets.of_rows(&test).into_iter().filter(|row| row.1 > 0.0) {
            counts.get_mut(label as usize).into_iter().for_each(|count| *count += 1);
            rows += 1;
        }
        let has_minority = counts.iter().all(|&count| rows - count >= MIN_MINORITY_ROWS);
        rows >= MIN_ROWS && has_minority && counts.iter().all(|&count| count >= per_class)
    };
    order.iter().position(suffices).map_or(order.len(), |last| last + 1)
}
