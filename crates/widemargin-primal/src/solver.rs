use widemargin_core::{Control, Monitor, SimdLevel, Stop, defaults};

use crate::certificate::point::{Point, Rule};
use crate::data::design::Design;
use crate::error::{is_positive, require};
use crate::methods::newton::hessian::Hessian;
use crate::methods::{coordinate, newton, rescale, subgradient};
use crate::{Error, Prepared, Problem, Solution, Stream};

/// Newton's method leads while a factorisation takes at most this many multiplications for each
/// stored value, which is as long as a few products with the data.
const TALL: f64 = 200.0;

/// How to minimise. All methods have the same objective.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// Newton for tall data. For wide data coordinate descent, which hands over to Newton if it is slow.
    #[default]
    Auto,
    /// Stochastic, mini-batch or full-batch subgradient descent, with averaging.
    Subgradient,
    /// Semismooth Newton in an augmented Lagrangian.
    Newton,
    /// Dual coordinate descent with shrinking.
    Coordinate,
}

/// The solver's settings. Setters cannot fail: [`solve`](Self::solve) checks them, and refuses one
/// that the method cannot honour.
///
/// Work runs in the caller's rayon pool, and the number of threads never changes the result.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Solver<'a> {
    method: Method,
    pub(crate) gap: Option<f64>,
    tolerance: Option<f64>,
    pub(crate) epochs: Option<u64>,
    pub(crate) batch: Option<usize>,
    pub(crate) seed: u64,
    memory: usize,
    pub(crate) level: SimdLevel,
    earlier: Option<&'a Solution>,
    pub(crate) control: Control<'a>,
}

impl Default for Solver<'_> {
    fn default() -> Self {
        Self {
            method: Method::Auto,
            gap: None,
            tolerance: None,
            epochs: None,
            batch: None,
            seed: 0,
            memory: defaults::MEMORY,
            level: SimdLevel::default(),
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

    /// The method. The default is [`Method::Auto`].
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// The largest `(objective − lower bound) / objective` to accept: positive, 1e-5 by default.
    /// The subgradient method has no default: without a gap it ends well by finishing its epochs.
    pub fn gap(self, gap: f64) -> Self {
        Self { gap: Some(gap), ..self }
    }

    /// The largest [KKT violation](Solution::kkt_violation) to accept: positive, 1e-3 by default. Where
    /// `f` varies by less than 1, the solver aims lower in proportion. Not for the subgradient method.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// The subgradient method's passes over the data; with a [gap](Self::gap), the most. By default
    /// they are as many as visit four million rows, from 10 to 1,000, or as many as the gap takes.
    pub fn epochs(self, epochs: u64) -> Self {
        Self { epochs: Some(epochs), ..self }
    }

    /// The rows in each of the subgradient method's steps: 1 by default, which needs the fewest
    /// epochs. `usize::MAX` means all. Large batches use threads. A [`Stream`] never waits for more
    /// rows than it is fed at once: it takes their part of the step.
    pub fn batch(self, rows: usize) -> Self {
        Self { batch: Some(rows), ..self }
    }

    /// Decides the order in which rows are visited; 0 by default. The same seed gives the same bits.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The bytes that Newton's matrices may take, beyond which it uses conjugate gradients. The default
    /// is 1 GiB. Every method also keeps a copy of the data.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: bytes, ..self }
    }

    /// The instruction set to run on. The default is the best.
    pub fn simd(self, level: SimdLevel) -> Self {
        Self { level, ..self }
    }

    /// Starts from the solution of a related problem on the same rows: with other weights, say, or another
    /// C. Not for the subgradient method.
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
        require(
            self.epochs != Some(0) && self.batch != Some(0),
            "the epochs and the batch must be at least 1",
        )?;
        if self.method == Method::Subgradient {
            require(self.earlier.is_none(), "the subgradient solver has no warm start")?;
            require(
                self.tolerance.is_none(),
                "the subgradient solver cannot reach a KKT tolerance: give it a gap, or epochs",
            )
        } else {
            require(
                self.epochs.is_none() && self.batch.is_none(),
                "only the subgradient solver has epochs and batches",
            )
        }
    }

    /// Minimises. A run that is cut short is no error: see [`Solution::stop`].
    pub fn solve(&self, problem: &Problem<'_>) -> Result<Solution, Error> {
        self.check()?;
        self.solve_prepared(&self.prepare(problem)?)
    }

    /// Does the part of [`solve`](Self::solve) that related problems can share. The result keeps this
    /// solver's instruction set.
    pub fn prepare(&self, problem: &Problem<'_>) -> Result<Prepared, Error> {
        Prepared::new(problem, self.level)
    }

    /// Does the rest.
    pub fn solve_prepared(&self, prepared: &Prepared) -> Result<Solution, Error> {
        self.check()?;
        let Prepared { columns, design, .. } = prepared;
        let start = self.earlier.map(|earlier| prepared.point(earlier)).transpose()?;
        let rule = self.rule();
        let mut monitor = Monitor::new(self.control);
        let (method, (mut point, stop)) = self.minimise(design, start, rule, &mut monitor)?;
        let is_exact = method != Method::Subgradient;
        let is_met = stop == Stop::Stalled && is_exact && point.figures(design).meet(rule);
        let stop = if is_met { Stop::Converged } else { stop };
        let stop = columns.stop_as_stored(stop, &point.v, rule.tolerance);
        rescale::settle_as_stored(&mut point, design, columns);
        if !stop.is_finished() {
            rescale::improve_on_constant(&mut point, (design, columns), stop)?;
        }
        let figures = point.figures(design);

        let run = (method, stop, monitor.progress.iterations);
        let mut solution =
            Solution::new(columns, &point.v, [figures.lower_bound, figures.gap], run)?;
        solution.alphas = Some(prepared.alphas(&point));
        solution.violation = is_exact.then_some(figures.violation);
        Ok(solution)
    }

    /// Starts to learn batch by batch, which only the subgradient method can.
    pub fn stream(&self) -> Result<Stream<'a>, Error> {
        let can_stream = matches!(self.method, Method::Auto | Method::Subgradient);
        require(can_stream, "only the subgradient solver can learn from a stream")?;
        let settings = self.method(Method::Subgradient);
        settings.check().map(|()| Stream::new(settings))
    }

    pub(crate) fn rule(&self) -> Rule {
        Rule {
            gap: self.gap.unwrap_or(defaults::LINEAR_GAP),
            tolerance: self.tolerance.unwrap_or(defaults::TOLERANCE),
        }
    }

    fn minimise(
        &self,
        design: &Design,
        start: Option<Point>,
        rule: Rule,
        monitor: &mut Monitor<'_>,
    ) -> Result<(Method, (Point, Stop)), Error> {
        // Small problems get more passes, since theirs take no time.
        let visits = |passes: f64| {
            passes * (design.rows() as f64).max(1e5 / (design.row_cost() + 50) as f64)
        };
        let start = match self.method {
            Method::Subgradient => {
                return Ok((self.method, subgradient::solve(design, self, monitor)?));
            }
            Method::Coordinate => {
                return Ok((
                    self.method,
                    coordinate::solve(design, start, rule, self.seed, visits(5000.0), monitor),
                ));
            }
            Method::Auto if !Hessian::is_small(design, self.memory, TALL) => {
                match coordinate::solve(design, start, rule, self.seed, visits(150.0), monitor) {
                    (point, Stop::Stalled) => point,
                    ended => return Ok((Method::Coordinate, ended)),
                }
            }
            Method::Auto | Method::Newton => start.unwrap_or_else(|| Point::zero(design)),
        };
        Ok((Method::Newton, newton::solve(design, start, rule, self.memory, monitor)))
    }
}
