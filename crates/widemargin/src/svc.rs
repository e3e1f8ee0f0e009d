use std::time::Duration;

use widemargin_core::{AsFeatures, Control, Features, Observer, SimdLevel, Stop};
use widemargin_kernel::{Kernel, KernelMatrix};
use widemargin_qp::Solver;

use crate::classes::Classes;
use crate::classifier::Model;
use crate::gram::Gram;
use crate::schedule::{self, Shares};
use crate::support::Support;
use crate::{Classifier, Error, FitOptions, Multiclass, dual};

const DEFAULT_GAP: f64 = 1e-2;

/// The settings of a soft-margin support vector classifier.
///
/// Setters cannot fail: [`fit`](Self::fit) checks them. A fit runs in the caller's rayon pool, and
/// gives the same bits for any number of threads.
#[derive(Clone, Debug)]
pub struct Svc {
    kernel: Kernel,
    c: f64,
    multiclass: Multiclass,
    tolerance: f64,
    gap: Option<f64>,
    memory: usize,
    max_iterations: Option<u64>,
    time_limit: Option<Duration>,
    accepts_unfinished: bool,
    level: SimdLevel,
}

impl Default for Svc {
    fn default() -> Self {
        Self {
            kernel: Kernel::default(),
            c: 1.0,
            multiclass: Multiclass::default(),
            tolerance: 1e-3,
            gap: None,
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

    /// The penalty on margin violations: positive and finite, 1 by default. A larger C fits the
    /// training rows more closely, with a narrower margin.
    pub fn c(self, c: f64) -> Self {
        Self { c, ..self }
    }

    /// How to handle more than two classes. The default is one-vs-one.
    pub fn multiclass(self, multiclass: Multiclass) -> Self {
        Self { multiclass, ..self }
    }

    /// The largest KKT violation to accept, in units of the decision function: positive, 1e-3 by
    /// default. Where that function varies by less than 1, the fit aims lower in proportion.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// The largest `(primal − dual) / primal` to accept: positive, 1e-2 by default. A kernel that is
    /// not positive semidefinite has no such gap, so setting one for it is an error.
    pub fn gap(self, gap: f64) -> Self {
        Self { gap: Some(gap), ..self }
    }

    /// The bytes that the whole fit may use for kernel values, taken only as needed. The default is
    /// 1 GiB. Less can slow a fit on wide data, and changes only its last digits.
    pub fn memory(self, bytes: usize) -> Self {
        Self { memory: bytes, ..self }
    }

    /// The most solver steps for each binary machine. By default there is no limit.
    pub fn max_iterations(self, iterations: u64) -> Self {
        Self { max_iterations: Some(iterations), ..self }
    }

    /// The longest that the whole fit may take. Certifying what it has reached may add half a
    /// second. By default there is no limit.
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
        self.kernel.check()?;
        Error::require_positive("C", self.c)?;
        Error::require_positive("the tolerance", self.tolerance)?;
        Error::require_positive("the gap", self.gap.unwrap_or(DEFAULT_GAP))?;
        if self.gap.is_some() && !self.kernel.is_positive_semidefinite() {
            return Err(Error::Conflict(
                "a gap cannot be proven: the kernel is not known to be positive semidefinite",
            ));
        }
        Ok(())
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
    /// assert_eq!(model.machine(0).weights(), Some(vec![0.4]));
    /// # Ok::<(), widemargin::Error>(())
    /// ```
    pub fn fit_with<L: Ord + Clone>(
        &self,
        x: &(impl AsFeatures + ?Sized),
        y: &[L],
        options: FitOptions<'_, L>,
    ) -> Result<Classifier<L>, Error> {
        self.check()?;
        let limits = Control::new().max_iterations(self.max_iterations.unwrap_or(u64::MAX));
        let limits = limits.time_limit(self.time_limit.unwrap_or(Duration::MAX));
        let x = x.as_features()?;
        let weights = options.sample_weights;
        for (what, found) in
            [("labels", y.len()), ("weights", weights.map_or(x.rows(), <[f64]>::len))]
        {
            if found != x.rows() {
                return Err(Error::Length { what, found, rows: x.rows() });
            }
        }
        let (classes, labels) = Classes::new(y, self.c, &options)?;
        let kernel = self.kernel.fitted(&x, Some(&classes.kept(weights)))?;
        let model = self.train(x, &classes, kernel, limits, options.observer)?;

        let classifier = Classifier { classes: labels, model };
        match classifier.report() {
            report if report.stop() == Stop::Converged || self.accepts_unfinished => Ok(classifier),
            report => Err(Error::Unfinished(report)),
        }
    }

    fn train(
        &self,
        x: Features<'_>,
        classes: &Classes,
        kernel: Kernel,
        limits: Control<'_>,
        observer: Option<&Observer<'_>>,
    ) -> Result<Model, Error> {
        let gram = Gram::new(KernelMatrix::new(&kernel, &x)?.simd(self.level));
        let sides = self.multiclass.sides(classes.members.len());
        let all_rows = classes.members.iter().map(Vec::len).sum();
        let rows = |positive: usize, negative: usize| {
            classes.members[positive].len() + classes.members[negative].len()
        };
        let largest = sides
            .iter()
            .map(|sides| sides.negative.map_or(all_rows, |negative| rows(sides.positive, negative)))
            .max();
        let shares = Shares::new(self.memory, sides.len(), gram.appetite(largest.unwrap_or(0)));

        let is_convex = kernel.is_positive_semidefinite();
        let solved = schedule::run(sides.len(), &shares, limits, observer, |machine, control| {
            let solver = Solver::new()
                .tolerance(self.tolerance)
                .gap(is_convex.then_some(self.gap.unwrap_or(DEFAULT_GAP)))
                .memory(shares.bytes)
                .simd(self.level)
                .control(control);
            dual::solve(&gram, classes, sides[machine], &solver, is_convex)
        })?;

        let (fits, terms): (Vec<_>, Vec<_>) = solved.into_iter().unzip();
        Ok(Model {
            support: Support::gather(x, &terms, kernel.family()),
            kernel,
            c: self.c,
            tolerance: self.tolerance,
            multiclass: self.multiclass,
            index_base: x.index_base(),
            sides,
            fits,
        })
    }
}
