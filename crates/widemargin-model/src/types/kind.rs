//! The five kinds of support vector machine.

/// The problem that a model solves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// C-SVC: classification with a penalty C.
    Svc,
    /// ν-SVC: classification in which ν bounds the share of margin errors.
    NuSvc,
    /// ε-SVR: regression in which errors up to ε cost nothing.
    Svr,
    /// ν-SVR: regression in which ν determines ε.
    NuSvr,
    /// One-class SVM: a boundary around the training rows, for detecting outliers.
    OneClass,
}

impl Kind {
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

    /// Whether its model is a [`Classifier`](crate::Classifier).
    pub fn is_classification(self) -> bool {
        matches!(self, Self::Svc | Self::NuSvc)
    }

    /// Whether its model is a [`Regressor`](crate::Regressor).
    pub fn is_regression(self) -> bool {
        matches!(self, Self::Svr | Self::NuSvr)
    }
}
