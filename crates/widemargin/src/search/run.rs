//! A whole search: scores each cell of a grid, and fits the best on all rows.

use std::ops::ControlFlow;

use widemargin_core::{Features, Progress};
use widemargin_kernel::Kernel;

use super::jobs::Jobs;
use super::score_fold::{FoldScore, FoldScorer};
use super::scores::failure_of;
use super::{Cell, Grid, GridPoint, Labels, Metric, Scores, Targets, Tuned, metric};
use crate::problem::Settings;
use crate::train::Plan;
use crate::{Error, Failure, FitOptions, Folds};

const DEFAULT_FOLDS: usize = 5;

/// An estimator whose settings a grid can vary.
pub(crate) trait Tunable: Sized + Sync {
    fn settings(&self) -> &Settings;
    /// Checks the settings, and chooses the algorithm.
    fn plan(&self) -> Result<Plan<'_>, Error>;
    /// A copy with the settings of one cell.
    fn at(&self, kernel: Kernel, point: GridPoint) -> Result<Self, Error>;
}

/// For each kernel of the grid, a checked estimator for each of its cells.
pub(crate) fn cells<T: Tunable>(base: &T, grid: &Grid) -> Result<Vec<Vec<T>>, Error> {
    let (kernels, points) = grid.axes(&base.settings().kernel)?;
    let cell = |kernel: &Kernel, point| {
        let cell = base.at(kernel.clone(), point)?;
        cell.plan().map(drop).map(|()| cell)
    };
    kernels.iter().map(|kernel| points.iter().map(|&point| cell(kernel, point)).collect()).collect()
}

pub(crate) struct Search<'a, T, L> {
    x: Features<'a>,
    cells: Vec<Vec<T>>,
    folds: Folds,
    scorer: FoldScorer,
    options: FitOptions<'a, L>,
}

impl<'a, T: Tunable, L> Search<'a, T, L> {
    /// Unless the caller gives folds, they are drawn so that each has its share of each stratum.
    pub(crate) fn new(
        x: Features<'a>,
        cells: Vec<Vec<T>>,
        targets: Targets,
        strata: &[Vec<usize>],
        grid: &Grid,
        options: FitOptions<'a, L>,
    ) -> Result<Self, Error> {
        let is_regression = matches!(targets.labels, Labels::Regression(_));
        let metric =
            grid.metric.unwrap_or(if is_regression { Metric::Rmse } else { Metric::Accuracy });
        let is_mismatch = matches!(metric, Metric::Rmse | Metric::R2) != is_regression;
        let reason =
            "RMSE and R² are the metrics of a regression, and the others are a classifier's";
        Error::refuse([(is_mismatch, reason)])?;
        let (count, seed) = (grid.folds.unwrap_or(DEFAULT_FOLDS), cells[0][0].settings().seed);
        let draw = || Folds::from_strata(strata, x.rows(), count, seed);
        let scorer = FoldScorer { targets, metric, keeps_values: grid.keeps_values };
        Ok(Self { x, cells, folds: options.folds.cloned().map_or_else(draw, Ok)?, scorer, options })
    }

    /// Cross-validates every cell. Also returns how many machines that took.
    pub(crate) fn scores(&self, later_tasks: usize) -> Result<(Scores, usize), Error> {
        let plans: Vec<Plan<'_>> =
            self.cells.iter().flatten().map(T::plan).collect::<Result<_, _>>()?;
        let Self { x, ref folds, ref scorer, .. } = *self;
        let by_kernel = plans.chunks(self.cells[0].len()).collect();
        let jobs = Jobs { x, settings: plans[0].settings, by_kernel, folds, scorer };
        let (results, fits) = jobs.run(self.options.observer, later_tasks)?;
        let cells = plans.iter().zip(results).map(|(plan, it)| summarise(plan, scorer.metric, it));
        Ok((Scores { metric: scorer.metric, folds: folds.clone(), cells: cells.collect() }, fits))
    }

    /// Fits the best cell on all rows. If that fails, marks the cell and tries the next best.
    pub(crate) fn tune<M>(
        &self,
        fit: impl Fn(&T, FitOptions<'_, L>) -> Result<M, Error>,
    ) -> Result<Tuned<M>, Error> {
        let (mut scores, fits) = self.scores(1)?;
        let observer = self.options.observer;
        let as_last_task = |progress: &Progress| {
            let mut progress = *progress;
            (progress.tasks_done, progress.tasks) = (fits, fits + 1);
            observer.map_or(ControlFlow::Continue(()), |observe| observe(&progress))
        };
        let folds = self.options.folds.filter(|_| self.cells[0][0].settings().has_probabilities);
        let options = FitOptions { folds, observer: Some(&as_last_task), ..self.options };
        while let Some(best) = scores.best_position() {
            let (kernel, point) = (best / self.cells[0].len(), best % self.cells[0].len());
            match fit(&self.cells[kernel][point], options) {
                Ok(model) => return Ok(Tuned { model, scores, best }),
                Err(error) => {
                    let cell = &mut scores.cells[best];
                    (cell.failure, cell.mean) = (Some(failure_of(error)?), None);
                }
            }
        }
        Err(Error::NoCell(scores.cells.iter().find_map(Cell::failure).unwrap_or(Failure::Overflow)))
    }
}

/// Combines one cell's results in all the folds.
fn summarise(plan: &Plan<'_>, metric: Metric, folds: Vec<FoldScore>) -> Cell {
    let fatal = folds.iter().find(|fold| fold.is_fatal).and_then(|fold| fold.failure);
    let pooled = metric.pooled(&Vec::from_iter(folds.iter().map(|fold| &fold.counts[..])));
    let scores = folds.iter().map(|fold| fold.score);
    Cell {
        kernel: plan.settings.kernel.clone(),
        c: plan.objective.c,
        nu: plan.objective.nu,
        epsilon: plan.objective.epsilon,
        failure: fatal.or_else(|| folds.iter().find_map(|fold| fold.failure)),
        mean: pooled.or_else(|| metric::plain_mean(scores.clone())).filter(|_| fatal.is_none()),
        scores: scores.collect(),
        values: folds.into_iter().map(|fold| fold.values).collect(),
    }
}
