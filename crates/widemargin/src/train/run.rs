//! Takes each of a model's machines along the plan's route, with its folds if it is to be calibrated.

use widemargin_core::{Control, Features, Observer, Stop};
use widemargin_kernel::Kernel;

use crate::calibrate::density_marks::Validated;
use crate::dual::smo::Smo;
use crate::problem::calibration_folds::{HeldOut, Split};
use crate::problem::options::LIST_BYTES;
use crate::problem::solved::Solved;
use crate::problem::subproblem::Members;
use crate::train::memory_shares::{Schedule, Shares};
use crate::train::plan::{Plan, Route};
use crate::{Error, Folds, primal};

pub(crate) struct Tasks<'a> {
    pub(crate) plan: &'a Plan<'a>,
    pub(crate) x: Features<'a>,
    pub(crate) kernel: &'a Kernel,
    /// The most rows that any machine trains on.
    pub(crate) largest: usize,
    pub(crate) folds: Option<&'a Folds>,
}

/// Solves one machine and its folds, within these bytes.
type Solve<'a> = dyn Fn(&Members, &[Split], usize, Control<'_>) -> Result<(Solved, Vec<HeldOut>), Error>
    + Sync
    + 'a;

impl Tasks<'_> {
    /// Returns each machine, and what `calibrate` makes of its held-out decision values.
    pub(crate) fn run<T: Default + Send + Sync>(
        &self,
        machines: usize,
        observer: Option<&Observer<'_>>,
        members: impl Fn(usize) -> Members + Sync,
        calibrate: impl Fn(&[Validated]) -> T + Sync,
    ) -> Result<(Vec<Solved>, Vec<T>), Error> {
        let Plan { settings, kind, objective, route, limits } = *self.plan;
        let schedule = |appetite: (usize, usize), solve: &Solve<'_>| {
            let shares = Shares::new(settings.memory, machines, appetite);
            // The solvers allocate their vectors and pack their rows where no error can return.
            // Newton's method and the folds keep further lists of rows.
            let lists =
                usize::from(matches!(route, Route::Primal(_))) + usize::from(self.folds.is_some());
            shares.probe(appetite.0 + lists * self.largest * LIST_BYTES)?;
            let unstarted = |machine, stop| self.plan.constant(&members(machine), stop);
            Schedule::new(machines, limits, observer).run(&shares, unstarted, |machine, control| {
                let members = members(machine);
                let splits =
                    self.folds.map(|folds| Split::all(folds, &members, kind.is_classification()));
                let splits = splits.transpose()?.unwrap_or_default();
                let (mut solved, held_out) = solve(&members, &splits, shares.bytes, control)?;
                solved.fit.stop = overall_stop(solved.fit.stop, &held_out);
                Ok((solved, calibrate(&validated(&members, &splits, &held_out))))
            })
        };

        if let Route::Primal(solver) = route {
            self.x.check_finite()?;
            let appetite = primal::appetite(self.x, self.largest);
            return schedule(appetite, &|members, splits, memory, control| {
                let solver = (solver.control(control), self.plan.tolerance());
                primal::solve(self.x, members, objective, solver, memory, splits)
            });
        }
        let shifted = self.plan.shifted(self.x)?;
        let x = shifted.view();
        let smo = Smo::new(settings, self.plan.goal(), self.kernel, &shifted, &x)?.merging_copies();
        let variables = self.largest * if kind.is_regression() { 2 } else { 1 };
        schedule(smo.gram.appetite(variables), &|members, splits, memory, control| match route {
            Route::Dual(formulation) => {
                smo.soft_margin(formulation, members, splits, memory, control)
            }
            Route::Hulls { smallest } => {
                smo.hard_margin(smallest, members, splits, memory, control)
            }
            Route::Primal(_) => unreachable!("that route needs no kernel matrix"),
        })
    }
}

/// A fold that is cut short leaves the calibration unfinished. One that stalls is near enough.
fn overall_stop(own: Stop, folds: &[HeldOut]) -> Stop {
    let mut cuts = folds.iter().map(|fold| fold.stop);
    let cut = cuts.find(|&stop| !stop.is_finished() && stop != Stop::Stalled);
    cut.filter(|_| own.is_finished()).unwrap_or(own)
}

fn validated(members: &Members, splits: &[Split], held_out: &[HeldOut]) -> Vec<Validated> {
    let pairs =
        splits.iter().zip(held_out).flat_map(|(split, fold)| split.test.iter().zip(&fold.values));
    pairs.map(|(&k, &f)| Validated { row: members.rows[k], y: members.y[k], f }).collect()
}
