//! The flags that shaped a model but do not show in it. Its file keeps them for `train --like`.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use widemargin::{Family, Model, Solver};

use crate::args::{ClassWeight, SOLVERS, TrainingFlags};

/// A flag that was not given is `None`, and is left out of the file.
#[derive(Default, Deserialize, Serialize)]
pub struct Recipe {
    pub balanced: Option<bool>,
    pub class_weights: Option<Vec<(String, f64)>>,
    pub normal: Option<String>,
    pub weight: Option<String>,
    pub group: Option<String>,
    pub solver: Option<String>,
    pub gap: Option<f64>,
    pub epochs: Option<u64>,
    pub batch: Option<usize>,
    pub smallest_margin: Option<f64>,
    pub seed: Option<u64>,
    /// A scaler of scikit-learn that differs from our scaling of the same kind. Only Python records it.
    pub scaler: Option<String>,
}

impl Recipe {
    pub fn of(model: &Model) -> Result<Self> {
        let stored = model.recipe().map(Self::deserialize).transpose();
        Ok(stored.context("not a valid model: its recipe is malformed")?.unwrap_or_default())
    }

    /// Records the flags in the model that they gave. An `unused_group` is kept for later fits.
    pub fn store(
        model: &mut Model,
        TrainingFlags { fit, roles, .. }: &TrainingFlags,
        unused_group: Option<String>,
    ) -> Result<()> {
        let factors = Vec::from_iter(fit.class_weight.iter().filter_map(|flag| match flag {
            ClassWeight::Of(label, factor) | ClassWeight::Inherited(label, factor) => {
                Some((label.clone(), *factor))
            }
            ClassWeight::Balanced => None,
        }));
        let uses_seed = model.has_probabilities() || model.kernel().family() == Family::Linear;
        let recipe = Self {
            balanced: fit.class_weight.contains(&ClassWeight::Balanced).then_some(true),
            class_weights: (!factors.is_empty()).then_some(factors),
            normal: fit.normal.clone(),
            weight: roles.weight.clone(),
            group: roles.group.clone().or(unused_group),
            solver: (fit.solver != Solver::Auto).then(|| SOLVERS.names(&[fit.solver])),
            gap: fit.gap,
            epochs: fit.epochs,
            batch: fit.batch,
            smallest_margin: fit.smallest_margin,
            seed: fit.seed.filter(|&seed| uses_seed && seed != 0),
            scaler: None,
        };
        let mut given: serde_json::Map<_, _> =
            serde_json::from_value(serde_json::to_value(recipe)?)?;
        given.retain(|_, value| !value.is_null());
        model.set_recipe((!given.is_empty()).then_some(Value::Object(given)));
        Ok(())
    }
}
