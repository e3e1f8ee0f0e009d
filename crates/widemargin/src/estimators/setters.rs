//! The setters that all estimators share.

/// Defines `new`, `check` and the setters, for a type with a field `settings` and a method `plan`.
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

        /// How to scale the features; by default they are not scaled. The [scaling](crate::Scaling)
        /// is fitted to the training rows, and the model applies it to every row that it is given.
        pub fn scale(mut self, scale: crate::Scale) -> Self {
            self.settings.scale = scale;
            self
        }

        /// Whether a linear model keeps its support vectors, as other kernels do, in place of their
        /// sum `w`. It is then trained by SMO, and is larger and slower. It still keeps `w` if the
        /// features are so large that a sum over the vectors would be inaccurate. Off by default.
        pub fn keep_support_vectors(mut self, keep: bool) -> Self {
            self.settings.keeps_vectors = keep;
            self
        }

        /// The largest KKT violation to accept, in units of the decision function: positive, 1e-3
        /// by default. If that function's range is below 1, the tolerance is multiplied by the
        /// range. The subgradient solver takes no tolerance.
        pub fn tolerance(mut self, tolerance: f64) -> Self {
            self.settings.tolerance = Some(tolerance);
            self
        }

        /// The largest [relative gap](crate::Certificate::relative_gap) to accept: positive. The
        /// default is 1e-2 for SMO, and 1e-5 for Newton and coordinate descent. The subgradient
        /// solver has no default, and runs all its epochs. A kernel that is not positive
        /// semidefinite has no gap, so setting one is an error.
        pub fn gap(mut self, gap: f64) -> Self {
            self.settings.gap = Some(gap);
            self
        }

        /// The seed of all random choices; 0 by default. The same seed gives an identical model.
        pub fn seed(mut self, seed: u64) -> Self {
            self.settings.seed = seed;
            self
        }

        /// The bytes that the whole fit may use for kernel values or Newton's matrices. They are
        /// allocated only as needed. The default is 1 GiB. A smaller budget can slow a fit on wide
        /// data, and changes only the last digits of the model.
        pub fn memory(mut self, bytes: usize) -> Self {
            self.settings.memory = bytes;
            self
        }

        /// Whether SMO sets aside the rows whose multipliers have settled, to save time. On by
        /// default. With the linear kernel, turning it off also makes
        /// [`Solver::Auto`](crate::Solver::Auto) choose SMO, whose default [gap](Self::gap) is
        /// looser.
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

        /// The longest that the whole fit may take. Computing the certificate may add half a
        /// second, or one pass over the data for a linear solver. By default there is no limit.
        pub fn time_limit(mut self, limit: std::time::Duration) -> Self {
            self.settings.time_limit = Some(limit);
            self
        }

        /// Whether a fit that is cut short returns its model instead of
        /// [`Error::Unfinished`](crate::Error::Unfinished). Off by default. The model's report
        /// says why it stopped.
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
pub(super) use setters;
