/// How to minimise the objective. No choice changes what is minimised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Solver {
    /// Under the linear kernel, Newton or coordinate descent by the data's shape. SMO for any other
    /// kernel, and for the hard margin.
    #[default]
    Auto,
    /// Sequential minimal optimisation on the dual, for any kernel.
    Smo,
    /// Subgradient descent: linear, rough, and able to stream.
    Subgradient,
    /// Semismooth Newton: linear, for tall data, scaled or not.
    Newton,
    /// Dual coordinate descent: linear, for wide sparse data.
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
