//! A model whose kind is known only at run time.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::accessors::accessors;
use crate::parts::{Support, Trained, Vectors};
use crate::probability::Calibration;
use crate::{Classifier, Detector, Error, Family, Kernel, Label, Regressor, Rule, Scaling, Schema};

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

    fn trained_mut(&mut self) -> &mut Trained {
        match self {
            Self::Classifier(model) => &mut model.trained,
            Self::Regressor(model) => &mut model.trained,
            Self::Detector(model) => &mut model.trained,
        }
    }

    /// A front end's record of the settings that the model does not otherwise show.
    #[doc(hidden)]
    pub fn recipe(&self) -> Option<&serde_json::Value> {
        self.trained().recipe.as_ref()
    }

    #[doc(hidden)]
    pub fn set_recipe(&mut self, recipe: Option<serde_json::Value>) {
        self.trained_mut().recipe = recipe;
    }

    #[doc(hidden)]
    pub fn add_to_recipe(&mut self, key: &str, value: impl Into<serde_json::Value>) {
        let mut recipe = self.recipe().and_then(|it| it.as_object()).cloned().unwrap_or_default();
        recipe.insert(key.into(), value.into());
        self.set_recipe(Some(recipe.into()));
    }

    /// For a model that was trained on scaled rows, the same machines on the rows as they were before. `schema`
    /// describes those.
    #[doc(hidden)]
    pub fn with_scaling(mut self, scaling: Scaling, schema: Option<Schema>) -> Result<Self, Error> {
        let (trained, width) = (self.trained_mut(), scaling.width);
        let fits = |schema: &Schema| schema.features().count() == width;
        Error::refuse([
            (trained.scaling.is_some(), "the model already scales its features"),
            (
                trained.kernel.family() == Family::Precomputed,
                "a precomputed kernel takes no scaling",
            ),
            (
                trained.support.width != width || !schema.as_ref().is_none_or(fits),
                "the scaling is for another number of features",
            ),
        ])?;
        (trained.scaling, trained.schema, trained.is_open_ended) = (Some(scaling), schema, false);
        Ok(self)
    }

    /// For a model whose custom kernel was given each row's number as its only feature, the same machines under a
    /// precomputed kernel with a column for each of the `rows` training rows.
    #[doc(hidden)]
    #[must_use]
    pub fn into_precomputed(mut self, rows: usize) -> Self {
        let trained = self.trained_mut();
        let Support { rows: ref support_rows, ref by_machine, .. } = *trained.support;
        trained.support =
            Support::new(support_rows.clone(), rows, Vectors::Absent, by_machine.clone()).into();
        let (is_psd, kernel) = (trained.kernel.is_positive_semidefinite(), Kernel::precomputed());
        trained.kernel = if is_psd { kernel.assume_positive_semidefinite() } else { kernel };
        self
    }

    /// The same model, whose predictions end early once the flag is set.
    #[doc(hidden)]
    #[must_use]
    pub fn cancelled_by(mut self, flag: Arc<AtomicBool>) -> Self {
        self.trained_mut().is_cancelled = Some(flag);
        self
    }

    /// The same machines without probabilities, scored as by scikit-learn's `decision_function`.
    #[doc(hidden)]
    #[must_use]
    pub fn scored_as_in_scikit_learn(mut self) -> Self {
        let trained = self.trained_mut();
        (trained.rule, trained.calibration, trained.favours_first) = (Rule::Native, None, true);
        self
    }

    /// The numbers of its calibration: in a classifier, `a` and `b` of each machine's sigmoid.
    #[doc(hidden)]
    pub fn calibration(&self) -> Vec<f64> {
        self.trained().calibration.iter().flat_map(Calibration::numbers).collect()
    }

    accessors!();
}
