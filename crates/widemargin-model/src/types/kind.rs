/// The problem that a model solves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// Classification by C.
    Svc,
    /// Classification by ν.
    NuSvc,
    /// Regression by ε.
    Svr,
    /// Regression by ν.
    NuSvr,
    /// The boundary of one class.
    OneClass,
}

impl Kind {
    pub(crate) const ALL: [Self; 5] =
        [Self::Svc, Self::NuSvc, Self::Svr, Self::NuSvr, Self::OneClass];

    /// A stable name for scripts and files: `svc`, `nu_svc`, `svr`, `nu_svr` or `one_class`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Svc => "svc",
            Self::NuSvc => "nu_svc",
            Self::Svr => "svr",
            Self::NuSvr => "nu_svr",
            Self::OneClass => "one_class",
        }
    }

    /// Whether its model is a [`Classifier`].
    pub fn is_classification(self) -> bool {
        matches!(self, Self::Svc | Self::NuSvc)
    }

    /// Whether its model is a [`Regressor`].
    pub fn is_regression(self) -> bool {
        matches!(self, Self::Svr | Self::NuSvr)
    }
}
