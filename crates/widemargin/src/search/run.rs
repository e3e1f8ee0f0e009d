//! A whole search: scores the cells of a grid, and fits the best on all rows.

use std::collections::HashSet;
use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use widemargin_core::{Features, Progress};
use widemargin_kernel::Kernel;

use super::axes::Axes;
use super::climb::{Start, TimeBudget};
use super::grid::CellObserver;
use super::jobs::Jobs;
use super::score_fold::FoldScorer;
use super::scoreboard::Scoreboard;
use super::scores::failure_of;
use super::{Cell, Climb, Grid, GridPoint, Round, Scores, Targets, Tuned};
use crate::problem::Settings;
use crate::train::{Plan, SharedProgress};
use crate::{Error, Failure, FitOptions, Folds, Report, Scale};

const DEFAULT_FOLDS: usize = 5;

/// An estimator whose settings a grid can vary.
pub(crate) trait Tunable: Sized + Sync {
    fn settings(&self) -> &Settings;
    fn scaled_by(self, scale: Scale) -> Self;
    /// Checks the settings, and chooses the algorithm.
    fn plan(&self) -> Result<Plan<'_>, Error>;
    /// A copy with the settings of one cell.
    fn at(&self, kernel: Kernel, point: GridPoint) -> Result<Self, Error>;
}

/// A checked estimator for each cell of a grid.
pub(crate) struct Cells<'a, T> {
    estimators: Vec<T>,
    grid: &'a Grid,
    axes: Axes,
    start: Instant,
}

impl<'a, T: Tunable> Cells<'a, T> {
    /// The search's time counts from this call.
    pub(crate) fn new(base: &T, grid: &'a Grid) -> Result<Self, Error> {
        let (start, axes) = (Instant::now(), grid.axes(&base.settings().kernel)?);
        // All kernels share the scaled rows, so one that decides an automatic scale decides it for all.
        let mut scales = axes.kernels.iter().map(|kernel| base.settings().scale_for(kernel));
        let scale = scales.find(|&scale| scale != Scale::Auto).unwrap_or(Scale::Auto);
        let estimator = |cell| {
            let (kernel, point) = axes.settings(cell);
            let estimator = base.at(kernel.clone(), point)?.scaled_by(scale);
            estimator.plan().map(drop).map(|()| estimator)
        };
        let estimators = (0..axes.cells()).map(estimator).collect::<Result<_, _>>()?;
        Ok(Self { estimators, grid, axes, start })
    }
}

pub(crate) struct Search<'a, T, L> {
    x: Features<'a>,
    cells: Cells<'a, T>,
    folds: Folds,
    scorer: FoldScorer,
    options: FitOptions<'a, L>,
}

/// The scores, the number in the grid of each of their cells, and how many machines were fitted.
type Scored = (Scores, Vec<usize>, usize);

impl<'a, T: Tunable, L> Search<'a, T, L> {
    /// Unless the caller gives folds, they are drawn so that each has its share of each stratum.
    pub(crate) fn new(
        x: Features<'a>,
        cells: Cells<'a, T>,
        targets: Targets,
        strata: &[Vec<usize>],
        options: FitOptions<'a, L>,
    ) -> Result<Self, Error> {
        let mut families = HashSet::new();
        let mut kernels =
            cells.axes.kernels.iter().filter(|kernel| families.insert(kernel.family()));
        kernels.try_for_each(|kernel| kernel.check_features(x))?;
        let scorer = FoldScorer::new(targets, cells.grid)?;
        let count = cells.grid.folds.unwrap_or(DEFAULT_FOLDS);
        let draw =
            || Folds::from_strata(strata, x.rows(), count, cells.estimators[0].settings().seed);
        Ok(Self { x, folds: options.folds.cloned().map_or_else(draw, Ok)?, cells, scorer, options })
    }

    fn settings(&self) -> &Settings {
        self.cells.estimators[0].settings()
    }

    pub(crate) fn targets(&self) -> &Targets {
        &self.scorer.targets
    }

    /// The climb of a quick or a timed search.
    pub(crate) fn climb(&self, has_final_fit: bool) -> Result<Climb, Error> {
        let (Cells { grid, axes, start, .. }, settings) = (&self.cells, self.settings());
        let from = Start::new(self.x, settings.scale, &axes.kernels, &self.folds, &self.scorer)?;
        let budget = |limit| {
            let trained: usize = self.folds.iter().map(|(training, _)| training.len()).sum();
            let final_rows = if has_final_fit { self.x.rows() } else { 0 };
            let final_size = (final_rows * self.folds.count()) as f64 / trained as f64;
            TimeBudget::new(*start, limit, final_size, settings.has_probabilities)
        };
        Ok(Climb::new(axes.clone(), from, grid.search_time.map(budget), grid.is_quick))
    }

    pub(crate) fn scores(&self) -> Result<Scores, Error> {
        Ok(self.score_cells(false)?.0)
    }

    fn score_cells(&self, has_final_fit: bool) -> Result<Scored, Error> {
        let Self { x, cells: Cells { estimators, grid, axes, .. }, folds, scorer, .. } = self;
        let plans: Vec<Plan<'_>> = estimators.iter().map(T::plan).collect::<Result<_, _>>()?;
        let mut jobs = Jobs::new(*x, &plans, axes, folds, scorer)?;
        let mut scoreboard = Scoreboard::new(&plans, scorer, folds.count(), grid.on_best.as_ref());
        let (mut fits, later_tasks) = (0, usize::from(has_final_fit));
        let mut is_cut_short = false;
        if grid.is_quick || grid.search_time.is_some() {
            let mut climb = self.climb(has_final_fit)?;
            while let Some(round) = climb.propose() {
                jobs.keep_solutions_of(&round)?;
                fits = self.run_round(&jobs, &round, &mut scoreboard, [fits, later_tasks])?;
                for &cell in &round.cells {
                    let Some(summary) = scoreboard.summary_after(cell, &round.folds) else {
                        continue;
                    };
                    let merit = summary.mean().map(|mean| scorer.metric.merit(mean));
                    climb.record(cell, merit, summary.spread().unwrap_or(0.0));
                }
                scoreboard.update_leader(&scoreboard.tried());
            }
            is_cut_short = climb.is_cut_short();
        } else {
            let (cells, folds) = ((0..plans.len()).collect(), (0..folds.count()).collect());
            let round = Round { cells, folds, time_limit: None };
            fits = self.run_round(&jobs, &round, &mut scoreboard, [fits, later_tasks])?;
        }
        let numbers = scoreboard.tried();
        let scores = Scores {
            metric: scorer.metric,
            folds: folds.clone(),
            cells: scoreboard.into_cells(),
            is_cut_short,
        };
        // If every cell that was tried has failed, that says more than the lack of time does.
        let have_all_failed = !numbers.is_empty()
            && scores.cells.iter().all(|it| it.mean.is_none() && it.failure.is_some());
        if is_cut_short && scores.best().is_none() && !have_all_failed {
            return Err(Error::SearchTime);
        }
        Ok((scores, numbers, fits))
    }

    /// The observer sees each machine as a task, after `done` earlier ones and before `later` more.
    /// Returns how many are done afterwards.
    fn run_round(
        &self,
        jobs: &Jobs<'_>,
        round: &Round,
        scoreboard: &mut Scoreboard<'_>,
        [done, later]: [usize; 2],
    ) -> Result<usize, Error> {
        let deadline = round.time_limit.and_then(|limit| Instant::now().checked_add(limit));
        let (caller, is_cancelled) = (self.options.observer, AtomicBool::new(false));
        let observer = |progress: &Progress| {
            let cancels = caller.is_some_and(|observe| observe(progress).is_break());
            is_cancelled.fetch_or(cancels, Relaxed);
            let is_late = deadline.is_some_and(|end| Instant::now() >= end);
            if cancels || is_late { Break(()) } else { Continue(()) }
        };
        let progress = SharedProgress::new(done + jobs.machines(round) + later, Some(&observer));
        progress.add_done(done);
        jobs.run(round, &progress, scoreboard)?;
        if is_cancelled.load(Relaxed) {
            return Err(Error::Unfinished(Report::cancelled()));
        }
        Ok(progress.done())
    }

    /// Fits the best cell on all rows. If that fails, marks the cell and tries the next best.
    pub(crate) fn tune<M>(
        &self,
        fit: impl Fn(&T, FitOptions<'_, L>) -> Result<M, Error>,
    ) -> Result<Tuned<M>, Error> {
        let (mut scores, numbers, fits) = self.score_cells(true)?;
        let observer = self.options.observer;
        let as_last_task = |progress: &Progress| {
            let mut progress = *progress;
            (progress.tasks_done, progress.tasks) = (fits, fits + 1);
            observer.map_or(Continue(()), |observe| observe(&progress))
        };
        let folds = self.options.folds.filter(|_| self.settings().has_probabilities);
        let options = FitOptions { folds, observer: Some(&as_last_task), ..self.options };
        while let Some(best) = scores.best_position() {
            if let Some(CellObserver(observe)) = &self.cells.grid.on_best {
                observe(&scores.cells[best]);
            }
            match fit(&self.cells.estimators[numbers[best]], options) {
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
