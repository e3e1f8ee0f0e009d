//! Cross-validation over a grid of settings, and a last fit with the best.

mod grid;
mod judge;
mod metric;
mod path;
mod scores;
mod study;
mod task;

use std::ops::ControlFlow;

use widemargin_core::{AsFeatures, Features, Observer, Progress};
use widemargin_kernel::Kernel;

pub use self::grid::Grid;
pub(crate) use self::grid::Point;
use self::judge::{Judge, Verdict};
pub use self::metric::Metric;
pub use self::scores::{Cell, Failure, Scores, Tuned};
use self::study::Study;
use self::task::{Goal, Task};
use crate::classes::Classes;
use crate::members::Members;
use crate::plan::Plan;
use crate::settings::Settings;
use crate::{Classifier, Error, FitOptions, Folds, Regressor, Svc, Svr};

/// Settings that a grid can vary.
pub(crate) trait Tunable: Sized + Sync {
    fn settings(&self) -> &Settings;
    fn plan(&self) -> Result<Plan<'_>, Error>;
    fn at(&self, kernel: Kernel, point: Point) -> Result<Self, Error>;
}

impl Svc {
    /// Scores each cell of the grid by cross-validation, and trains the [best](Scores::best) on all rows.
    ///
    /// Each fold is fitted as if its training rows were all that there are, with its own scaling, automatic γ
    /// and balance. The [time limit](Self::time_limit) is for each such fit, its machines' times added up, and the memory budget for the whole
    /// search. A cell whose fit fails, in a fold or on all rows, is [marked](Cell::failure) and passed over.
    /// Only the last fit is [calibrated](Self::probabilities).
    ///
    /// ```
    /// use widemargin::{FitOptions, Grid, Scale, Svc};
    ///
    /// let x: Vec<[f64; 1]> = (0..90).map(|i| [f64::from(i / 30 * 1000 + i)]).collect();
    /// let y: Vec<bool> = (0..90).map(|i| i / 30 == 1).collect();
    /// let grid = Grid::new().c(Grid::USUAL_C).gamma(Grid::USUAL_GAMMA);
    /// let tuned = Svc::new().scale(Scale::MinMax).tune(&x, &y, &grid, FitOptions::new())?;
    /// assert_eq!((tuned.scores().cells().len(), tuned.best().mean()), (110, Some(1.0)));
    /// assert_eq!(tuned.model().predict_one(&[1045.0])?, &true);
    /// # Ok::<(), widemargin::Error>(())
    /// ```
    pub fn tune<L: Ord + Clone>(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[L],
        grid: &Grid,
        options: FitOptions<'_, L>,
    ) -> Result<Tuned<Classifier<L>>, Error> {
        let search = self.search(x.as_features()?, y, grid, &options)?;
        search.tune(|svc, observer| svc.fit_with(x, y, options.for_refit(svc.settings(), observer)))
    }

    /// The scores of [`tune`](Self::tune), without the last fit.
    pub fn cross_validate<L: Ord + Clone>(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[L],
        grid: &Grid,
        options: FitOptions<'_, L>,
    ) -> Result<Scores, Error> {
        Ok(self.search(x.as_features()?, y, grid, &options)?.scores(0)?.0)
    }

    fn search<'a, L: Ord + Clone>(
        &self,
        x: Features<'a>,
        y: &[L],
        grid: &'a Grid,
        options: &FitOptions<'a, L>,
    ) -> Result<Search<'a, Self>, Error> {
        let cells = cells(self, grid)?;
        cells.iter().flatten().try_for_each(|svc| svc.check_class_weights(options))?;
        Error::require_length("labels", y, x.rows())?;
        options.check_lengths(x.rows())?;
        let (classes, labels) = Classes::new(y, 1.0, options)?;
        if labels.len() < 2 {
            return Err(Error::TooFewClasses(labels.len()));
        }
        if let Some(folds) = options.folds.filter(|_| self.settings().has_probabilities) {
            // The last fit would find this out only after the whole search.
            let mut machines = self.multiclass.sides(labels.len()).into_iter();
            machines
                .try_for_each(|sides| folds.splits(&classes.members_of(sides), true).map(drop))?;
        }
        let number = |label: &L| labels.binary_search(label).ok();
        let goal = Goal::Classes {
            y: y.iter().map(|label| number(label).unwrap_or(0)).collect(),
            count: labels.len(),
            factors: options
                .class_weights
                .iter()
                .filter_map(|(label, factor)| Some((number(label)?, *factor)))
                .collect(),
            is_balanced: options.balanced,
            multiclass: self.multiclass,
        };
        let task = Task { goal, weights: classes.kept(options.sample_weights) };
        Search::new(x, cells, task, &classes.members, grid, (options.folds, options.observer))
    }
}

impl Svr {
    /// Scores each cell of the grid by cross-validation, and trains the best on all rows, as
    /// [`Svc::tune`] does.
    pub fn tune(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[f64],
        grid: &Grid,
        options: FitOptions<'_>,
    ) -> Result<Tuned<Regressor>, Error> {
        let search = self.search(x.as_features()?, y, grid, &options)?;
        search.tune(|svr, observer| svr.fit_with(x, y, options.for_refit(svr.settings(), observer)))
    }

    /// The scores of [`tune`](Self::tune), without the last fit.
    pub fn cross_validate(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[f64],
        grid: &Grid,
        options: FitOptions<'_>,
    ) -> Result<Scores, Error> {
        Ok(self.search(x.as_features()?, y, grid, &options)?.scores(0)?.0)
    }

    fn search<'a>(
        &self,
        x: Features<'a>,
        y: &[f64],
        grid: &'a Grid,
        options: &FitOptions<'a>,
    ) -> Result<Search<'a, Self>, Error> {
        let cells = cells(self, grid)?;
        Error::require_length("targets", y, x.rows())?;
        options.check_lengths(x.rows())?;
        let members = Members::of_targets(y, 1.0, options)?;
        let task = Task {
            goal: Goal::Targets(y.to_vec()),
            weights: (0..y.len()).map(|row| options.weight(row)).collect(),
        };
        Search::new(x, cells, task, &[members.rows], grid, (options.folds, options.observer))
    }
}

/// For each kernel, the checked settings of its cells.
fn cells<T: Tunable>(base: &T, grid: &Grid) -> Result<Vec<Vec<T>>, Error> {
    let (kernels, points) = grid.sides(&base.settings().kernel)?;
    let cell = |kernel: &Kernel, point| {
        let cell = base.at(kernel.clone(), point)?;
        cell.plan().map(drop).map(|()| cell)
    };
    kernels.iter().map(|kernel| points.iter().map(|&point| cell(kernel, point)).collect()).collect()
}

struct Search<'a, T> {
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
    fn new(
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
    fn scores(&self, later_tasks: usize) -> Result<(Scores, usize), Error> {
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

    fn tune<M>(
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
                    (cell.failure, cell.mean) = (Some(Failure::of(error)?), None);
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
