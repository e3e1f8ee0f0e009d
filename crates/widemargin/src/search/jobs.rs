//! Divides a round of a search into jobs, and runs them within one memory budget.
//!
//! Folds that have the same scaling, and no automatic γ, have the same kernel matrix and form a
//! *group*. A *job* is one kernel in one group. It stores the whole matrix if the values are costly
//! and fit the budget. Jobs run in parallel, and so do the [paths](super::c_path) within each.

use std::sync::{Mutex, PoisonError};

use widemargin_core::memory::probe;
use widemargin_core::{Control, Features, Progress};
use widemargin_gram::Gram;
use widemargin_kernel::{Kernel, KernelMatrix};
use widemargin_model::training::{Scaled, Unlisted};

use super::axes::Axes;
use super::c_path::{CPath, Stopwatch};
use super::climb::Round;
use super::fold::{Labels, SearchFold};
use super::score_fold::{FoldScore, FoldScorer};
use super::scoreboard::Scoreboard;
use super::scores::failure_of;
use super::warm_starts::WarmStarts;
use crate::dual::{Smo, smo_memory_need};
use crate::problem::{MemoryNeed, Settings};
use crate::train::{MemoryShares, Plan, SharedProgress, run_in_shares};
use crate::tuning::{self, HEADROOM_DIVISOR, LIST_BYTES_PER_ROW};
use crate::{Error, Folds, Scaling, primal};

/// What the jobs of all rounds share.
pub(super) struct Jobs<'a> {
    x: Features<'a>,
    settings: &'a Settings,
    /// Those of all cells. The cells of one kernel are in a row.
    plans: &'a [Plan<'a>],
    cells_per_kernel: usize,
    folds: &'a Folds,
    scorer: &'a FoldScorer,
    /// Each fold's group, and its number of machines for one cell.
    by_fold: Vec<(usize, usize)>,
    /// Each group's scaling.
    scalings: Vec<Option<Scaling>>,
    warm_starts: WarmStarts,
}

/// Those folds of a group that are in a round.
struct FoldGroup<'a> {
    scaling: Option<&'a Scaling>,
    folds: Vec<usize>,
    /// The number of machines for one cell, in all of these folds together.
    machines: usize,
}

impl<'a> Jobs<'a> {
    /// Groups the folds. This also checks each of them, before any long work starts.
    pub(super) fn new(
        x: Features<'a>,
        plans: &'a [Plan<'a>],
        axes: &Axes,
        folds: &'a Folds,
        scorer: &'a FoldScorer,
    ) -> Result<Self, Error> {
        let (settings, by_fold, scalings) = (plans[0].settings, Vec::new(), Vec::new());
        let (cells_per_kernel, warm_starts) =
            (axes.cells_per_kernel(), WarmStarts::new(axes.c.len()));
        let mut jobs = Self {
            x,
            settings,
            plans,
            cells_per_kernel,
            folds,
            scorer,
            by_fold,
            scalings,
            warm_starts,
        };
        let mut kernels = plans.iter().step_by(cells_per_kernel).map(|plan| &plan.settings.kernel);
        let has_auto_gamma = kernels.any(|it| it.family().has_gamma() && it.gamma().is_none());
        let (scale, mut can_score) = (settings.scale.resolved(x), false);
        for number in 0..folds.count() {
            let fold = jobs.fold(number)?;
            can_score = can_score || scorer.can_score(&fold.test);
            let mut scaling = Scaling::new(scale, &x, Some(&fold.weights))?;
            if jobs.is_one_class() {
                scaling =
                    scaling.map(|it| it.with_constants(x.row(fold.decomposition.strata()[0][0])));
            }
            let shared = jobs.scalings.iter().position(|it| !has_auto_gamma && *it == scaling);
            jobs.by_fold.push((shared.unwrap_or(jobs.scalings.len()), fold.machines()));
            jobs.scalings.extend(shared.is_none().then_some(scaling));
        }
        can_score.then_some(jobs).ok_or(Error::Folds(
            "the metric is undefined on the test rows of each: ROC AUC needs two classes, and R² two targets",
        ))
    }

    /// Lets later rounds start from this one's solutions, within a share of the memory budget.
    pub(super) fn keep_solutions_of(&mut self, round: &Round) -> Result<(), Error> {
        let variables = self.fold(round.folds[0])?.terms() * round.folds.len();
        let budget = self.settings.memory / HEADROOM_DIVISOR;
        self.warm_starts.begin_round(variables.saturating_mul(round.cells.len()), budget);
        Ok(())
    }

    /// The number of machines that a round fits.
    pub(super) fn machines(&self, round: &Round) -> usize {
        round.cells.len() * round.folds.iter().map(|&fold| self.by_fold[fold].1).sum::<usize>()
    }

    /// Records each job's scores as it ends. If `progress` is cancelled, some are missing.
    pub(super) fn run(
        &self,
        round: &Round,
        progress: &SharedProgress<'_>,
        scoreboard: &mut Scoreboard<'_>,
    ) -> Result<(), Error> {
        let kernel = |cell: usize| cell / self.cells_per_kernel;
        let with_plans =
            |cells: &[usize]| (cells.to_vec(), cells.iter().map(|&k| self.plans[k]).collect());
        let mut kernels: Vec<(Vec<usize>, Vec<Plan<'_>>)> =
            round.cells.chunk_by(|&a, &b| kernel(a) == kernel(b)).map(with_plans).collect();
        let (groups, all_plans) = (self.groups(&round.folds), kernels.iter().map(|it| &it.1[..]));
        let (ref shares, stores_matrix) = self.divide_memory(
            &groups[0],
            &Vec::from_iter(all_plans),
            groups.len() * kernels.len(),
        )?;

        // With the kernels in a scattered order, the pace so far predicts the time that remains.
        kernels.sort_by_key(|(cells, _)| (kernel(cells[0]) as u32).wrapping_mul(0x9E37_79B9));
        let scoreboard = Mutex::new(scoreboard);
        let outcomes = run_in_shares(
            groups.len() * kernels.len(),
            |_| shares.count,
            |job| {
                let (group, (cells, plans)) =
                    (&groups[job / kernels.len()], &kernels[job % kernels.len()]);
                let scores =
                    Job { jobs: self, group, cells, plans, progress, shares, stores_matrix }
                        .run()?;
                scoreboard.lock().unwrap_or_else(PoisonError::into_inner).record(
                    cells,
                    &group.folds,
                    scores,
                );
                Ok(())
            },
        );
        if progress.is_cancelled() { Ok(()) } else { outcomes.into_iter().collect() }
    }

    fn fold(&self, number: usize) -> Result<SearchFold, Error> {
        probe(self.x.rows() * LIST_BYTES_PER_ROW)?;
        self.scorer.targets.fold(self.folds, number)
    }

    fn groups(&self, folds: &[usize]) -> Vec<FoldGroup<'_>> {
        let mut folds = folds.to_vec();
        folds.sort_by_key(|&fold| self.by_fold[fold].0);
        let group = |folds: &[usize]| FoldGroup {
            scaling: self.scalings[self.by_fold[folds[0]].0].as_ref(),
            folds: folds.to_vec(),
            machines: folds.iter().map(|&fold| self.by_fold[fold].1).sum(),
        };
        folds.chunk_by(|&a, &b| self.by_fold[a].0 == self.by_fold[b].0).map(group).collect()
    }

    fn is_one_class(&self) -> bool {
        matches!(self.scorer.targets.labels, Labels::Outliers(_))
    }

    /// A column that is constant in a one-class model's training rows still tells outliers apart.
    fn unlisted(&self, settings: &Settings) -> Unlisted {
        if self.is_one_class() { Unlisted::Kept } else { settings.unlisted() }
    }

    /// Divides the budget among the jobs, and decides whether each should store its whole matrix.
    /// The estimates come from one group, which stands for all.
    fn divide_memory(
        &self,
        group: &FoldGroup<'_>,
        by_kernel: &[&[Plan<'_>]],
        jobs: usize,
    ) -> Result<(MemoryShares, bool), Error> {
        let (budget, fold) = (self.settings.memory, self.fold(group.folds[0])?);
        let scaled_copy =
            group.scaling.map_or(Ok(0), |it| it.checked_copy_bytes(self.x, budget))?;
        let scaled = group.scaling.map(|it| it.apply(self.x, self.unlisted(self.settings)));
        let x = scaled.as_ref().map_or(self.x, Scaled::view);
        let plan = by_kernel.iter().copied().flatten().find(|plan| plan.uses_smo());
        let gram =
            plan.and_then(|it| KernelMatrix::new(&it.settings.kernel, &x).ok()).map(Gram::from);

        let need = memory_need(gram.as_ref(), x, &fold);
        let cells = by_kernel.iter().map(|plans| plans.len()).max().unwrap_or(1);
        let matrix = Gram::stored_bytes(self.training_rows(group).len());
        let (fixed, models) = (scaled_copy + need.fixed, fold.model_bytes().saturating_mul(cells));
        let stores_matrix = gram.is_some_and(|gram| gram.repays_storing())
            && group.folds.len() * cells >= tuning::MIN_FITS_TO_STORE
            && matrix.saturating_add(2 * need.fixed) <= budget - budget / HEADROOM_DIVISOR;
        let shares = if stores_matrix {
            let enough = matrix + matrix / HEADROOM_DIVISOR + 2 * models;
            MemoryShares::at_least(1, budget, jobs, MemoryNeed { fixed, enough })
        } else {
            let enough = need.enough.saturating_add(2 * models);
            MemoryShares::new(budget, jobs, MemoryNeed { fixed, enough })
        };
        Ok((shares, stores_matrix))
    }

    /// The rows that any of a group's folds may train on.
    fn training_rows(&self, group: &FoldGroup<'_>) -> Vec<usize> {
        let mut rows = match group.folds[..] {
            [fold] => self.folds.get(fold).0,
            _ => (0..self.x.rows()).collect(),
        };
        rows.retain(|&row| self.scorer.targets.training_weight(row) > 0.0);
        rows
    }
}

/// The need of a fold's largest machine: for SMO if there is a matrix, or else a linear solver.
fn memory_need(gram: Option<&Gram<'_>>, x: Features<'_>, fold: &SearchFold) -> MemoryNeed {
    let variables = fold.decomposition.most_rows() * fold.variables_per_row;
    gram.map_or_else(|| primal::memory_need(x)(variables), |gram| smo_memory_need(gram, variables))
}

/// The cells of one kernel, in one group of folds.
struct Job<'a> {
    jobs: &'a Jobs<'a>,
    group: &'a FoldGroup<'a>,
    cells: &'a [usize],
    plans: &'a [Plan<'a>],
    progress: &'a SharedProgress<'a>,
    /// The division of memory among the jobs.
    shares: &'a MemoryShares,
    stores_matrix: bool,
}

/// Indexed by `[fold][cell]`.
type JobScores = Vec<Vec<FoldScore>>;

impl Job<'_> {
    /// If the kernel itself fails, all of its cells do.
    fn run(&self) -> Result<JobScores, Error> {
        if self.progress.report(&Progress::default()).is_break() {
            return Ok(Vec::new());
        }
        let scaled = self
            .group
            .scaling
            .map(|it| it.apply(self.jobs.x, self.jobs.unlisted(self.plans[0].settings)));
        self.set_up_and_score(scaled.as_ref().map_or(self.jobs.x, Scaled::view)).or_else(|error| {
            let failed = vec![FoldScore::failed(failure_of(error)?); self.plans.len()];
            self.progress.add_done(self.group.machines * self.plans.len());
            Ok(vec![failed; self.group.folds.len()])
        })
    }

    fn set_up_and_score(&self, x: Features<'_>) -> Result<JobScores, Error> {
        let (plan, first) = (&self.plans[0], self.jobs.fold(self.group.folds[0])?);
        let kernel = &plan.settings.kernel.fitted(&x, Some(&first.weights))?;
        let conditioned = plan.condition(x)?;
        let rows = conditioned.view();
        let most_rows = first.decomposition.most_rows();
        let new_smo = || Smo::new(plan.tolerances(), kernel, &conditioned, &rows, most_rows);
        let mut smo = self.plans.iter().any(Plan::uses_smo).then(new_smo).transpose()?;
        let stored = smo.as_mut().and_then(|smo| self.store_matrix(&mut smo.gram)).unwrap_or(0);
        let need = memory_need(smo.as_ref().map(|smo| &smo.gram), x, &first);

        // Trained models wait to predict together, and may take half of the memory that is left.
        let (memory, model_bytes) = (self.shares.bytes - stored, first.model_bytes());
        let most = self.plans.len() * tuning::MAX_FOLDS_AT_ONCE.min(self.group.folds.len());
        let models = (memory / 2 / model_bytes).clamp(1, most);
        let memory = memory.saturating_sub(models * model_bytes).max(memory / 2);
        let Self { plans, cells, progress, jobs: Jobs { warm_starts, .. }, .. } = *self;
        let path = CPath { x, smo: smo.as_ref(), plans, cells, warm_starts, progress, memory };

        // With many classes even one fold's cells may be too many models, and each path is then
        // solved in several parts.
        let mut scores = Vec::new();
        for numbers in self.group.folds.chunks((models / self.plans.len()).max(1)) {
            let folds: Vec<_> = Result::from_iter(numbers.iter().map(|&k| self.jobs.fold(k)))?;
            let mut by_fold = vec![Vec::new(); folds.len()];
            for (plans, cells) in plans.chunks(models).zip(cells.chunks(models)) {
                let batch =
                    self.score_batch(CPath { plans, cells, ..path }, kernel, need, &folds)?;
                by_fold.iter_mut().zip(batch).for_each(|(by_cell, more)| by_cell.extend(more));
            }
            scores.extend(by_fold);
        }
        Ok(scores)
    }

    /// Stores the whole matrix if that is planned and there is room. Returns its bytes.
    fn store_matrix(&self, gram: &mut Gram<'_>) -> Option<usize> {
        let rows = self.stores_matrix.then(|| self.jobs.training_rows(self.group))?;
        let bytes = Gram::stored_bytes(rows.len());
        let has_room = bytes <= self.shares.bytes && probe(bytes).is_ok();
        let observer = |progress: &Progress| self.progress.report(progress);
        (has_room && gram.store(&rows, Control::new().observer(&observer)).is_ok()).then_some(bytes)
    }

    /// Solves the path of every machine of these folds in parallel, and then scores each fold.
    /// The machines share `path.memory`, and `need` is that of the largest.
    fn score_batch(
        &self,
        path: CPath<'_>,
        kernel: &Kernel,
        need: MemoryNeed,
        folds: &[SearchFold],
    ) -> Result<JobScores, Error> {
        let CPath { x, plans, memory, .. } = path;
        let stopwatches: Vec<Vec<Stopwatch>> =
            folds.iter().map(|_| plans.iter().map(|_| Stopwatch::default()).collect()).collect();
        let machines: Vec<_> = (0..folds.len())
            .flat_map(|k| (0..folds[k].machines()).map(move |machine| (k, machine)))
            .collect();
        let wanted = tuning::SEARCH_SHARES.div_ceil(self.shares.count);
        let shares = MemoryShares::at_least(wanted, memory, machines.len(), need);
        shares.probe(need.fixed + x.rows() * LIST_BYTES_PER_ROW)?;
        let path = CPath { memory: shares.bytes, ..path };
        let paths = run_in_shares(
            machines.len(),
            |_| shares.count,
            |number| {
                let (k, machine) = machines[number];
                path.solve(&folds[k], machine, &stopwatches[k])
            },
        );
        if self.progress.is_cancelled() {
            return Ok(Vec::new());
        }
        let mut paths = paths.into_iter();
        let score = |fold: &SearchFold| {
            let paths = paths.by_ref().take(fold.machines()).collect::<Result<_, _>>()?;
            self.jobs.scorer.score_cells(x, &plans[0], kernel, fold, paths)
        };
        folds.iter().map(score).collect()
    }
}
