//! Scores a fold's machines on its test rows. All the cells of a kernel predict together, as the
//! machines of one model, so that each kernel value is computed once.

use widemargin_core::Features;
use widemargin_kernel::Kernel;
use widemargin_model::training::{Scorer, Trained};

use super::fold::{Labels, SearchFold, Targets};
use super::grid::Grid;
use super::scores::Kept;
use crate::metrics::ClassCounts;
use crate::problem::{Decomposition, Solved};
use crate::train::{Plan, assemble};
use crate::{Error, Evaluation, Failure, Metric, Report};

/// The result of one cell in one fold.
#[derive(Clone, Default)]
pub(super) struct FoldScore {
    pub(super) failure: Option<Failure>,
    /// Whether the failure rules the cell out. An unfinished fit that is accepted does not.
    pub(super) is_fatal: bool,
    pub(super) score: Option<f64>,
    pub(super) counts: Vec<ClassCounts>,
    pub(super) kept: Kept,
}

impl FoldScore {
    pub(super) fn failed(failure: Failure) -> Self {
        Self { failure: Some(failure), is_fatal: true, ..Self::default() }
    }
}

pub(super) struct FoldScorer {
    pub(super) targets: Targets,
    pub(super) metric: Metric,
    pub(super) positive: Option<usize>,
    keeps_values: bool,
    keeps_evaluations: bool,
}

impl FoldScorer {
    /// Fails if the grid's metric does not suit the labels.
    pub(super) fn new(targets: Targets, grid: &Grid) -> Result<Self, Error> {
        let metric = grid.metric.unwrap_or(match targets.labels {
            Labels::Classes { .. } => Metric::Accuracy,
            Labels::Regression(_) => Metric::Rmse,
            Labels::Outliers(_) => Metric::BalancedAccuracy,
        });
        let (classes, has_positive) = (targets.classes(), grid.positive_class.is_some());
        Error::refuse([
            (
                metric.is_for_regression() != (classes == 0),
                "RMSE, MAE and R² are the metrics of a regression, and the others are a classifier's",
            ),
            (
                metric == Metric::LogLoss,
                "log loss needs probabilities, which a search's folds lack",
            ),
            (
                metric == Metric::BinaryF1 && classes > 2,
                "binary F1 is for two classes; macro F1 takes any number",
            ),
            (
                has_positive && !metric.has_positive(),
                "only binary F1 and average precision have a positive class",
            ),
            (
                has_positive && (classes > 2 || grid.positive_class > Some(1)),
                "the positive class must be one of just two",
            ),
        ])?;
        let positive = (classes == 2).then_some(grid.positive_class.unwrap_or(1));
        let Grid { keeps_values, keeps_evaluations, .. } = *grid;
        Ok(Self { targets, metric, positive, keeps_values, keeps_evaluations })
    }

    /// Whether the metric is defined on these rows, whatever is predicted.
    pub(super) fn can_score(&self, rows: &[usize]) -> bool {
        let zeros = vec![0.0; rows.len()];
        // Predicting only the negative class leaves binary F1 undefined where it can be.
        let predicted = vec![f64::from(self.positive == Some(0)); rows.len()];
        self.evaluation(rows, vec![0], predicted, zeros).score(self.metric).is_some()
    }

    fn evaluation(
        &self,
        rows: &[usize],
        known: Vec<usize>,
        predicted: Vec<f64>,
        scores: Vec<f64>,
    ) -> Evaluation {
        let (truth, classes) = (self.targets.of_rows(rows), self.targets.classes());
        let (likelihoods, positive, ranks_unknown) = (Vec::new(), self.positive, true);
        Evaluation {
            truth,
            predicted,
            classes,
            known,
            scores,
            likelihoods,
            positive,
            ranks_unknown,
        }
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
        // Each cell that has all its machines gets lists for its predictions, scores and decision values.
        let (mut solved, mut cells, mut numbers) =
            (Vec::<Solved>::new(), Vec::new(), Vec::<usize>::new());
        for score in &mut scores {
            let outcomes: Vec<_> = paths.iter_mut().filter_map(Iterator::next).collect();
            match outcomes.into_iter().collect::<Result<Vec<Solved>, _>>() {
                Err(failure) => *score = FoldScore::failed(failure),
                Ok(own) => {
                    // A machine that the last cell has too is computed once.
                    for machine in own {
                        let last = numbers.len().checked_sub(machines).map(|k| numbers[k]);
                        let same = last.filter(|&last| solved[last] == machine);
                        numbers.push(same.unwrap_or(solved.len()));
                        solved.extend(same.is_none().then_some(machine));
                    }
                    cells.push((score, <[Vec<f64>; 3]>::default()));
                }
            }
        }

        let model = assemble(plan, x, kernel.clone(), solved)?;
        let (mut by_class, mut own) = (vec![0.0; fold.classes.len()], Vec::new());
        let keeps_scores = self.metric.needs_scores() || self.keeps_evaluations;
        model.decide(x.select(&fold.test), &mut |row| {
            for (numbers, (_, [predicted, class_scores, values])) in
                numbers.chunks(machines).zip(&mut cells)
            {
                own.clear();
                own.extend(numbers.iter().map(|&machine| row[machine]));
                predicted.push(predict(fold, &model, &own, &mut by_class));
                class_scores.extend(by_class.iter().filter(|_| keeps_scores));
                values.extend(own.iter().filter(|_| self.keeps_values));
            }
        })?;

        for (numbers, (result, [predicted, class_scores, values])) in
            numbers.chunks(machines).zip(cells)
        {
            let fits = Vec::from_iter(numbers.iter().map(|&machine| model.fits[machine]));
            let stop = Report::worst_stop(&fits).filter(|stop| !stop.is_finished());
            let evaluation =
                self.evaluation(&fold.test, fold.classes.clone(), predicted, class_scores);
            let score = evaluation.score(self.metric);
            let overflows = score.is_some_and(|it| !it.is_finite());
            *result = match stop.map(Failure::Unfinished) {
                Some(failure) if !plan.settings.accepts_unfinished => FoldScore::failed(failure),
                _ if overflows => FoldScore::failed(Failure::Overflow),
                failure => {
                    let counts = self.metric.uses_counts().then(|| evaluation.class_counts());
                    let kept = Kept {
                        values: self.keeps_values.then_some(values),
                        evaluation: self.keeps_evaluations.then(|| evaluation.into()),
                    };
                    FoldScore {
                        failure,
                        is_fatal: false,
                        score,
                        counts: counts.unwrap_or_default(),
                        kept,
                    }
                }
            };
        }
        Ok(scores)
    }
}

/// A row's predicted target or class number, from its decision values. Also writes each class's score.
fn predict(fold: &SearchFold, model: &Trained, values: &[f64], scores: &mut [f64]) -> f64 {
    match (&fold.decomposition, scores) {
        (Decomposition::Classes(_, sides), scores) => {
            Scorer::new(model, sides, scores.len()).score(values, scores);
            fold.classes[model.rule.winner(scores)] as f64
        }
        (Decomposition::Single(_), [inlier, outlier]) => {
            (*inlier, *outlier) = (values[0], -values[0]);
            f64::from(values[0] < 0.0)
        }
        (Decomposition::Single(_), _) => values[0],
    }
}
