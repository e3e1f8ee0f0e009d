//! A whole search: scores each cell of a grid, and fits the best on all rows.

use std::ops::ControlFlow;

use widemargin_core::{Features, Observer, Progress};
use widemargin_kernel::Kernel;

use super::fold::{Goal, Task};
use super::jobs::Study;
use super::score_fold::{Judge, Verdict};
use super::scores::failure_of;
use super::{Cell, Grid, Metric, Point, Scores, Tuned, metric};
use crate::problem::settings::Settings;
use crate::train::plan::Plan;
use crate::{Error, Failure, Folds};

/// Settings that a grid can vary.
pub(crate) trait Tunable: Sized + Sync {
    fn settings(&self) -> &Settings;
    fn plan(&self) -> Result<Plan<'_>, Error>;
    fn at(&self, kernel: Kernel, point: Point) -> Result<Self, Error>;
}

/// For each kernel, the checked settings of its cells.
pub(crate) fn cells<T: Tunable>(base: &T, grid: &Grid) -> Result<Vec<Vec<T>>, Error> {
    let (kernels, points) = grid.sides(&base.settings().kernel)?;
    let cell = |kernel: &Kernel, point| {
        let cell = base.at(kernel.clone(), point)?;
        cell.plan().map(drop).map(|()| cell)
    };
    kernels.iter().map(|kernel| points.iter().map(|&point| cell(kernel, point)).collect()).collect()
}

pub(crate) struct Search<'a, T> {
    x: Features<'a>,
    cells: Vec<Vec<T>>,
    task: Task,
    folds: Folds,
    metric: Metric,
    keeps_values: bool,
    observer: Option<&'a Observer<'a>>,
}

impl<'a, T: Tunable> Search<'a, T> {
    /// Unless the caller has folds, they are dealt from `strata`.
    pub(crate) fn new(
        x: Features<'a>,
        cells: Vec<Vec<T>>,
        task: Task,
        strata: &[Vec<usize>],
        grid: &Grid,
        (folds, observer): (Option<&Folds>, Option<&'a Observer<'a>>),
    ) -> Result<Self, Error> {
        let is_regression = matches!(task.goal, Goal::Targets(_));
        let metric =
            grid.metric.unwrap_or(if is_regression { Metric::Rmse } else { Metric::Accuracy });
        Error::refuse([(
            metric.is_for_regression() != is_regression,
            "RMSE and R² are the metrics of a regression, and the others are a classifier's",
        )])?;
        let seed = cells[0][0].settings().seed;
        let folds =
            folds.cloned().map_or_else(|| Folds::dealt(strata, x.rows(), grid.folds, seed), Ok)?;
        Ok(Self { x, cells, task, folds, metric, keeps_values: grid.keeps_values, observer })
    }

    /// Also returns how many fits that took.
    pub(crate) fn scores(&self, later_tasks: usize) -> Result<(Scores, usize), Error> {
        let plans: Vec<Plan<'_>> =
            self.cells.iter().flatten().map(T::plan).collect::<Result<_, _>>()?;
        let Self { x, metric, keeps_values, .. } = *self;
        let rows = plans.chunks(self.cells[0].len()).collect();
        let judge = Judge { task: &self.task, metric, keeps_values };
        let study = Study { x, settings: plans[0].settings, rows, folds: &self.folds, judge };
        let (verdicts, fits) = study.run(self.observer, later_tasks)?;
        let cells = plans
            .iter()
            .zip(verdicts)
            .map(|(plan, verdicts)| cell(plan, metric, verdicts))
            .collect();
        Ok((Scores { metric, folds: self.folds.clone(), cells }, fits))
    }

    pub(crate) fn tune<M>(
        &self,
        fit: impl Fn(&T, &Observer<'_>) -> Result<M, Error>,
    ) -> Result<Tuned<M>, Error> {
        let (mut scores, fits) = self.scores(1)?;
        let as_last_task = |progress: &Progress| {
            let mut progress = *progress;
            (progress.tasks_done, progress.tasks) = (fits, fits + 1);
            self.observer.map_or(ControlFlow::Continue(()), |observe| observe(&progress))
        };
        while let Some(best) = scores.best_position() {
            let (kernel, point) = (best / self.cells[0].len(), best % self.cells[0].len());
            match fit(&self.cells[kernel][point], &as_last_task) {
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

fn cell(plan: &Plan<'_>, metric: Metric, verdicts: Vec<Verdict>) -> Cell {
    let fatal = verdicts.iter().find(|verdict| verdict.is_void).and_then(|verdict| verdict.failure);
    let pooled = metric.pooled(verdicts.iter().map(|verdict| &verdict.tallies[..]));
    let scores = verdicts.iter().filter_map(|verdict| Some((verdict.score?, 1.0)));
    Cell {
        kernel: plan.settings.kernel.clone(),
        c: plan.objective.c,
        nu: plan.objective.nu,
        epsilon: plan.objective.epsilon,
        failure: fatal.or_else(|| verdicts.iter().find_map(|verdict| verdict.failure)),
        mean: pooled.or_else(|| metric::mean(scores)).filter(|_| fatal.is_none()),
        scores: verdicts.iter().map(|verdict| verdict.score).collect(),
        values: verdicts.into_iter().map(|verdict| verdict.values).collect(),
    }
}
