use std::fmt;

use widemargin_core::{Control, SimdLevel, Stop, defaults};

use crate::outer::descent::{Run, Trail};
use crate::{Audit, Error, Problem, Workspace};

/// A tolerance that depends on the answer.
#[derive(Clone, Copy)]
pub(crate) struct Adaptive<'a>(pub(crate) &'a (dyn Fn(&Audit) -> f64 + Sync));

impl fmt::Debug for Adaptive<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Adaptive")
    }
}

/// The optimiser's settings. Setters cannot fail: [`solve`](Self::solve) checks them.
///
/// Work runs in the caller's rayon pool, and the number of threads never changes the result.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Solver<'a> {
    pub(crate) tolerance: f64,
    pub(crate) adaptive: Option<Adaptive<'a>>,
    pub(crate) gap: Option<f64>,
    pub(crate) needs_audit: bool,
    pub(crate) working_set: Option<usize>,
    pub(crate) shrinking: bool,
    pub(crate) memory: usize,
    pub(crate) level: SimdLevel,
    pub(crate) start: Option<&'a [f64]>,
    pub(crate) earlier: Option<&'a Solution>,
    pub(crate) control: Control<'a>,
}

impl Default for Solver<'_> {
    fn default() -> Self {
        Self {
            tolerance: defaults::TOLERANCE,
            adaptive: None,
            gap: Some(1e-2),
            needs_audit: true,
            working_set: None,
            shrinking: true,
            memory: defaults::MEMORY,
            level: SimdLevel::default(),
            start: None,
            earlier: None,
            control: Control::new(),
        }
    }
}

impl<'a> Solver<'a> {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The largest [KKT violation](Audit::kkt_violation) to accept: positive, 1e-3 by default.
    ///
    /// Where `Qx` varies by less than 1 the solver aims lower in proportion, so that a problem in
    /// small units is solved as well as any other.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, adaptive: None, ..self }
    }

    /// In place of a fixed tolerance, the largest violation to accept of a point with this audit: for
    /// a problem whose units are known only from its answer. Infinity accepts the point whatever its gap.
    #[doc(hidden)]
    pub fn adaptive_tolerance(self, tolerance: &'a (impl Fn(&Audit) -> f64 + Sync)) -> Self {
        Self { adaptive: Some(Adaptive(tolerance)), ..self }
    }

    /// The largest [relative gap](Audit::relative_gap) to accept: positive, 1e-2 by default. It
    /// applies wherever the gap is finite. Give `None` if `Q` may be indefinite, or the optimum 0.
    pub fn gap(self, gap: impl Into<Option<f64>>) -> Self {
        Self { gap: gap.into(), ..self }
    }

    /// Whether a converged run must have an [audit](Solution::audit). By default it must. Otherwise it
    /// saves the check in `f64` whenever its `Qx` is within the tolerance by a cautious estimate, which takes
    /// the roundings of different variables to be independent.
    pub fn always_audit(self, needs_audit: bool) -> Self {
        Self { needs_audit, ..self }
    }

    /// How many variables are optimised together at first: from 2 to 4096. The default suits the
    /// matrix. The set grows if it proves too small for the variables between their bounds.
    pub fn working_set(self, size: usize) -> Self {
        Self { working_set: Some(size), ..self }
    }

    /// Whether to set aside variables that have settled on a bound. On by default.
    pub fn shrinking(self, shrinking: bool) -> Self {
        Self { shrinking, ..self }
    }

    /// The bytes that may hold values of `Q`, taken only as needed. The default is 1 GiB.
    /// Beyond them the solver keeps a few vectors, and a hard problem may take 1.5 MiB regardless.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: bytes, ..self }
    }

    /// The instruction set to run on. The default is the best.
    pub fn simd(self, level: SimdLevel) -> Self {
        Self { level, ..self }
    }

    /// Starts from this point, first made feasible, instead of from zero. After [`resume`](Self::resume), it
    /// pays only for where the two points differ.
    pub fn warm_start(self, x: &'a [f64]) -> Self {
        Self { start: Some(x), ..self }
    }

    /// A [warm start](Self::warm_start) that also takes over `Qx`, and so pays only for the variables
    /// that change. `earlier` must come from the same matrix: the proof rests on that.
    pub fn resume(self, earlier: &'a Solution) -> Self {
        Self { start: Some(&earlier.x), earlier: Some(earlier), ..self }
    }

    /// Limits, progress and cancellation. An iteration is one step, on a pair of variables or on
    /// the free ones.
    pub fn control(self, control: Control<'a>) -> Self {
        Self { control, ..self }
    }

    /// Minimises. A run that is cut short is no error: see [`Solution::stop`].
    pub fn solve(&self, problem: &Problem<'_>) -> Result<Solution, Error> {
        self.solve_in(problem, &mut Workspace::new(problem.matrix))
    }

    /// Minimises one of several problems on a matrix, and shares the cached values with the others.
    pub fn solve_in(
        &self,
        problem: &Problem<'_>,
        workspace: &mut Workspace<'_>,
    ) -> Result<Solution, Error> {
        if !std::ptr::addr_eq(problem.matrix, workspace.matrix) {
            return Err(Error::Invalid("the workspace must be for the problem's matrix"));
        }
        let is_positive = |value: f64| value > 0.0 && value.is_finite();
        if !is_positive(self.tolerance) || !self.gap.is_none_or(is_positive) {
            return Err(Error::Invalid("the tolerance and the gap must be positive and finite"));
        }
        if !self.working_set.is_none_or(|size| (2..=4096).contains(&size)) {
            return Err(Error::Invalid("the working set must have from 2 to 4096 variables"));
        }
        problem.check()?;
        let diagonal: Vec<f64> = (0..problem.size()).map(|i| problem.matrix.entry(i, i)).collect();
        if !diagonal.iter().all(|value| value.is_finite()) {
            return Err(Error::NotFinite);
        }
        Run::new(self, problem, &diagonal)?.finish(workspace)
    }
}

/// A feasible point, why the solver stopped there, and how near the optimum it is.
#[derive(Clone, Debug, PartialEq)]
pub struct Solution {
    pub(crate) x: Vec<f64>,
    pub(crate) product: Vec<f64>,
    pub(crate) trail: Option<Trail>,
    pub(crate) multipliers: Vec<f64>,
    pub(crate) stop: Stop,
    pub(crate) audit: Option<Audit>,
    pub(crate) work: Work,
}

impl Solution {
    /// The point.
    pub fn x(&self) -> &[f64] {
        &self.x
    }

    /// `Qx`. With an [audit](Self::audit) it is exact wherever that depends on it, and elsewhere may
    /// carry the error of the [rough matrix](crate::RoughMatrix). Without one it is an estimate, and
    /// out of date unless the run converged.
    pub fn product(&self) -> &[f64] {
        &self.product
    }

    /// Each group's `λ`: those of the audit, or without one the solver's last estimate.
    pub fn multipliers(&self) -> &[f64] {
        &self.multipliers
    }

    /// Why the solver stopped.
    pub fn stop(&self) -> Stop {
        self.stop
    }

    /// The evidence. It is absent after a cancellation, when it could not be computed within half a
    /// second of the time limit, after a stall in which rounding has swamped `Qx`, and where it was
    /// [not needed](Solver::always_audit).
    pub fn audit(&self) -> Option<&Audit> {
        self.audit.as_ref()
    }

    /// What the solver did.
    pub fn work(&self) -> Work {
        self.work
    }

    /// This point and its `Qx`, times a positive factor: a start to [resume](Solver::resume) from when the bounds
    /// and sums have grown by as much. What comes within rounding of one of `problem`'s bounds lands on it.
    #[must_use]
    pub fn scaled(mut self, factor: f64, problem: &Problem<'_>) -> Self {
        for (x, bounds) in self.x.iter_mut().zip(problem.lower.iter().zip(&problem.upper)) {
            let scaled = factor * *x;
            let is_near = |bound: &f64| (scaled - bound).abs() <= 4.0 * f64::EPSILON * scaled.abs();
            *x = [*bounds.0, *bounds.1].into_iter().find(is_near).unwrap_or(scaled);
        }
        self.product.iter_mut().for_each(|product| *product *= factor);
        self.trail.iter_mut().for_each(|trail| trail.scale(factor));
        Self { audit: None, ..self }
    }
}

/// Counts of what the solver did. They may change between versions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Work {
    /// Steps of either kind.
    pub iterations: u64,
    /// Newton steps on the free variables.
    #[doc(hidden)]
    pub newton_steps: u64,
    /// Working sets.
    #[doc(hidden)]
    pub rounds: u64,
    /// Working sets that were solved on the `f32` copy.
    #[doc(hidden)]
    pub rough_rounds: u64,
    /// Times that variables were set aside.
    #[doc(hidden)]
    pub shrinks: u64,
    /// Times that they were brought back.
    #[doc(hidden)]
    pub restores: u64,
    /// Checks in `f64`. Each beyond the first follows a refinement.
    #[doc(hidden)]
    pub checks: u64,
    /// Gradients that those checks recomputed.
    #[doc(hidden)]
    pub checked_rows: u64,
}
