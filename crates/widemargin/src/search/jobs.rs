//! Divides a search into jobs, and runs them within one memory budget.
//!
//! Folds that have the same scaling, and no automatic γ, have the same kernel matrix and form a
//! *group*. A *job* is one kernel in one group. It stores the whole matrix if the values are costly
//! and fit the budget. Jobs run in parallel, and so do the [paths](super::c_path) within each.

use widemargin_core::memory::probe;
use widemargin_core::{Control, Features, Observer, Progress};
use widemargin_kernel::{Kernel, KernelMatrix};
use widemargin_model::training::{Scaled, Unlisted};

use super::c_path::{CPath, Stopwatch};
use super::fold::SearchFold;
use super::grid::FAMILIES_WITH_GAMMA;
use super::score_fold::{FoldScore, FoldScorer};
use super::scores::failure_of;
use crate::dual::{Gram, Smo};
use crate::problem::{MemoryNeed, Settings};
use crate::train::{MemoryShares, Plan, SharedProgress};
use crate::tuning::{self, HEADROOM_DIVISOR, LIST_BYTES_PER_ROW};
use crate::{Error, Folds, Report, Scaling, primal};

/// All the jobs of a search.
pub(super) struct Jobs<'a> {
    pub(super) x: Features<'a>,
    pub(super) settings: &'a Settings,
    /// For each kernel, the plans of its cells.
    pub(super) by_kernel: Vec<&'a [Plan<'a>]>,
    pub(super) folds: &'a Folds,
    pub(super) scorer: &'a FoldScorer,
}

struct FoldGroup {
    scaling: Option<Scaling>,
    folds: Vec<usize>,
    /// The number of machines for one cell, in all of these folds together.
    machines: usize,
}

impl Jobs<'_> {
    /// Returns the scores by `[cell][fold]`, and the number of machines that were fitted. The
    /// observer sees each machine as a task, and `later_tasks` more.
    pub(super) fn run(
        &self,
        observer: Option<&Observer<'_>>,
        later_tasks: usize,
    ) -> Result<(Vec<Vec<FoldScore>>, usize), Error> {
        let groups = self.group_folds()?;
        let cells: usize = self.by_kernel.iter().map(|plans| plans.len()).sum();
        let fits = cells * groups.iter().map(|group| group.machines).sum::<usize>();
        let progress = &SharedProgress::new(fits + later_tasks, observer);

        // With the kernels in a scattered order, the pace so far predicts the time that remains.
        let mut kernels: Vec<usize> = (0..self.by_kernel.len()).collect();
        kernels.sort_by_key(|&kernel| (kernel as u32).wrapping_mul(0x9E37_79B9));
        let order: Vec<_> =
            groups.iter().flat_map(|group| kernels.iter().map(move |&k| (group, k))).collect();
        let (ref shares, stores_matrix) = self.divide_memory(&groups[0], order.len())?;
        let outcomes = shares.run(order.len(), |job| {
            let (group, plans) = (order[job].0, self.by_kernel[order[job].1]);
            Job { jobs: self, group, plans, progress, shares, stores_matrix }.run()
        });
        if progress.is_cancelled() {
            return Err(Error::Unfinished(Report::cancelled()));
        }

        let mut scores = vec![vec![FoldScore::default(); self.folds.count()]; cells];
        for ((group, kernel), outcome) in order.into_iter().zip(outcomes) {
            for (&fold, by_cell) in group.folds.iter().zip(outcome?) {
                let cells = scores[kernel * by_cell.len()..].iter_mut();
                cells.zip(by_cell).for_each(|(cell, score)| cell[fold] = score);
            }
        }
        Ok((scores, fits))
    }

    fn fold(&self, number: usize) -> Result<SearchFold, Error> {
        probe(self.x.rows() * LIST_BYTES_PER_ROW)?;
        let (training, test) = self.folds.get(number);
        self.scorer.targets.fold(training, test)
    }

    /// Groups the folds. This also checks each of them, before any long work starts.
    fn group_folds(&self) -> Result<Vec<FoldGroup>, Error> {
        let scale = self.settings.scale.resolved(self.x);
        let mut kernels = self.by_kernel.iter().map(|plans| &plans[0].settings.kernel);
        let has_auto_gamma =
            kernels.any(|it| FAMILIES_WITH_GAMMA.contains(&it.family()) && it.gamma().is_none());
        let (mut groups, mut can_score) = (Vec::<FoldGroup>::new(), false);
        for number in 0..self.folds.count() {
            let fold = self.fold(number)?;
            can_score = can_score || self.scorer.can_score(&fold.test);
            let scaling = Scaling::new(scale, &self.x, Some(&fold.weights))?;
            let machines = fold.machines();
            match groups.iter_mut().find(|group| !has_auto_gamma && group.scaling == scaling) {
                Some(group) => {
                    group.folds.push(number);
                    group.machines += machines;
                }
                None => groups.push(FoldGroup { scaling, folds: vec![number], machines }),
            }
        }
        can_score.then_some(groups).ok_or(Error::Folds(
            "the metric is undefined on the test rows of each: ROC AUC needs two classes, and R² two targets",
        ))
    }

    /// Divides the budget among the jobs, and decides whether each should store its whole matrix.
    /// The estimates come from one group, which stands for all.
    fn divide_memory(&self, group: &FoldGroup, jobs: usize) -> Result<(MemoryShares, bool), Error> {
        let (budget, fold) = (self.settings.memory, self.fold(group.folds[0])?);
        let scaled_copy =
            group.scaling.as_ref().map_or(Ok(0), |it| it.checked_copy_bytes(self.x, budget))?;
        let scaled = group.scaling.as_ref().map(|it| it.apply(self.x, Unlisted::Zeroed));
        let x = scaled.as_ref().map_or(self.x, Scaled::view);
        let plan = self.by_kernel.iter().copied().flatten().find(|plan| plan.uses_smo());
        let gram =
            plan.and_then(|it| KernelMatrix::new(&it.settings.kernel, &x).ok()).map(Gram::new);

        let (need, cells) = (memory_need(gram.as_ref(), x, &fold), self.by_kernel[0].len());
        let matrix = Gram::stored_bytes(self.training_rows(group).len());
        let (fixed, models) = (scaled_copy + need.fixed, fold.model_bytes().saturating_mul(cells));
        let stores_matrix = gram.is_some_and(|gram| gram.is_costly())
            && group.folds.len() * cells >= tuning::MIN_FITS_TO_STORE
            && matrix.saturating_add(2 * need.fixed) <= budget - budget / HEADROOM_DIVISOR;
        let shares = if stores_matrix {
            let useful = matrix + matrix / HEADROOM_DIVISOR + 2 * models;
            MemoryShares::at_least(1, budget, jobs, MemoryNeed { fixed, useful })
        } else {
            let useful = need.useful.saturating_add(2 * models);
            MemoryShares::new(budget, jobs, MemoryNeed { fixed, useful })
        };
        Ok((shares, stores_matrix))
    }

    /// The rows that any of a group's folds may train on.
    fn training_rows(&self, group: &FoldGroup) -> Vec<usize> {
        let mut rows = match group.folds[..] {
            [fold] => self.folds.get(fold).0,
            _ => (0..self.x.rows()).collect(),
        };
        rows.retain(|&row| self.scorer.targets.weights[row] > 0.0);
        rows
    }
}

/// The need of a fold's largest machine: for SMO if there is a matrix, or else a linear solver.
fn memory_need(gram: Option<&Gram<'_>>, x: Features<'_>, fold: &SearchFold) -> MemoryNeed {
    let variables = fold.decomposition.most_rows() * fold.variables_per_row();
    gram.map_or_else(|| primal::memory_need(x, variables), |gram| gram.memory_need(variables))
}

/// The cells of one kernel, in one group of folds.
struct Job<'a> {
    jobs: &'a Jobs<'a>,
    group: &'a FoldGroup,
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
        let scaled = self.group.scaling.as_ref().map(|it| it.apply(self.jobs.x, Unlisted::Zeroed));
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
        let path =
            CPath { x, smo: smo.as_ref(), plans: self.plans, progress: self.progress, memory };

        // With many classes even one fold's cells may be too many models, and each path is then
        // solved in several parts.
        let mut scores = Vec::new();
        for numbers in self.group.folds.chunks((models / self.plans.len()).max(1)) {
            let folds: Vec<_> = Result::from_iter(numbers.iter().map(|&k| self.jobs.fold(k)))?;
            let mut by_fold = vec![Vec::new(); folds.len()];
            for plans in self.plans.chunks(models) {
                let batch = self.score_batch(CPath { plans, ..path }, kernel, need, &folds)?;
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
        let wanted = tuning::USUAL_SHARES.div_ceil(self.shares.count);
        let shares = MemoryShares::at_least(wanted, memory, machines.len(), need);
        shares.probe(need.fixed + x.rows() * LIST_BYTES_PER_ROW)?;
        let path = CPath { memory: shares.bytes, ..path };
        let paths = shares.run(machines.len(), |number| {
            let (k, machine) = machines[number];
            path.solve(&folds[k], machine, &stopwatches[k])
        });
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
