use crate::accessors::accessors;
use crate::trained::Trained;
use crate::{Classifier, Detector, Kind, Label, Regressor};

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
