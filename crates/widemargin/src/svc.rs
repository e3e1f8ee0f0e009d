use std::time::Duration;

use widemargin_core::{AsFeatures, SimdLevel};
use widemargin_kernel::Kernel;
use widemargin_primal::Loss;

use crate::classes::Classes;
use crate::plan::Plan;
use crate::{Classifier, Error, FitOptions, Multiclass, Solver, Spool};

/// The settings of a support vector classifier.
///
/// Setters cannot fail: [`fit`](Self::fit) checks them, and refuses one that the solver cannot
/// honour. A fit runs in the caller's rayon pool, and gives the same bits for any number of threads.
#[derive(Clone, Debug)]
pub struct Svc {
    pub(crate) kernel: Kernel,
    pub(crate) c: f64,
    pub(crate) smallest_margin: Option<f64>,
    pub(crate) loss: Loss,
    pub(crate) has_bias: bool,
    pub(crate) multiclass: Multiclass,
    pub(crate) solver: Solver,
    pub(crate) tolerance: Option<f64>,
    pub(crate) gap: Option<f64>,
    pub(crate) epochs: Option<u64>,
    pub(crate) batch: Option<usize>,
    pub(crate) seed: u64,
    pub(crate) memory: usize,
    pub(crate) max_iterations: Option<u64>,
    pub(crate) time_limit: Option<Duration>,
    accepts_unfinished: bool,
    pub(crate) level: SimdLevel,
}

impl Default for Svc {
    fn default() -> Self {
        Self {
            kernel: Kernel::default(),
            c: 1.0,
            smallest_margin: None,
            loss: Loss::default(),
            has_bias: true,
            multiclass: Multiclass::default(),
            solver: Solver::default(),
            tolerance: None,
            gap: None,
            epochs: None,
            batch: None,
            seed: 0,
            memory: 1 << 30,
            max_iterations: None,
            time_limit: None,
            accepts_unfinished: false,
            level: SimdLevel::default(),
        }
    }
}

impl Svc {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// The kernel. The default is RBF with an automatic γ.
    pub fn kernel(self, kernel: Kernel) -> Self {
        Self { kernel, ..self }
    }

    /// The penalty on margin violations: positive, 1 by default. A larger C fits the training rows
    /// more closely, with a narrower margin. Infinity is the [hard margin](Self::hard_margin).
    pub fn c(self, c: f64) -> Self {
        Self { c, ..self }
    }

    /// Allows no row inside the margin, which is to set C to infinity. The kernel must be positive
    /// semidefinite. If there is no such machine, the fit ends with [`Error::NotSeparable`].
    pub fn hard_margin(self) -> Self {
        self.c(f64::INFINITY)
    }

    /// The hard margin gives up once it has proven that no margin is wider than this share of the
    /// data's radius in feature space: from 0 to 1, and 1e-4 by default. Below about 1e-6, `f64` is
    /// likely to stall first.
    pub fn smallest_margin(self, share: f64) -> Self {
        Self { smallest_margin: Some(share), ..self }
    }

    /// The loss. The default is the hinge; any other needs the linear kernel and a solver other than SMO.
    pub fn loss(self, loss: Loss) -> Self {
        Self { loss, ..self }
    }

    /// Whether `f(x)` has a bias `b`, which is never penalised. By default it has.
    pub fn bias(self, has_bias: bool) -> Self {
        Self { has_bias, ..self }
    }

    /// How to handle more than two classes. The default is one-vs-one.
    pub fn multiclass(self, multiclass: Multiclass) -> Self {
        Self { multiclass, ..self }
    }

    /// How to minimise the objective, which is the same for all. The default is [`Solver::Auto`].
    pub fn solver(self, solver: Solver) -> Self {
        Self { solver, ..self }
    }

    /// The largest KKT violation to accept, in units of the decision function: positive, 1e-3 by
    /// default. Where that function varies by less than 1, the fit aims lower in proportion. The
    /// subgradient solver takes none.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance: Some(tolerance), ..self }
    }

    /// The largest `(primal − dual) / primal` to accept: positive. The default is 1e-2 for SMO and
    /// 1e-5 for Newton and coordinate descent; without one the subgradient solver just finishes its
    /// epochs. A kernel that is not positive semidefinite has no gap, so setting one is an error.
    pub fn gap(self, gap: f64) -> Self {
        Self { gap: Some(gap), ..self }
    }

    /// The subgradient solver's passes over the data; with a [gap](Self::gap), the most. By default
    /// they are as many as visit four million rows, from 10 to 1,000, or as many as the gap takes.
    pub fn epochs(self, epochs: u64) -> Self {
        Self { epochs: Some(epochs), ..self }
    }

    /// The rows in each of the subgradient solver's steps: 1 by default, which needs the fewest
    /// epochs. `usize::MAX` means all. On a [`Spool`], a large step is taken in parts, as its rows are read.
    pub fn batch(self, rows: usize) -> Self {
        Self { batch: Some(rows), ..self }
    }

    /// Decides whatever is drawn at random; 0 by default. The same seed gives the same bits.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The bytes that the whole fit may use for kernel values or Newton's matrices, taken only as
    /// needed. The default is 1 GiB. Less can slow a fit on wide data, and changes only its last digits.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: bytes, ..self }
    }

    /// The most [iterations](crate::Machine::iterations) for each binary machine. By default there is
    /// no limit.
    pub fn max_iterations(self, iterations: u64) -> Self {
        Self { max_iterations: Some(iterations), ..self }
    }

    /// The longest that the whole fit may take. Certifying what it has reached may add half a
    /// second, or a pass over linear data. By default there is no limit.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Whether a fit that is cut short returns its model instead of [`Error::Unfinished`].
    /// Off by default. The model's [report](Classifier::report) says why it stopped.
    pub fn accept_unfinished(self, accept: bool) -> Self {
        Self { accepts_unfinished: accept, ..self }
    }

    /// The instruction set to train on. The default is the best that the processor has.
    pub fn simd(self, level: SimdLevel) -> Self {
        Self { level, ..self }
    }

    /// Checks the settings alone, as [`fit`](Self::fit) does first.
    pub fn check(&self) -> Result<(), Error> {
        Plan::new(self).map(drop)
    }

    /// Trains on the rows of `x`, with one label for each.
    pub fn fit<L: Ord + Clone>(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[L],
    ) -> Result<Classifier<L>, Error> {
        self.fit_with(x, y, FitOptions::new())
    }

    /// Trains with weights, or with an observer.
    ///
    /// ```
    /// use widemargin::{FitOptions, Kernel, Svc};
    ///
    /// let options = FitOptions::new().sample_weights(&[2.0, 2.0]);
    /// let svc = Svc::new().kernel(Kernel::linear()).c(0.1);
    /// let model = svc.fit_with(&[[-1.0], [1.0]], &[false, true], options)?;
    /// assert!((model.machine(0).weights().unwrap()[0] - 0.4).abs() < 1e-9);
    /// # Ok::<(), widemargin::Error>(())
    /// ```
    pub fn fit_with<L: Ord + Clone>(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[L],
        options: FitOptions<'_, L>,
    ) -> Result<Classifier<L>, Error> {
        let plan = Plan::new(self)?;
        plan.check_weights(&options)?;
        let (x, weights) = (x.as_features()?, options.sample_weights);
        Error::require_length("labels", y, x.rows())?;
        weights.map_or(Ok(()), |weights| Error::require_length("weights", weights, x.rows()))?;
        let (classes, labels) = Classes::new(y, plan.penalty(), &options)?;
        let kernel = self.kernel.fitted(&x, Some(&classes.kept(weights)))?;
        let model = plan.train(x, &classes, kernel, options.observer)?;
        self.accept(Classifier { classes: labels, model })
    }

    /// Trains on rows that need not fit in memory, by the subgradient solver and with the linear kernel.
    /// The model lists no support vectors, but has a certificate like any other.
    pub fn fit_spool<L: Ord + Clone>(
        &self,
        spool: &mut Spool<L>,
        options: FitOptions<'_, L>,
    ) -> Result<Classifier<L>, Error> {
        let solver = if self.solver == Solver::Auto { Solver::Subgradient } else { self.solver };
        if solver != Solver::Subgradient {
            return Err(Error::Conflict("only the subgradient solver can learn from a stream"));
        }
        self.accept(crate::stream::train(
            &Plan::new(&self.clone().solver(solver))?,
            spool,
            &options,
        )?)
    }

    fn accept<L>(&self, classifier: Classifier<L>) -> Result<Classifier<L>, Error> {
        match classifier.report() {
            report if report.stop().is_finished() || self.accepts_unfinished => Ok(classifier),
            report => Err(Error::Unfinished(report)),
        }
    }
}
