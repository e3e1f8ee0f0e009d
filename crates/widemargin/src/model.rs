use crate::trained::{Trained, accessors};
use crate::{Classifier, Detector, Label, Regressor};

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

/// A model of any kind, for a program that learns which only when it opens the file.
///
/// ```
/// use widemargin::{Model, Svr};
///
/// let bytes = Svr::new().fit(&[[1.0], [2.0]], &[5.0, 5.0])?.to_bytes()?;
/// let Model::Regressor(model) = Model::from_bytes(&bytes)? else { panic!("another kind") };
/// assert_eq!(model.predict_one(&[7.0])?, 5.0);
/// # Ok::<(), widemargin::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Model {
    /// From [`Svc`](crate::Svc).
    Classifier(Classifier<Label>),
    /// From [`Svr`](crate::Svr).
    Regressor(Regressor),
    /// From [`OneClass`](crate::OneClass).
    Detector(Detector),
}

impl Model {
    pub(crate) fn new(labels: Vec<Label>, trained: Trained) -> Self {
        match trained.kind {
            Kind::Svc | Kind::NuSvc => Self::Classifier(Classifier::new(labels, trained)),
            Kind::Svr | Kind::NuSvr => Self::Regressor(Regressor { trained }),
            Kind::OneClass => Self::Detector(Detector { trained }),
        }
    }

    pub(crate) fn trained(&self) -> &Trained {
        match self {
            Self::Classifier(model) => model.trained(),
            Self::Regressor(model) => model.trained(),
            Self::Detector(model) => model.trained(),
        }
    }

    accessors!();
}
