use crate::models::accessors::accessors;
use crate::parts::trained::Trained;
use crate::{Classifier, Detector, Kind, Label, Regressor};

/// A model of any kind, for a program that learns which only when it opens the file.
///
/// ```
/// use widemargin_model::{Classifier, Model};
///
/// let bytes = Classifier::from_hyperplane(&[1.0], -2.0, ["low", "high"])?.to_bytes()?;
/// let Model::Classifier(model) = Model::from_bytes(&bytes)? else { panic!("another kind") };
/// assert_eq!(model.predict_one(&[7.0])?.to_string(), "high");
/// # Ok::<(), widemargin_model::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Model {
    /// From `Svc`.
    Classifier(Classifier<Label>),
    /// From `Svr`.
    Regressor(Regressor),
    /// From `OneClass`.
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
