//! Trains a model on rows in memory. Every estimator's `fit` comes here once its input is checked.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use widemargin_core::{Control, Features, Progress, Stop, memory};
use widemargin_gram::Gram;
use widemargin_kernel::Kernel;
use widemargin_model::training::{Scaled, Trained};

use super::{Algorithm, MemoryShares, Plan, SharedProgress, assemble, run_in_shares};
use crate::dual::{Smo, arrange, smo_memory_need};
use crate::problem::{
    CalibrationFold, Decomposition, HeldOutRow, MemoryNeed, Request, SolveResult, Solved,
    Subproblem,
};
use crate::tuning::{LIST_BYTES_PER_ROW, MIN_MACHINES_TO_STORE};
use crate::{Error, FitOptions, Folds, Kind, Scaling, primal};

/// Scales the rows, fits the kernel's γ, solves each machine and assembles the model. If
/// probabilities are wanted, also returns what `calibrate` makes of each machine's held-out rows.
pub(crate) fn train<T: Default + Send + Sync>(
    plan: &Plan<'_>,
    given: Features<'_>,
    decomposition: &Decomposition,
    options: FitOptions<'_>,
    calibrate: fn(&[HeldOutRow]) -> T,
) -> Result<(Trained, Option<Vec<T>>), Error> {
    plan.settings.kernel.check_features(given)?;
    let (scale, unlisted) =
        (plan.settings.scale_for(&plan.settings.kernel), plan.settings.unlisted());
    let scaling = Scaling::new(scale, &given, options.sample_weights)?;
    scaling.as_ref().map(|it| it.checked_copy_bytes(given, plan.settings.memory)).transpose()?;
    let scaled = scaling.as_ref().map(|scaling| scaling.apply(given, unlisted));
    let x = scaled.as_ref().map_or(given, Scaled::view);
    let kernel = plan.settings.kernel.fitted(&x, options.sample_weights)?;
    let (strata, seed) = (decomposition.strata(), plan.settings.seed);
    let folds = plan.settings.has_probabilities.then(|| match options.folds {
        Some(folds) => Cow::Borrowed(folds),
        None if plan.kind == Kind::OneClass => Cow::Owned(Folds::in_sample(x.rows())),
        None => Cow::Owned(Folds::for_calibration(strata, x.rows(), seed)),
    });
    let options = FitOptions { folds: folds.as_deref(), ..options };
    let progress = SharedProgress::new(decomposition.machines(), options.observer);
    let run = TrainingRun { plan, decomposition, options, progress, calibrate };
    // Unlike `unzip`, this reuses the list's memory, which counts with half a million machines.
    let mut calibrations = Vec::new();
    let split = |(machine, calibration)| {
        calibrations.extend(folds.is_some().then_some(calibration));
        machine
    };
    let machines = run.solve(x, &kernel)?.into_iter().map(split).collect();
    let trained = assemble(plan, x, kernel, machines)?;
    let (schema, index_base) = (given.schema().cloned(), given.index_base());
    Ok((Trained { scaling, unlisted, schema, index_base, ..trained }, folds.map(|_| calibrations)))
}

/// Solves one machine and its folds, by the plan's algorithm.
type Solve<'a> = dyn Fn(Request<'_>) -> SolveResult + Sync + 'a;

struct TrainingRun<'a, T> {
    plan: &'a Plan<'a>,
    decomposition: &'a Decomposition,
    options: FitOptions<'a>,
    progress: SharedProgress<'a>,
    calibrate: fn(&[HeldOutRow]) -> T,
}

impl<T: Default + Send + Sync> TrainingRun<'_, T> {
    /// Sets up the plan's algorithm, and returns each machine with its calibration.
    fn solve(&self, x: Features<'_>, kernel: &Kernel) -> Result<Vec<(Solved, T)>, Error> {
        let Plan { kind, objective, algorithm, .. } = *self.plan;
        let (tolerances, rows) = (self.plan.tolerances(), self.decomposition.most_rows());
        let memory = self.plan.settings.memory;
        if let Algorithm::Primal(solver) = algorithm {
            x.check_finite()?;
            return self.solve_all(memory, &primal::memory_need(x), None, &|request| {
                let outcome = primal::solve(x, objective, solver, tolerances.kkt, request);
                self.plan.or_fallback(x, request, outcome)
            });
        }
        let conditioned = self.plan.condition(x)?;
        let x = conditioned.view();
        let mut smo = Smo::new(tolerances, kernel, &conditioned, &x, rows)?.merging_duplicates();
        let memory = memory - self.store_for_small_machines(&mut smo.gram, memory / 2).unwrap_or(0);
        let need =
            |rows| smo_memory_need(&smo.gram, rows * if kind.is_regression() { 2 } else { 1 });
        self.solve_all(memory, &need, Some(&smo.gram), &|request| match algorithm {
            Algorithm::SoftMargin(formulation) => smo.soft_margin(formulation, request),
            Algorithm::HardMargin { smallest_margin } => smo.hard_margin(smallest_margin, request),
            Algorithm::Primal(_) => unreachable!("a linear solver needs no kernel matrix"),
        })
    }

    /// Many small machines would each prepare their rows, and recompute the values within their classes. If it is faster to
    /// store the whole matrix, and that fits in `room`, does so and returns its bytes.
    fn store_for_small_machines(&self, gram: &mut Gram<'_>, room: usize) -> Option<usize> {
        let strata = self.decomposition.strata();
        let rows: usize = strata.iter().map(Vec::len).sum();
        let (bytes, class_rows) = (Gram::stored_bytes(rows), rows / strata.len());
        let is_many = self.decomposition.machines() > strata.len().max(MIN_MACHINES_TO_STORE);
        let pays = is_many && gram.repays_storing_for(2 * class_rows);
        (pays && bytes <= room && memory::probe(bytes).is_ok()).then_some(())?;
        // If a limit stops this, it stops the machines too.
        let observer = |progress: &Progress| self.progress.report(progress);
        gram.store(&strata.concat(), self.plan.limits.observer(&observer)).ok().map(|()| bytes)
    }

    /// Solves the machines in parallel. An error cancels only later machines, so that the one that
    /// is returned is always the first.
    fn solve_all(
        &self,
        memory: usize,
        need: &(dyn Fn(usize) -> MemoryNeed + Sync),
        gram: Option<&Gram<'_>>,
        solve: &Solve<'_>,
    ) -> Result<Vec<(Solved, T)>, Error> {
        let machines = self.decomposition.machines();
        let shares_for = |rows| MemoryShares::new(memory, machines, need(rows));
        let shares = |machine| shares_for(self.decomposition.size(machine));
        // SMO cannot report a failure to allocate its vectors and packed rows, so check for that here. The linear
        // solvers check for their own, but they and the folds each need further lists of rows.
        let rows = self.decomposition.most_rows();
        let own = if self.plan.uses_smo() { need(rows).fixed } else { rows * LIST_BYTES_PER_ROW };
        shares_for(rows)
            .probe(own + self.options.folds.map_or(0, |_| rows * LIST_BYTES_PER_ROW))?;

        let first_failure = AtomicUsize::new(usize::MAX);
        let solve_machine = |machine| {
            let observer = |progress: &Progress| {
                let follows_failure = machine > first_failure.load(Relaxed);
                if follows_failure {
                    ControlFlow::Break(())
                } else {
                    self.progress.report(progress)
                }
            };
            let control = self.plan.limits.observer(&observer);
            let mut subproblem = self.decomposition.subproblem(machine);
            if let Some(gram) = gram {
                subproblem = arrange(gram, subproblem);
            }
            let result = self.solve_one(&subproblem, shares(machine).bytes, control, solve);
            if result.is_err() {
                first_failure.fetch_min(machine, Relaxed);
            }
            self.progress.add_done(1);
            result
        };
        run_in_shares(machines, |machine| shares(machine).count, solve_machine)
            .into_iter()
            .collect()
    }

    /// Solves and calibrates a machine, unless the fit is already cancelled or out of time.
    fn solve_one(
        &self,
        subproblem: &Subproblem,
        memory: usize,
        control: Control<'_>,
        solve: &Solve<'_>,
    ) -> Result<(Solved, T), Error> {
        if let Err(stop) = control.poll(&Progress::default()) {
            return Ok((self.plan.best_constant(subproblem, stop), T::default()));
        }
        let folds = &match self.options.folds {
            Some(all) => CalibrationFold::all(all, subproblem, self.plan.kind.is_classification())?,
            None => Vec::new(),
        };
        let (mut solved, held_out) = solve(Request { subproblem, folds, memory, control })?;
        // A fold that was cut short leaves its machine unfinished. A stalled fold is precise enough.
        let (own, mut stops) = (solved.fit.stop, held_out.iter().map(|fold| fold.stop));
        let cut_short = stops.find(|&stop| !stop.is_finished() && stop != Stop::Stalled);
        solved.fit.stop = cut_short.filter(|_| own.is_finished()).unwrap_or(own);

        let values =
            folds.iter().zip(&held_out).flat_map(|(fold, it)| fold.test.iter().zip(&it.values));
        let weight = |k: usize| self.options.weight(subproblem.rows[k]);
        let rows = values.map(|(&k, &f)| HeldOutRow { y: subproblem.y[k], f, weight: weight(k) });
        Ok((solved, (self.calibrate)(&Vec::from_iter(rows))))
    }
}
