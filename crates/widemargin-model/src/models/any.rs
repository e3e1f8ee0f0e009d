//! A model whose kind is known only at run time.

use super::accessors::accessors;
use crate::parts::Trained;
use crate::{Classifier, Detector, Label, Regressor};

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
    /// A C-SVC or ν-SVC model.
    Classifier(Classifier<Label>),
    /// An ε-SVR or ν-SVR model.
    Regressor(Regressor),
    /// A one-class model.
    Detector(Detector),
}

impl Model {
    pub(super) fn trained(&self) -> &Trained {
        match self {
            Self::Classifier(model) => model.trained(),
            Self::Regressor(model) => model.trained(),
            Self::Detector(model) => model.trained(),
        }
    }

    /// The command line's record of the settings that the model does not otherwise show.
    #[doc(hidden)]
    pub fn recipe(&self) -> Option<&serde_json::Value> {
        self.trained().recipe.as_ref()
    }

    #[doc(hidden)]
    pub fn set_recipe(&mut self, recipe: Option<serde_json::Value>) {
        match self {
            Self::Classifier(model) => model.trained.recipe = recipe,
            Self::Regressor(model) => model.trained.recipe = recipe,
            Self::Detector(model) => model.trained.recipe = recipe,
        }
    }

    accessors!();
}
