//! The settings that every kind of machine has.

use std::time::Duration;

use widemargin_core::{SimdLevel, defaults};
use widemargin_kernel::{Family, Kernel};

use crate::{Error, Report, Scale};

#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub(crate) kernel: Kernel,
    pub(crate) scale: Scale,
    pub(crate) has_probabilities: bool,
    pub(crate) keeps_vectors: bool,
    pub(crate) tolerance: Option<f64>,
    pub(crate) gap: Option<f64>,
    pub(crate) seed: u64,
    pub(crate) memory: usize,
    pub(crate) shrinking: bool,
    pub(crate) max_iterations: Option<u64>,
    pub(crate) time_limit: Option<Duration>,
    pub(crate) accepts_unfinished: bool,
    pub(crate) level: SimdLevel,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            kernel: Kernel::default(),
            scale: Scale::None,
            has_probabilities: false,
            keeps_vectors: false,
            tolerance: None,
            gap: None,
            seed: 0,
            memory: defaults::MEMORY,
            shrinking: true,
            max_iterations: None,
            time_limit: None,
            accepts_unfinished: false,
            level: SimdLevel::default(),
        }
    }
}

impl Settings {
    /// If a linear model is to keep its vectors, the rounding that it may suffer for that.
    pub(crate) fn tolerance_for_vectors(&self) -> Option<f64> {
        self.keeps_vectors.then(|| self.tolerance.unwrap_or(defaults::TOLERANCE))
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        self.kernel.check()?;
        self.tolerance.map_or(Ok(()), |value| Error::require_positive("the tolerance", value))?;
        self.gap.map_or(Ok(()), |value| Error::require_positive("the gap", value))?;
        Error::refuse([
            (
                self.gap.is_some() && !self.kernel.is_positive_semidefinite(),
                "a gap cannot be proven: the kernel is not known to be positive semidefinite",
            ),
            (
                self.scale != Scale::None && self.kernel.family() == Family::Precomputed,
                "a precomputed kernel has no features to scale",
            ),
        ])
    }

    pub(crate) fn accept(&self, report: Report) -> Result<(), Error> {
        if report.stop().is_finished() || self.accepts_unfinished {
            Ok(())
        } else {
            Err(Error::Unfinished(report))
        }
    }
}

/// The setters of a type's field `settings`.
macro_rules! setters {
    () => {
        /// The default settings.
        pub fn new() -> Self {
            Self::default()
        }

        /// The kernel. The default is RBF with an automatic γ.
        pub fn kernel(mut self, kernel: crate::Kernel) -> Self {
            self.settings.kernel = kernel;
            self
        }

        /// How to scale the features; by default they are not. The [scaling](crate::Scaling) is fitted to the
        /// training rows, and the model applies it to every row that it is given.
        pub fn scale(mut self, scale: crate::Scale) -> Self {
            self.settings.scale = scale;
            self
        }

        /// Whether a linear model keeps its support vectors in place of their sum `w`, as under any other
        /// kernel. It is then trained by SMO, and is larger and slower. It keeps `w` all the same where huge
        /// features would cancel in the vectors' sum. Off by default.
        pub fn keep_support_vectors(mut self, keep: bool) -> Self {
            self.settings.keeps_vectors = keep;
            self
        }

        /// The largest KKT violation to accept, in units of the decision function: positive, 1e-3 by
        /// default. Where that function varies by less than 1, the fit aims lower in proportion. The
        /// subgradient solver takes none.
        pub fn tolerance(mut self, tolerance: f64) -> Self {
            self.settings.tolerance = Some(tolerance);
            self
        }

        /// The largest [relative gap](crate::Certificate::relative_gap) to accept: positive. The default
        /// is 1e-2 for SMO and 1e-5 for Newton and coordinate descent; without one the subgradient solver
        /// just finishes its epochs. A kernel that is not positive semidefinite has no gap, so setting
        /// one is an error.
        pub fn gap(mut self, gap: f64) -> Self {
            self.settings.gap = Some(gap);
            self
        }

        /// Decides whatever is drawn at random; 0 by default. The same seed gives the same bits.
        pub fn seed(mut self, seed: u64) -> Self {
            self.settings.seed = seed;
            self
        }

        /// The bytes that the whole fit may use for kernel values or Newton's matrices, taken only as
        /// needed. The default is 1 GiB. Less can slow a fit on wide data, and changes only its last
        /// digits.
        pub fn memory(mut self, bytes: usize) -> Self {
            self.settings.memory = bytes;
            self
        }

        /// Whether SMO sets aside the rows that have settled, which changes only its speed. On by default.
        pub fn shrinking(mut self, shrinking: bool) -> Self {
            self.settings.shrinking = shrinking;
            self
        }

        /// The most [iterations](crate::Machine::iterations) for each machine, and for each of its
        /// folds. By default there is no limit.
        pub fn max_iterations(mut self, iterations: u64) -> Self {
            self.settings.max_iterations = Some(iterations);
            self
        }

        /// The longest that the whole fit may take. Certifying what it has reached may add half a
        /// second, or a pass over linear data. By default there is no limit.
        pub fn time_limit(mut self, limit: std::time::Duration) -> Self {
            self.settings.time_limit = Some(limit);
            self
        }

        /// Whether a fit that is cut short returns its model instead of
        /// [`Error::Unfinished`](crate::Error::Unfinished). Off by default. The model's report says why
        /// it stopped.
        pub fn accept_unfinished(mut self, accept: bool) -> Self {
            self.settings.accepts_unfinished = accept;
            self
        }

        /// The instruction set to train on. The default is the best that the processor has.
        pub fn simd(mut self, level: crate::SimdLevel) -> Self {
            self.settings.level = level;
            self
        }

        /// Checks the settings alone, as [`fit`](Self::fit) does first.
        pub fn check(&self) -> Result<(), crate::Error> {
            self.plan().map(drop)
        }
    };
}
pub(crate) use setters;
