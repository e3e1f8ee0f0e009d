//! Writes and reads a whole model, through the JSON description that says what its tensors mean.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use widemargin_core::{IndexBase, MAX_COLUMNS};
use widemargin_kernel::{Family, Kernel};

use super::container::{Reader, VERSION, Writer};
use super::schema::StoredSchema;
use super::tensors::{self, CALIBRATION};
use crate::file::validation::{are_distinct, by_name, corrupt, require, require_some};
use crate::parts::{Objective, Trained};
use crate::preprocess::Unlisted;
use crate::probability::Calibration;
use crate::{Error, Kind, Label, Loss, MAX_CLASSES, Multiclass, Penalty, Rule};

const KINDS: [Kind; 5] = [Kind::Svc, Kind::NuSvc, Kind::Svr, Kind::NuSvr, Kind::OneClass];
const SCHEMES: [Multiclass; 2] = [Multiclass::OneVsOne, Multiclass::OneVsRest];
/// A reader of version 1 knows no other kernel, and no penalty but L2.
const VERSION_1_FAMILIES: [Family; 6] = [
    Family::Linear,
    Family::Polynomial,
    Family::Rbf,
    Family::Sigmoid,
    Family::Precomputed,
    Family::Custom,
];

pub(crate) fn write(labels: &[Label], trained: &Trained) -> Result<Vec<u8>, Error> {
    let mut writer = Writer::default();
    tensors::write(trained, &mut writer);
    writer.finish(&Description::new(trained, labels))
}

pub(crate) fn read(bytes: &[u8], custom: Option<Kernel>) -> Result<(Vec<Label>, Trained), Error> {
    let (reader, json) = Reader::open(bytes)?;
    let stored: Description = serde_json::from_value(json).map_err(corrupt)?;
    if let Some(name) = stored.required.iter().find(|name| !reader.has(name)) {
        return Err(corrupt(format_args!("it lacks `{name}`, so it is damaged")));
    }
    let kind = by_name(&KINDS, Kind::name, &stored.kind, "kind")?;
    let kernel = stored.kernel(custom)?;
    let multiclass = by_name(&SCHEMES, Multiclass::name, &stored.multiclass, "multiclass scheme")?;
    let (labels, fits) = (stored.classes(kind)?, tensors::read_fits(&reader)?);
    let machines = if kind.is_classification() { multiclass.machines(labels.len()) } else { 1 };
    require(fits.len() == machines, "the number of machines does not fit its kind and classes")?;
    require(stored.tolerance > 0.0, "the tolerance is not positive")?;
    require(stored.features <= MAX_COLUMNS, "it has too many features")?;

    let support = tensors::read_support(&reader, stored.features, machines, kernel.family())?;
    support.view().map_or(Ok(()), |vectors| kernel.check_features(vectors)).map_err(corrupt)?;
    let base = Trained::new(kind, kernel, support, fits);
    let read_scaling = |name| tensors::read_scaling(&reader, name, &base);
    let read_calibration = || {
        let calibration = Calibration::from_numbers(&reader.get(CALIBRATION)?, kind, machines);
        require_some(calibration, "its calibration does not fit its machines")
    };
    let trained = Trained {
        objective: stored.objective(kind)?,
        tolerance: stored.tolerance,
        multiclass,
        rule: stored.rule(labels.len(), multiclass)?,
        index_base: match stored.index_base {
            None => None,
            Some(0) => Some(IndexBase::Zero),
            Some(1) => Some(IndexBase::One),
            Some(_) => return Err(corrupt("its index base is neither 0 nor 1")),
        },
        schema: stored.schema.map(|schema| schema.read(stored.features)).transpose()?,
        scaling: stored.scale.as_deref().map(read_scaling).transpose()?,
        unlisted: if stored.keeps_unlisted { Unlisted::Kept } else { Unlisted::Zeroed },
        is_limited_by_rounding: stored.limited_by_rounding,
        is_open_ended: stored.open_ended,
        calibration: reader.has(CALIBRATION).then(read_calibration).transpose()?,
        recipe: stored.recipe,
        ..base
    };
    Ok((labels, trained))
}

#[derive(Serialize, Deserialize)]
struct Description {
    format_version: u64,
    kind: String,
    classes: Vec<Value>,
    multiclass: String,
    libsvm_order: Option<Vec<usize>>,
    kernel: StoredKernel,
    objective: Option<StoredObjective>,
    tolerance: f64,
    features: usize,
    open_ended: bool,
    index_base: Option<u8>,
    scale: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    keeps_unlisted: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    limited_by_rounding: bool,
    schema: Option<StoredSchema>,
    /// The optional tensors that this model has. The checksum does not cover names, so it would miss a damaged one.
    #[serde(default)]
    required: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    recipe: Option<Value>,
}

#[derive(Serialize, Deserialize)]
struct StoredObjective {
    /// JSON has no infinity, so the hard margin's C is stored as null.
    c: Option<f64>,
    nu: Option<f64>,
    epsilon: Option<f64>,
    loss: String,
    /// Absent for L2.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    penalty: Option<String>,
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
    fn new(model: &Trained, labels: &[Label]) -> Self {
        let stored_objective = |Objective { c, nu, epsilon, loss, penalty, has_bias }| {
            let (c, loss) = (c.filter(|c| c.is_finite()), loss.name().to_owned());
            let penalty = (penalty != Penalty::L2).then(|| penalty.name().to_owned());
            StoredObjective { c, nu, epsilon, loss, penalty, has_bias }
        };
        let fits_version_1 = VERSION_1_FAMILIES.contains(&model.kernel.family())
            && model.objective.is_none_or(|objective| objective.penalty == Penalty::L2);
        Self {
            format_version: if fits_version_1 { 1 } else { VERSION },
            kind: model.kind.name().to_owned(),
            classes: labels.iter().map(Label::to_json).collect(),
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
            recipe: model.recipe.clone(),
        }
    }

    fn rule(&self, classes: usize, multiclass: Multiclass) -> Result<Rule, Error> {
        let Some(order) = self.libsvm_order.clone() else { return Ok(Rule::Native) };
        let rule = Rule::Libsvm { order };
        let fits = multiclass.is_pairwise(classes) && rule.has_valid_order(classes);
        require_some(fits.then_some(rule), "its rule does not fit its classes")
    }

    fn classes(&self, kind: Kind) -> Result<Vec<Label>, Error> {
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

    fn objective(&self, kind: Kind) -> Result<Option<Objective>, Error> {
        let Some(StoredObjective { c, nu, epsilon, ref loss, ref penalty, has_bias }) =
            self.objective
        else {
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
        let penalty = penalty.as_deref().unwrap_or(Penalty::L2.name());
        let penalty = by_name(&[Penalty::L2, Penalty::L1], Penalty::name, penalty, "penalty")?;
        Ok(Some(Objective { c, nu, epsilon, loss, penalty, has_bias }))
    }

    fn kernel(&self, custom: Option<Kernel>) -> Result<Kernel, Error> {
        let StoredKernel { ref family, gamma, degree, coef0, positive_semidefinite } = self.kernel;
        let is_custom = family == Family::Custom.name();
        let is_unwanted =
            custom.as_ref().is_some_and(|it| !is_custom || it.family() != Family::Custom);
        let unwanted =
            "only a model with a custom kernel takes one when it loads, and only a custom one";
        let missing = "the model has a custom kernel, which must be supplied to load it";
        Error::refuse([(is_unwanted, unwanted), (is_custom && custom.is_none(), missing)])?;
        let built_in = || {
            let family = Family::from_name(family)?;
            let [gamma, coef0] = [gamma, coef0].map(Option::unwrap_or_default);
            Some(Kernel::from_family(family, gamma, degree.unwrap_or_default(), coef0))
        };
        // The file must have exactly the parameters of its family.
        let is_exact = |k: &Kernel| (k.gamma(), k.degree(), k.coef0()) == (gamma, degree, coef0);
        let kernel = custom.or_else(|| built_in().filter(is_exact));
        let kernel = require_some(kernel, "its kernel is unknown, or has the wrong parameters")?;
        kernel.check().map_err(corrupt)?;
        Ok(if positive_semidefinite { kernel.assume_positive_semidefinite() } else { kernel })
    }
}
