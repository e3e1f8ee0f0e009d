//! Checked settings, and the way that they take to a model.

use std::time::Duration;

use widemargin_core::{Control, Features, Observer, Stop};
use widemargin_kernel::{Family, Kernel, KernelMatrix};
use widemargin_primal::{Loss, Method};

use crate::classes::{Classes, Members};
use crate::classifier::{Model, Objective};
use crate::gram::Gram;
use crate::hulls::Hulls;
use crate::machine::{Fit, Solved};
use crate::multiclass::Sides;
use crate::schedule::{Schedule, Shares};
use crate::shift::Shifted;
use crate::support::Support;
use crate::{Error, FitOptions, Solver, Svc, dual, primal};

const DEFAULT_TOLERANCE: f64 = 1e-3;
const SMO_GAP: f64 = 1e-2;
const SMALLEST_MARGIN: f64 = 1e-4;

#[derive(Clone, Copy, PartialEq)]
enum Route {
    Dual,
    Hulls,
    Primal(Method),
}

pub(crate) struct Plan<'a> {
    pub(crate) svc: &'a Svc,
    route: Route,
    pub(crate) limits: Control<'static>,
}

impl<'a> Plan<'a> {
    /// Also starts the clock.
    pub(crate) fn new(svc: &'a Svc) -> Result<Self, Error> {
        svc.kernel.check()?;
        Error::require(svc.c > 0.0, "C", svc.c, "positive")?;
        svc.tolerance.map_or(Ok(()), |value| Error::require_positive("the tolerance", value))?;
        svc.gap.map_or(Ok(()), |value| Error::require_positive("the gap", value))?;
        let share = svc.smallest_margin.unwrap_or(SMALLEST_MARGIN);
        Error::require(
            0.0 < share && share < 1.0,
            "the smallest margin",
            share,
            "between 0 and 1",
        )?;

        let (is_hard, is_linear) = (svc.c.is_infinite(), svc.kernel.family() == Family::Linear);
        let route = match svc.solver {
            Solver::Auto | Solver::Smo if is_hard => Route::Hulls,
            Solver::Auto if is_linear => Route::Primal(Method::Auto),
            Solver::Auto | Solver::Smo => Route::Dual,
            Solver::Subgradient => Route::Primal(Method::Subgradient),
            Solver::Newton => Route::Primal(Method::Newton),
            Solver::Coordinate => Route::Primal(Method::Coordinate),
        };
        let is_primal = matches!(route, Route::Primal(_));
        let is_convex = svc.kernel.is_positive_semidefinite();
        let conflicts = [
            (
                is_primal && !is_linear,
                "the subgradient, Newton and coordinate solvers need the linear kernel",
            ),
            (
                is_primal && is_hard,
                "the subgradient, Newton and coordinate solvers need a finite C: only SMO finds the hard margin",
            ),
            (is_hard && svc.loss != Loss::Hinge, "the hard margin has no loss to choose"),
            (is_hard && !svc.has_bias, "the hard margin needs a bias"),
            (
                is_hard && !is_convex,
                "the hard margin needs a kernel that is known to be positive semidefinite",
            ),
            (
                !is_hard && svc.smallest_margin.is_some(),
                "only the hard margin has a smallest margin",
            ),
            (
                !is_primal && svc.loss != Loss::Hinge,
                "the squared hinge needs the linear kernel, and a solver other than SMO",
            ),
            (
                !is_primal && (svc.epochs.is_some() || svc.batch.is_some()),
                "only the subgradient solver has epochs and batches",
            ),
            (
                !is_convex && svc.gap.is_some(),
                "a gap cannot be proven: the kernel is not known to be positive semidefinite",
            ),
        ];
        if let Some((_, reason)) = conflicts.into_iter().find(|&(holds, _)| holds) {
            return Err(Error::Conflict(reason));
        }

        let limits = Control::new()
            .max_iterations(svc.max_iterations.unwrap_or(u64::MAX))
            .time_limit(svc.time_limit.unwrap_or(Duration::MAX));
        let plan = Self { svc, route, limits };
        if let Route::Primal(method) = route {
            plan.primal_solver(method).check().map_err(primal::error)?;
        }
        Ok(plan)
    }

    pub(crate) fn check_weights<L>(&self, options: &FitOptions<'_, L>) -> Result<(), Error> {
        let scales_c =
            options.balanced || options.class_weights.iter().any(|&(_, weight)| weight != 0.0);
        if self.route == Route::Hulls && scales_c {
            return Err(Error::Conflict(
                "class weights multiply C, which the hard margin does not have",
            ));
        }
        Ok(())
    }

    /// C, or a stand-in under the hard margin, where it matters only which rows have any weight.
    pub(crate) fn penalty(&self) -> f64 {
        if self.route == Route::Hulls { 1.0 } else { self.svc.c }
    }

    fn tolerance(&self) -> f64 {
        self.svc.tolerance.unwrap_or(DEFAULT_TOLERANCE)
    }

    pub(crate) fn primal_solver<'c>(&self, method: Method) -> widemargin_primal::Solver<'c> {
        let Svc { tolerance, gap, epochs, batch, seed, level, .. } = *self.svc;
        let solver = widemargin_primal::Solver::new().method(method).seed(seed).simd(level);
        solver.tolerance(tolerance).gap(gap).epochs(epochs).batch(batch)
    }

    pub(crate) fn objective(&self) -> Objective {
        Objective { c: self.svc.c, loss: self.svc.loss, has_bias: self.svc.has_bias }
    }

    pub(crate) fn train(
        &self,
        x: Features<'_>,
        classes: &Classes,
        kernel: Kernel,
        observer: Option<&Observer<'_>>,
    ) -> Result<Model, Error> {
        let sides = self.svc.multiclass.sides(classes.members.len());
        let largest = sides.iter().map(|&sides| classes.count(sides)).max().unwrap_or(0);
        let schedule = Schedule::new(sides.len(), self.limits, observer);
        let members = |machine: usize| classes.members_of(sides[machine]);

        let solved = if let Route::Primal(method) = self.route {
            x.check_finite()?;
            let shares = Shares::new(self.svc.memory, sides.len(), primal::appetite(x, largest));
            schedule.run(&shares, |machine, control| {
                let solver = self.primal_solver(method).memory(shares.bytes).control(control);
                primal::solve(x, &members(machine), self.objective(), &solver)
            })?
        } else {
            let shifted = Shifted::new(x, kernel.family(), self.svc.has_bias)?;
            let x = shifted.view();
            let gram = Gram::new(KernelMatrix::new(&kernel, &x)?.simd(self.svc.level));
            let shares = Shares::new(self.svc.memory, sides.len(), gram.appetite(largest));
            schedule.run(&shares, |machine, control| {
                let solved =
                    self.solve_dual(&gram, &shifted, &members(machine), shares.bytes, control)?;
                Ok(shifted.restore(solved))
            })?
        };
        Ok(self.assemble(x, kernel, sides, solved))
    }

    fn solve_dual(
        &self,
        gram: &Gram<'_>,
        shifted: &Shifted<'_>,
        members: &Members,
        memory: usize,
        control: Control<'_>,
    ) -> Result<Solved, Error> {
        let solver =
            widemargin_qp::Solver::new().memory(memory).simd(self.svc.level).control(control);
        let (tolerance, gap) = (self.tolerance(), self.svc.gap.unwrap_or(SMO_GAP));
        if self.route == Route::Hulls {
            let smallest = self.svc.smallest_margin.unwrap_or(SMALLEST_MARGIN);
            return Hulls { gram, shifted, members, tolerance, gap, smallest }
                .solve(solver, control);
        }
        let is_convex = self.svc.kernel.is_positive_semidefinite();
        let solver = solver.tolerance(tolerance).gap(is_convex.then_some(gap));
        dual::solve(gram, members, self.svc.has_bias, &solver, is_convex)
    }

    /// Linear fits are certified on shifted rows. Shifting back can leave `b` with too few digits for
    /// the figures to hold.
    fn as_stored(&self, fit: Fit) -> Fit {
        if self.svc.kernel.family() != Family::Linear
            || f64::EPSILON * fit.bias.abs() <= self.tolerance()
        {
            return fit;
        }
        let stop = if fit.stop.is_finished() { Stop::Stalled } else { fit.stop };
        Fit {
            bias: fit.bias,
            solver: fit.solver,
            iterations: fit.iterations,
            ..Fit::unstarted(stop)
        }
    }

    /// Takes the support vectors, the width and the numbering from `x`.
    pub(crate) fn assemble(
        &self,
        x: Features<'_>,
        kernel: Kernel,
        sides: Vec<Sides>,
        solved: Vec<Solved>,
    ) -> Model {
        Model {
            support: Support::gather(x, &solved, kernel.family()),
            kernel,
            objective: Some(self.objective()),
            tolerance: self.tolerance(),
            multiclass: self.svc.multiclass,
            index_base: x.index_base(),
            sides,
            fits: solved.into_iter().map(|solved| self.as_stored(solved.fit)).collect(),
        }
    }
}
