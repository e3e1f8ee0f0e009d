//! The settings, the choice of method, and the steps from a problem to its solution.

use widemargin_core::{Control, Monitor, Penalty, SimdLevel, Stop, defaults, memory};

use crate::certificate::{Optimality, Point, StoppingRule, as_stored};
use crate::error::{is_positive, require};
use crate::methods::subgradient::{self, Descent, Schedule};
use crate::methods::{Setup, coordinate, hessian, l1, newton, rescale};
use crate::prepared::Instance;
use crate::solution::RunReport;
use crate::tuning::{
    BYTES_PER_ROW, BYTES_PER_SLOT, CHEAP_FACTORISATION, COORDINATE_PATIENCE, HANDOVER_PATIENCE,
    VALUES_PER_TASK,
};
use crate::{Error, Method, Prepared, Problem, Solution};

/// The solver's settings. Setters cannot fail: [`solve`](Self::solve) checks them, and refuses one
/// that the method cannot honour.
///
/// Work runs in the caller's rayon pool, and the number of threads never changes the result.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Solver<'a> {
    pub(crate) method: Method,
    gap: Option<f64>,
    tolerance: Option<f64>,
    epochs: Option<u64>,
    batch: Option<usize>,
    seed: u64,
    memory: Option<usize>,
    pub(crate) level: SimdLevel,
    earlier: Option<&'a Solution>,
    pub(crate) control: Control<'a>,
}

impl<'a> Solver<'a> {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The method. The default is [`Method::Auto`].
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// The largest `(objective − lower bound) / objective` to accept: positive, 1e-5 by default.
    /// The subgradient method has no default: without a gap it runs all its epochs.
    pub fn gap(self, gap: f64) -> Self {
        Self { gap: Some(gap), ..self }
    }

    /// The largest [KKT violation](Solution::kkt_violation) to accept: positive, 1e-3 by default. If `f`
    /// varies by less than 1 over the rows, the solver aims at the tolerance times that range. The
    /// subgradient method refuses this setting.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// The subgradient method's passes over the data, or their limit if it has a [gap](Self::gap) to
    /// reach. The default is enough to visit four million rows, from 10 to 1,000; with a gap, no limit.
    pub fn epochs(self, epochs: u64) -> Self {
        Self { epochs: Some(epochs), ..self }
    }

    /// The rows in each of the subgradient method's steps: 1 by default, which needs the fewest
    /// epochs. `usize::MAX` means all. Large batches use threads. A [`Stream`](crate::Stream) that is
    /// fed fewer rows at once does not wait for more: it takes a shorter step, in proportion.
    pub fn batch(self, rows: usize) -> Self {
        Self { batch: Some(rows), ..self }
    }

    /// Decides the order in which rows are visited; 0 by default. The same seed gives the same bits.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The bytes that Newton's matrices may take, beyond which it uses conjugate gradients. The default
    /// is 1 GiB. Every method also needs about 70 bytes for each row, and a copy of the data unless that is dense in every column.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: Some(bytes), ..self }
    }

    /// The instruction set to run on. The default is the best.
    pub fn simd(self, level: SimdLevel) -> Self {
        Self { level, ..self }
    }

    /// Starts from the solution of a related problem on the same rows: with other weights, say, or another
    /// C. The subgradient method refuses this setting.
    pub fn resume(self, earlier: &'a Solution) -> Self {
        Self { earlier: Some(earlier), ..self }
    }

    /// Limits, progress and cancellation. See [`Solution::iterations`].
    pub fn control(self, control: Control<'a>) -> Self {
        Self { control, ..self }
    }

    /// Checks the settings alone, as [`solve`](Self::solve) does first.
    pub fn check(&self) -> Result<(), Error> {
        let are_positive = self.gap.into_iter().chain(self.tolerance).all(is_positive);
        require(are_positive, "the tolerance and the gap must be positive and finite")?;
        let are_nonzero = self.epochs != Some(0) && self.batch != Some(0);
        require(are_nonzero, "the epochs and the batch must be at least 1")?;
        if self.method == Method::Subgradient {
            require(self.earlier.is_none(), "the subgradient solver has no warm start")?;
            require(
                self.tolerance.is_none(),
                "the subgradient solver cannot reach a KKT tolerance: give it a gap, or epochs",
            )
        } else {
            let are_unset = self.epochs.is_none() && self.batch.is_none();
            require(are_unset, "only the subgradient solver has epochs and batches")
        }
    }

    /// Minimises. A run that is cut short is no error: see [`Solution::stop`].
    pub fn solve(&self, problem: &Problem<'_>) -> Result<Solution, Error> {
        self.check()?;
        self.solve_instance(&Instance::new(problem, self.level)?)
    }

    /// Does the part of [`solve`](Self::solve) that related problems can share. The result keeps this
    /// solver's instruction set.
    pub fn prepare(&self, problem: &Problem<'_>) -> Result<Prepared, Error> {
        Prepared::new(problem, self.level)
    }

    /// Minimises a problem that has been [prepared](Self::prepare).
    pub fn solve_prepared(&self, prepared: &Prepared) -> Result<Solution, Error> {
        self.check()?;
        self.solve_instance(&prepared.0)
    }

    fn solve_instance(&self, instance: &Instance<'_>) -> Result<Solution, Error> {
        // The methods cannot report a failure to allocate their vectors.
        memory::probe(
            instance.design.rows() * BYTES_PER_ROW + instance.design.len * BYTES_PER_SLOT,
        )?;
        let start = self.earlier.map(|earlier| instance.warm_start(earlier)).transpose()?;
        let (design, rule, seed) = (&instance.design, self.stopping_rule(), self.seed);
        let unit = design.columns.targets.unit;
        let rule = StoppingRule { tolerance: rule.tolerance / unit, ..rule };
        let memory = self.memory.unwrap_or(defaults::MEMORY);
        let mut setup = Setup { design, rule, seed, memory, monitor: Monitor::new(self.control) };
        // A thread of the pool shares its work out, whereas one outside hands all of it over and sleeps.
        let (method, (mut point, mut stop)) = match design.rows() * design.row_cost() {
            ..=VALUES_PER_TASK => self.minimise(&mut setup, start)?,
            _ => rayon::scope(|_| self.minimise(&mut setup, start))?,
        };

        // A method that stalls short of its own, stricter aim may still have met the rule as stated.
        let is_exact = method != Method::Subgradient;
        if stop == Stop::Stalled && is_exact && Optimality::of(&point, design).meets(rule) {
            stop = Stop::Converged;
        }
        let stop = as_stored::stop(stop, &design.columns, &point.v, rule);
        as_stored::evaluate(&mut point, design);
        if !stop.is_finished() {
            rescale::match_constant(&mut point, design, stop)?;
        }

        let Optimality { lower_bound, gap, violation, .. } = Optimality::of(&point, design);
        let iterations = setup.monitor.progress.iterations;
        let [lower_bound, gap] = [lower_bound, gap].map(|figure| figure * unit * unit);
        let report = RunReport { lower_bound, gap, method, stop, iterations };
        let mut solution = Solution::new(&design.columns, &point.v, report)?;
        solution.alphas = Some(instance.alphas(&point));
        solution.violation = is_exact.then_some(violation * unit);
        Ok(solution)
    }

    pub(crate) fn stopping_rule(&self) -> StoppingRule {
        StoppingRule {
            gap: self.gap.unwrap_or(defaults::LINEAR_GAP),
            tolerance: self.tolerance.unwrap_or(defaults::TOLERANCE),
        }
    }

    /// The subgradient method's first state, for this many rows and vectors of this length.
    pub(crate) fn start_subgradient(&self, rows: u64, len: usize) -> (Descent, Schedule) {
        let descent = Descent::new(rows, len, self.batch.unwrap_or(1), self.seed);
        (descent, Schedule::new(rows, self.epochs, self.gap))
    }

    /// Runs the method that was asked for, or those that `Auto` chooses. Returns the last one too.
    fn minimise(
        &self,
        setup: &mut Setup<'_>,
        start: Option<Point>,
    ) -> Result<(Method, (Point, Stop)), Error> {
        let Setup { design, memory, .. } = *setup;
        if design.penalty == Penalty::L1 {
            let has_method = matches!(self.method, Method::Auto | Method::Newton);
            require(has_method, "the L1 penalty needs Newton's method")?;
            let start = start.map_or_else(|| vec![0.0; design.len], |start| start.v);
            return Ok((Method::Newton, l1::solve(setup, start)));
        }
        let start = match self.method {
            Method::Subgradient => {
                let (descent, schedule) = self.start_subgradient(design.rows() as u64, design.len);
                return Ok((self.method, subgradient::solve(setup, descent, schedule)?));
            }
            Method::Coordinate => {
                return Ok((self.method, coordinate::solve(setup, start, COORDINATE_PATIENCE)));
            }
            Method::Auto if !hessian::can_factorise(design, memory, CHEAP_FACTORISATION) => {
                match coordinate::solve(setup, start, HANDOVER_PATIENCE) {
                    (point, Stop::Stalled) => point,
                    ended => return Ok((Method::Coordinate, ended)),
                }
            }
            Method::Auto | Method::Newton => start.unwrap_or_else(|| Point::zero(design)),
        };
        Ok((Method::Newton, newton::solve(setup, start)))
    }
}
