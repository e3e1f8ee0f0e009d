//! The choice of solver, which a model records for each machine.

/// How to minimise the objective. No choice changes what is minimised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Solver {
    /// SMO if the kernel is not linear, or if the fit asks for something that only SMO has: the hard
    /// margin, ν, `keep_support_vectors(true)` or `shrinking(false)`. Otherwise Newton's method or
    /// coordinate descent, by the shape of the data. If those fall short on an ε-SVR, SMO tries too.
    #[default]
    Auto,
    /// Sequential minimal optimisation on the dual, for any kernel.
    Smo,
    /// Subgradient descent, for the linear kernel. It gives a rough answer, and can stream rows from disk.
    Subgradient,
    /// Semismooth Newton, for the linear kernel. It suits many rows of few features, scaled or not.
    Newton,
    /// Dual coordinate descent, for the linear kernel. It suits wide, sparse data.
    Coordinate,
}

impl Solver {
    /// A stable name for scripts: `auto`, `smo`, `subgradient`, `newton` or `coordinate`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Smo => "smo",
            Self::Subgradient => "subgradient",
            Self::Newton => "newton",
            Self::Coordinate => "coordinate",
        }
    }
}
