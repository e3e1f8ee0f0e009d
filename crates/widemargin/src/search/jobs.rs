//! Runs a grid over the folds, within one memory budget.
//!
//! Folds that have the same scaling, and no automatic γ, see the same kernel and form a *view*. A *job*
//! is one kernel in one view. It makes one kernel matrix, whose values it stores if they are costly and fit
//! the budget. Jobs run side by side, and within each so do the [paths](super::c_path) of its folds' machines.

use widemargin_core::memory::probe;
use widemargin_core::{Control, Features, Observer, Progress};
use widemargin_kernel::{Family, Kernel, KernelMatrix};

use super::c_path::{Path, Stopwatch};
use super::fold::Fold;
use super::score_fold::{Judge, Verdict};
use super::scores::failure_of;
use crate::dual::gram::matrix::Gram;
use crate::dual::smo::Smo;
use crate::problem::options::LIST_BYTES;
use crate::problem::scaled_input::Input;
use crate::problem::settings::Settings;
use crate::train::memory_shares::{LANES, Schedule, Shares};
use crate::train::plan::{Plan, Route};
use crate::{Error, Folds, Report, Scaling, primal};

/// The most folds whose machines a job holds at once.
const FOLDS_AT_ONCE: usize = 8;
/// A whole matrix in `f64` costs about as much as this many fits.
const FITS_TO_REPAY: usize = 3;

pub(super) struct Study<'a> {
    pub(super) x: Features<'a>,
    pub(super) settings: &'a Settings,
    /// For each kernel, its cells.
    pub(super) rows: Vec<&'a [Plan<'a>]>,
    pub(super) folds: &'a Folds,
    pub(super) judge: Judge<'a>,
}

struct View {
    scaling: Option<Scaling>,
    folds: Vec<usize>,
    /// Over all of its folds.
    machines: usize,
}

impl Study<'_> {
    /// Returns each cell's verdict in each fold, and how many machines it fitted. Each is one of the observer's
    /// tasks, beside the `later_tasks`.
    pub(super) fn run(
        &self,
        observer: Option<&Observer<'_>>,
        later_tasks: usize,
    ) -> Result<(Vec<Vec<Verdict>>, usize), Error> {
        let views = self.views()?;
        let cells: usize = self.rows.iter().map(|plans| plans.len()).sum();
        let fits = cells * views.iter().map(|view| view.machines).sum::<usize>();
        let schedule = Schedule::new(fits + later_tasks, Control::new(), observer);

        let mut jobs: Vec<_> = views
            .iter()
            .flat_map(|view| (0..self.rows.len()).map(move |row| (view, row)))
            .collect();
        // Taking the kernels in a scattered order makes the pace so far a fair guess at the rest.
        jobs.chunks_mut(self.rows.len())
            .for_each(|jobs| jobs.sort_by_key(|&(_, row)| (row as u32).wrapping_mul(0x9E37_79B9)));
        let (shares, stores) = self.shares(&views[0], jobs.len())?;
        let outcomes = shares.run(jobs.len(), |job| {
            let (view, row) = jobs[job];
            let job = Job {
                study: self,
                plans: self.rows[row],
                schedule: &schedule,
                shares: &shares,
                stores,
            };
            job.run(view)
        });
        if schedule.is_cancelled() {
            return Err(Error::Unfinished(Report::cancelled()));
        }

        let mut verdicts = vec![vec![Verdict::default(); self.folds.iter().len()]; cells];
        for ((view, row), outcome) in jobs.into_iter().zip(outcomes) {
            for (&fold, found) in view.folds.iter().zip(outcome?) {
                let own = verdicts[row * found.len()..].iter_mut();
                own.zip(found).for_each(|(cell, verdict)| cell[fold] = verdict);
            }
        }
        Ok((verdicts, fits))
    }

    fn fold(&self, number: usize) -> Result<Fold, Error> {
        probe(self.x.rows() * LIST_BYTES)?;
        self.judge.task.fold(self.folds.get(number))
    }

    /// Also checks every fold, before any long work.
    fn views(&self) -> Result<Vec<View>, Error> {
        let (scale, mut views, mut can_score) =
            (self.settings.scale.resolved(self.x), Vec::<View>::new(), false);
        let is_automatic = self.rows.iter().map(|plans| &plans[0].settings.kernel).any(|kernel| {
            matches!(kernel.family(), Family::Rbf | Family::Polynomial | Family::Sigmoid)
                && kernel.gamma().is_none()
        });
        for number in 0..self.folds.iter().len() {
            let fold = self.fold(number)?;
            can_score = can_score || self.judge.can_score(&fold.test);
            let scaling = Scaling::new(scale, &self.x, Some(&fold.weights))?;
            match views.iter_mut().find(|view| !is_automatic && view.scaling == scaling) {
                Some(view) => {
                    view.folds.push(number);
                    view.machines += fold.machines();
                }
                None => {
                    views.push(View { scaling, folds: vec![number], machines: fold.machines() })
                }
            }
        }
        if can_score {
            Ok(views)
        } else {
            Err(Error::Folds(
                "the metric is undefined on the test rows of each: ROC AUC needs two classes, and R² two targets",
            ))
        }
    }

    /// How the jobs share the budget, and whether each has room for a whole matrix. One view stands for all.
    fn shares(&self, view: &View, jobs: usize) -> Result<(Shares, bool), Error> {
        let (budget, fold) = (self.settings.memory, self.fold(view.folds[0])?);
        let scaled =
            view.scaling.as_ref().map_or(Ok(0), |scaling| scaling.bytes(self.x, budget))?;
        let input = Input::scaled_by(self.x, view.scaling.clone());
        let x = input.view();
        let plan = self
            .rows
            .iter()
            .copied()
            .flatten()
            .find(|plan| !matches!(plan.route, Route::Primal(_)));
        let gram =
            plan.and_then(|plan| KernelMatrix::new(&plan.settings.kernel, &x).ok()).map(Gram::new);

        let (copy, wanted) = gram.as_ref().map_or_else(
            || primal::appetite(x, fold.largest()),
            |gram| gram.appetite(fold.largest()),
        );
        let whole = Gram::stored_bytes(self.training_rows(view).len());
        let models = fold.model_bytes().saturating_mul(self.rows[0].len());
        let stores = gram.is_some_and(|gram| gram.is_costly())
            && view.folds.len() * self.rows[0].len() >= FITS_TO_REPAY
            && whole.saturating_add(2 * copy) <= budget - budget / 8;
        let shares = if stores {
            Shares::at_least(1, budget, jobs, (scaled + copy, whole + whole / 8 + 2 * models))
        } else {
            Shares::new(budget, jobs, (scaled + copy, wanted.saturating_add(2 * models)))
        };
        Ok((shares, stores))
    }

    /// The rows that any of a view's folds may train on.
    fn training_rows(&self, view: &View) -> Vec<usize> {
        let mut rows = match view.folds[..] {
            [fold] => self.folds.get(fold).0,
            _ => (0..self.x.rows()).collect(),
        };
        rows.retain(|&row| self.judge.task.weights[row] > 0.0);
        rows
    }
}

struct Job<'a> {
    study: &'a Study<'a>,
    plans: &'a [Plan<'a>],
    schedule: &'a Schedule<'a>,
    shares: &'a Shares,
    stores: bool,
}

impl Job<'_> {
    /// Returns `[fold][cell]`.
    fn run(&self, view: &View) -> Result<Vec<Vec<Verdict>>, Error> {
        if self.schedule.relay(&Progress::default()).is_break() {
            return Ok(Vec::new());
        }
        let input = Input::scaled_by(self.study.x, view.scaling.clone());
        self.on(input.view(), view).or_else(|error| {
            let void = vec![Verdict::void(failure_of(error)?); self.plans.len()];
            self.schedule.count_done(view.machines * self.plans.len());
            Ok(vec![void; view.folds.len()])
        })
    }

    fn on(&self, x: Features<'_>, view: &View) -> Result<Vec<Vec<Verdict>>, Error> {
        let (plan, first) = (&self.plans[0], self.study.fold(view.folds[0])?);
        let kernel = plan.settings.kernel.fitted(&x, Some(&first.weights))?;
        let needs_matrix = self.plans.iter().any(|plan| !matches!(plan.route, Route::Primal(_)));
        let shifted = plan.shifted(x)?;
        let shifted_rows = shifted.view();
        let mut smo = needs_matrix
            .then(|| Smo::new(plan.settings, plan.goal(), &kernel, &shifted, &shifted_rows))
            .transpose()?;

        let mut memory = self.shares.bytes;
        if let Some(smo) = smo.as_mut().filter(|_| self.stores) {
            let (rows, relay) = (self.study.training_rows(view), |progress: &Progress| {
                self.schedule.relay(progress)
            });
            let bytes = Gram::stored_bytes(rows.len());
            let fits = bytes <= memory && probe(bytes).is_ok();
            if fits && smo.gram.store(&rows, Control::new().observer(&relay)).is_ok() {
                memory -= bytes;
            }
        }
        let appetite = smo.as_ref().map_or_else(
            || primal::appetite(x, first.largest()),
            |smo| smo.gram.appetite(first.largest()),
        );

        // The machines wait to predict together, in up to half of the share. Many classes may cut a path short.
        let models = (memory / 2 / first.model_bytes())
            .clamp(1, self.plans.len() * FOLDS_AT_ONCE.min(view.folds.len()));
        let memory = memory.saturating_sub(models * first.model_bytes()).max(memory / 2);
        let mut verdicts = Vec::new();
        for numbers in view.folds.chunks((models / self.plans.len()).max(1)) {
            let folds: Vec<Fold> =
                numbers.iter().map(|&number| self.study.fold(number)).collect::<Result<_, _>>()?;
            let mut found = vec![Vec::new(); folds.len()];
            for plans in self.plans.chunks(models) {
                let part = Self { plans, ..*self }.folds(
                    x,
                    (&kernel, smo.as_ref()),
                    &folds,
                    (memory, appetite),
                )?;
                found.iter_mut().zip(part).for_each(|(found, part)| found.extend(part));
            }
            verdicts.extend(found);
        }
        Ok(verdicts)
    }

    fn folds(
        &self,
        x: Features<'_>,
        (kernel, smo): (&Kernel, Option<&Smo<'_>>),
        folds: &[Fold],
        (memory, appetite): (usize, (usize, usize)),
    ) -> Result<Vec<Vec<Verdict>>, Error> {
        let Self { plans, schedule, .. } = *self;
        let stopwatches: Vec<Vec<Stopwatch>> =
            folds.iter().map(|_| plans.iter().map(|_| Stopwatch::default()).collect()).collect();
        let machines: Vec<_> = (0..folds.len())
            .flat_map(|k| (0..folds[k].machines()).map(move |machine| (k, machine)))
            .collect();
        let shares =
            Shares::at_least(LANES.div_ceil(self.shares.lanes), memory, machines.len(), appetite);
        shares.probe(appetite.0 + x.rows() * LIST_BYTES)?;
        let paths = shares.run(machines.len(), |path| {
            let (k, machine) = machines[path];
            Path {
                x,
                smo,
                plans,
                fold: &folds[k],
                stopwatches: &stopwatches[k],
                schedule,
                memory: shares.bytes,
            }
            .walk(machine)
        });
        if schedule.is_cancelled() {
            return Ok(Vec::new());
        }
        let mut paths = paths.into_iter();
        let verdicts = |fold: &Fold| {
            let paths = paths.by_ref().take(fold.machines()).collect::<Result<_, _>>()?;
            self.study.judge.verdicts(x, (&plans[0], kernel), fold, paths)
        };
        folds.iter().map(verdicts).collect()
    }
}
