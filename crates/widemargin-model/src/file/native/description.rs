//! The part of a model file that is JSON. Its methods validate each field as they read it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use widemargin_core::{IndexBase, MAX_COLUMNS};
use widemargin_kernel::{Family, Kernel};

use super::columns::StoredSchema;
use super::container::VERSION;
use crate::file::validation::{are_distinct, by_name, corrupt, require, require_some};
use crate::parts::{Objective, Trained};
use crate::preprocess::Unlisted;
use crate::{Error, Kind, Label, Loss, MAX_CLASSES, Multiclass, Rule};

/// The only tensor whose loss would leave a valid but different model, so it is listed in `required`.
pub(super) const CALIBRATION: &str = "calibration";

#[derive(Serialize, Deserialize)]
pub(super) struct Description {
    format_version: u64,
    kind: String,
    classes: Vec<Value>,
    multiclass: String,
    libsvm_order: Option<Vec<usize>>,
    kernel: StoredKernel,
    objective: Option<StoredObjective>,
    pub(super) tolerance: f64,
    features: usize,
    pub(super) open_ended: bool,
    index_base: Option<u8>,
    pub(super) scale: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) keeps_unlisted: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) limited_by_rounding: bool,
    pub(super) schema: Option<StoredSchema>,
    /// The optional tensors that this model has. The checksum does not cover names, so it would miss a damaged one.
    #[serde(default)]
    pub(super) required: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredObjective {
    /// JSON has no infinity, so the hard margin's C is stored as null.
    c: Option<f64>,
    nu: Option<f64>,
    epsilon: Option<f64>,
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

impl Description {
    pub(super) fn new(model: &Trained, labels: &[Label]) -> Self {
        let to_json = |label: &Label| match label {
            Label::Boolean(value) => Value::from(*value),
            Label::Integer(value) => Value::from(*value),
            Label::Text(value) => Value::from(value.as_str()),
        };
        let stored_objective = |Objective { c, nu, epsilon, loss, has_bias }| {
            let (c, loss) = (c.filter(|c| c.is_finite()), loss.name().to_owned());
            StoredObjective { c, nu, epsilon, loss, has_bias }
        };
        Self {
            format_version: VERSION,
            kind: model.kind.name().to_owned(),
            classes: labels.iter().map(to_json).collect(),
            multiclass: model.multiclass.name().to_owned(),
            libsvm_order: model.rule.order().map(<[_]>::to_vec),
            kernel: StoredKernel {
                family: model.kernel.family().name().to_owned(),
                gamma: model.kernel.gamma(),
                degree: model.kernel.degree(),
                coef0: model.kernel.coef0(),
                positive_semidefinite: model.kernel.is_positive_semidefinite(),
            },
            objective: model.objective.map(stored_objective),
            tolerance: model.tolerance,
            features: model.support.width,
            open_ended: model.is_open_ended,
            index_base: model.index_base.map(|base| base as u8),
            scale: model.scaling.as_ref().map(|scaling| scaling.scale.name().to_owned()),
            keeps_unlisted: model.unlisted == Unlisted::Kept,
            limited_by_rounding: model.is_limited_by_rounding,
            schema: model.schema.as_ref().map(StoredSchema::new),
            required: Vec::from_iter(model.calibration.is_some().then(|| CALIBRATION.to_owned())),
        }
    }

    pub(super) fn kind(&self) -> Result<Kind, Error> {
        let kinds = [Kind::Svc, Kind::NuSvc, Kind::Svr, Kind::NuSvr, Kind::OneClass];
        by_name(&kinds, Kind::name, &self.kind, "kind")
    }

    pub(super) fn features(&self) -> Result<usize, Error> {
        require(self.features <= MAX_COLUMNS, "it has too many features").map(|()| self.features)
    }

    pub(super) fn rule(&self, classes: usize, multiclass: Multiclass) -> Result<Rule, Error> {
        let Some(order) = self.libsvm_order.clone() else { return Ok(Rule::Native) };
        let rule = Rule::Libsvm { order };
        let fits = multiclass.is_pairwise(classes) && rule.has_valid_order(classes);
        require_some(fits.then_some(rule), "its rule does not fit its classes")
    }

    pub(super) fn classes(&self, kind: Kind) -> Result<Vec<Label>, Error> {
        let allowed = if kind.is_classification() { 1..=MAX_CLASSES } else { 0..=0 };
        let from_json = |value: &Value| match value {
            Value::Bool(value) => Some(Label::Boolean(*value)),
            Value::String(value) => Some(Label::Text(value.clone())),
            other => other.as_i64().map(Label::Integer),
        };
        let labels: Option<Vec<Label>> = self.classes.iter().map(from_json).collect();
        let valid = labels.filter(|labels| allowed.contains(&labels.len()) && are_distinct(labels));
        require_some(valid, "its classes are too few, too many, repeated, or of an unknown type")
    }

    pub(super) fn multiclass(&self) -> Result<Multiclass, Error> {
        let schemes = [Multiclass::OneVsOne, Multiclass::OneVsRest];
        by_name(&schemes, Multiclass::name, &self.multiclass, "multiclass scheme")
    }

    pub(super) fn objective(&self, kind: Kind) -> Result<Option<Objective>, Error> {
        let Some(StoredObjective { c, nu, epsilon, ref loss, has_bias }) = self.objective else {
            return Ok(None);
        };
        let c = c.or((kind == Kind::Svc).then_some(f64::INFINITY));
        // Whether this kind has C, ν and ε.
        let expected = match kind {
            Kind::Svc => [true, false, false],
            Kind::NuSvc | Kind::OneClass => [false, true, false],
            Kind::Svr => [true, false, true],
            Kind::NuSvr => [true, true, false],
        };
        let are_valid = [c, nu, epsilon].map(|value| value.is_some()) == expected
            && c.is_none_or(|c| c > 0.0)
            && nu.is_none_or(|nu| Error::require_nu(nu).is_ok())
            && epsilon.is_none_or(|epsilon| epsilon >= 0.0);
        require(are_valid, "its C, nu and epsilon are out of range, or do not fit its kind")?;
        let loss = by_name(&[Loss::Hinge, Loss::SquaredHinge], Loss::name, loss, "loss")?;
        Ok(Some(Objective { c, nu, epsilon, loss, has_bias }))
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
        Error::refuse([
            (
                custom.as_ref().is_some_and(|given| !is_custom || given.family() != Family::Custom),
                "only a model with a custom kernel takes one when it loads, and only a custom one",
            ),
            (
                is_custom && custom.is_none(),
                "the model has a custom kernel, which must be supplied to load it",
            ),
        ])?;
        let built_in = || {
            let family = Family::from_name(family)?;
            let [gamma, coef0] = [gamma, coef0].map(Option::unwrap_or_default);
            Some(Kernel::from_family(family, gamma, degree.unwrap_or_default(), coef0))
        };
        // The file must have exactly the parameters of its family.
        let matches_file =
            |k: &Kernel| (k.gamma(), k.degree(), k.coef0()) == (gamma, degree, coef0);
        let kernel = custom.or_else(|| built_in().filter(matches_file));
        let kernel = require_some(kernel, "its kernel is unknown, or has the wrong parameters")?;
        kernel.check().map_err(corrupt)?;
        Ok(if positive_semidefinite { kernel.assume_positive_semidefinite() } else { kernel })
    }
}
