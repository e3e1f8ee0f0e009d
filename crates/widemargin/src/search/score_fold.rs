//! Scores a fold's machines on its test rows. All the cells of a kernel predict together, as the
//! machines of one model, so that each kernel value is computed once.

use widemargin_core::Features;
use widemargin_kernel::Kernel;
use widemargin_model::training::{Scorer, Trained};

use super::Metric;
use super::fold::{SearchFold, Targets};
use super::metric::ClassCounts;
use crate::problem::{Decomposition, Solved};
use crate::train::{Plan, assemble};
use crate::{Error, Failure, Report};

/// The result of one cell in one fold.
#[derive(Clone, Default)]
pub(super) struct FoldScore {
    pub(super) failure: Option<Failure>,
    /// Whether the failure rules the cell out. An unfinished fit that is accepted does not.
    pub(super) is_fatal: bool,
    pub(super) score: Option<f64>,
    pub(super) counts: Vec<ClassCounts>,
    /// The test rows' decision values, if they are kept.
    pub(super) values: Option<Vec<f64>>,
}

impl FoldScore {
    pub(super) fn failed(failure: Failure) -> Self {
        Self { failure: Some(failure), is_fatal: true, ..Self::default() }
    }
}

pub(super) struct FoldScorer {
    pub(super) targets: Targets,
    pub(super) metric: Metric,
    pub(super) keeps_values: bool,
}

impl FoldScorer {
    /// Whether the metric is defined on these rows. That does not depend on the predictions.
    pub(super) fn can_score(&self, rows: &[usize]) -> bool {
        let classes = self.targets.classes();
        let per_row = if self.metric == Metric::RocAuc { classes } else { 1 };
        let predictions = vec![0.0; rows.len() * per_row];
        self.metric.score(&self.targets.of_rows(rows), &predictions, classes).is_some()
    }

    /// Returns each cell's score. `paths` has the solvers' outcomes by `[machine][cell]`.
    pub(super) fn score_cells(
        &self,
        x: Features<'_>,
        plan: &Plan<'_>,
        kernel: &Kernel,
        fold: &SearchFold,
        paths: Vec<Vec<Result<Solved, Failure>>>,
    ) -> Result<Vec<FoldScore>, Error> {
        let (machines, mut scores) = (paths.len(), vec![FoldScore::default(); paths[0].len()]);
        let mut paths: Vec<_> = paths.into_iter().map(Vec::into_iter).collect();
        // Each cell that has all its machines gets lists for its predictions and decision values.
        let (mut solved, mut cells) = (Vec::new(), Vec::new());
        for score in &mut scores {
            let outcomes: Vec<_> = paths.iter_mut().filter_map(Iterator::next).collect();
            match outcomes.into_iter().collect::<Result<Vec<Solved>, _>>() {
                Err(failure) => *score = FoldScore::failed(failure),
                Ok(own) => {
                    solved.extend(own);
                    cells.push((score, Vec::new(), Vec::new()));
                }
            }
        }

        let model = assemble(plan, x, kernel.clone(), solved)?;
        let (mut predict, test) = (self.predictor(fold, &model), x.select(&fold.test));
        model.decide(test, &mut |row| {
            for (own, (_, predictions, values)) in row.chunks(machines).zip(&mut cells) {
                predict(own, predictions);
                values.extend(own.iter().filter(|_| self.keeps_values));
            }
        })?;

        let (truth, classes) = (self.targets.of_rows(&fold.test), self.targets.classes());
        for (fits, (result, predictions, values)) in model.fits.chunks(machines).zip(cells) {
            let stop = Report::worst_stop(fits).filter(|stop| !stop.is_finished());
            let score = self.metric.score(&truth, &predictions, classes);
            let overflows = score.is_some_and(|it| !it.is_finite());
            *result = match stop.map(Failure::Unfinished) {
                Some(failure) if !plan.settings.accepts_unfinished => FoldScore::failed(failure),
                _ if overflows => FoldScore::failed(Failure::Overflow),
                failure => {
                    let counts = self.metric.class_counts(&truth, &predictions, classes);
                    let values = self.keeps_values.then_some(values);
                    FoldScore { failure, is_fatal: false, score, counts, values }
                }
            };
        }
        Ok(scores)
    }

    /// Returns a function that takes a row's decision values in one cell, and appends what the
    /// metric needs: the predicted target, the predicted class, or a score for each class.
    fn predictor(&self, fold: &SearchFold, model: &Trained) -> impl FnMut(&[f64], &mut Vec<f64>) {
        let mut scores = vec![0.0; fold.classes.len()];
        move |values, predictions| {
            let Decomposition::Classes(_, sides) = &fold.decomposition else {
                return predictions.extend(values);
            };
            Scorer::new(model, sides, fold.classes.len()).score(values, &mut scores);
            if self.metric != Metric::RocAuc {
                return predictions.push(fold.classes[model.rule.winner(&scores)] as f64);
            }
            // A class that the fold did not train on has the same score in every row.
            let first = predictions.len();
            predictions.resize(first + self.targets.classes(), 0.0);
            let by_class = fold.classes.iter().zip(&scores);
            by_class.for_each(|(class, &score)| predictions[first + class] = score);
        }
    }
}
