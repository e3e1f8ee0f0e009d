//! The part of a model file that is JSON.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use widemargin_core::{IndexBase, MAX_COLUMNS};
use widemargin_kernel::{Family, Kernel};

use super::{are_distinct, corrupt, require};
use crate::classifier::{Model, Objective};
use crate::{Error, Label, Loss, MAX_CLASSES, Multiclass};

pub(super) const VERSION: u64 = 1;
const KIND: &str = "svc";

#[derive(Serialize, Deserialize)]
pub(super) struct Description {
    format_version: u64,
    kind: String,
    classes: Vec<Value>,
    multiclass: String,
    kernel: StoredKernel,
    objective: Option<StoredObjective>,
    pub(super) tolerance: f64,
    pub(super) features: usize,
    index_base: Option<u8>,
}

#[derive(Serialize, Deserialize)]
struct StoredObjective {
    /// JSON has no infinity, so the hard margin has none.
    c: Option<f64>,
    loss: String,
    has_bias: bool,
}

#[derive(Serialize, Deserialize)]
struct StoredKernel {
    family: String,
    gamma: Option<f64>,
    degree: Option<u32>,
    coef0: Option<f64>,
    positive_semidefinite: bool,
}

impl StoredKernel {
    fn new(kernel: &Kernel) -> Self {
        Self {
            family: kernel.family().name().to_owned(),
            gamma: kernel.gamma(),
            degree: kernel.degree(),
            coef0: kernel.coef0(),
            positive_semidefinite: kernel.is_positive_semidefinite(),
        }
    }
}

impl Description {
    pub(super) fn new(model: &Model, labels: &[Label]) -> Self {
        let to_json = |label: &Label| match label {
            Label::Boolean(value) => Value::from(*value),
            Label::Integer(value) => Value::from(*value),
            Label::Text(value) => Value::from(value.as_str()),
        };
        Self {
            format_version: VERSION,
            kind: KIND.to_owned(),
            classes: labels.iter().map(to_json).collect(),
            multiclass: model.multiclass.name().to_owned(),
            kernel: StoredKernel::new(&model.kernel),
            objective: model.objective.map(|Objective { c, loss, has_bias }| StoredObjective {
                c: c.is_finite().then_some(c),
                loss: loss.name().to_owned(),
                has_bias,
            }),
            tolerance: model.tolerance,
            features: model.support.width,
            index_base: model.index_base.map(|base| base as u8),
        }
    }

    pub(super) fn classes(&self) -> Result<Vec<Label>, Error> {
        require(self.kind == KIND, "it is not a classifier")?;
        require(self.features <= MAX_COLUMNS, "it has too many features")?;
        let from_json = |value: &Value| match value {
            Value::Bool(value) => Some(Label::Boolean(*value)),
            Value::String(value) => Some(Label::Text(value.clone())),
            other => other.as_i64().map(Label::Integer),
        };
        let labels: Option<Vec<Label>> = self.classes.iter().map(from_json).collect();
        let labels = labels
            .filter(|labels| (2..=MAX_CLASSES).contains(&labels.len()) && are_distinct(labels));
        labels.ok_or_else(|| {
            corrupt("its classes are too few, too many, repeated, or of an unknown type")
        })
    }

    pub(super) fn multiclass(&self) -> Result<Multiclass, Error> {
        let mut known = [Multiclass::OneVsOne, Multiclass::OneVsRest].into_iter();
        known
            .find(|scheme| scheme.name() == self.multiclass)
            .ok_or_else(|| corrupt("its multiclass scheme is unknown"))
    }

    pub(super) fn objective(&self) -> Result<Option<Objective>, Error> {
        let Some(StoredObjective { c, ref loss, has_bias }) = self.objective else {
            return Ok(None);
        };
        require(c.is_none_or(|c| c > 0.0), "C is not positive")?;
        let loss = [Loss::Hinge, Loss::SquaredHinge].into_iter().find(|known| known.name() == loss);
        let loss = loss.ok_or_else(|| corrupt("its loss is unknown"))?;
        Ok(Some(Objective { c: c.unwrap_or(f64::INFINITY), loss, has_bias }))
    }

    pub(super) fn index_base(&self) -> Result<Option<IndexBase>, Error> {
        match self.index_base {
            None => Ok(None),
            Some(0) => Ok(Some(IndexBase::Zero)),
            Some(1) => Ok(Some(IndexBase::One)),
            Some(_) => Err(corrupt("its index base is neither 0 nor 1")),
        }
    }

    pub(super) fn kernel(&self, custom: Option<Kernel>) -> Result<Kernel, Error> {
        let StoredKernel { ref family, gamma, degree, coef0, positive_semidefinite } = self.kernel;
        let is_custom = family == Family::Custom.name();
        let kernel = match (custom, family.as_str(), gamma, degree, coef0) {
            (Some(kernel), ..) if is_custom && kernel.family() == Family::Custom => kernel,
            (Some(_), ..) => {
                return Err(Error::Conflict(
                    "only a model with a custom kernel takes one when it loads, and only a custom one",
                ));
            }
            _ if is_custom => {
                return Err(Error::Conflict(
                    "the model has a custom kernel, which must be supplied to load it",
                ));
            }
            (_, "linear", None, None, None) => Kernel::linear(),
            (_, "poly", Some(gamma), Some(degree), Some(coef0)) => {
                Kernel::polynomial(degree, gamma, coef0)
            }
            (_, "rbf", Some(gamma), None, None) => Kernel::rbf(gamma),
            (_, "sigmoid", Some(gamma), None, Some(coef0)) => Kernel::sigmoid(gamma, coef0),
            (_, "precomputed", None, None, None) => Kernel::precomputed(),
            _ => return Err(corrupt("its kernel is unknown, or has the wrong parameters")),
        };
        kernel.check().map_err(corrupt)?;
        Ok(if positive_semidefinite { kernel.assume_positive_semidefinite() } else { kernel })
    }
}
