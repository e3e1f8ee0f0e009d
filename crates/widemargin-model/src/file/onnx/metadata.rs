//! What an ONNX file says about its model: each value is JSON, except for plain names.

use serde_json::{Value, json};

use super::proto::Entry;
use crate::Label;
use crate::parts::Trained;
use crate::probability::Calibration;
use crate::types::Fit;

pub(super) fn metadata(classes: &[Label], trained: &Trained) -> Vec<Entry> {
    let classes =
        (!classes.is_empty()).then(|| Value::from_iter(classes.iter().map(Label::to_json)));
    let columns =
        trained.schema.as_ref().map(|it| it.columns().iter().map(|it| it.name()).collect());
    let laplace_scale = match trained.calibration {
        Some(Calibration::Laplace(scale)) => Some(Value::from(scale)),
        _ => None,
    };
    let entries = [
        ("kind", Some(trained.kind.name().to_owned())),
        ("kernel", Some(trained.kernel.to_string())),
        ("rule", Some(trained.rule.name().to_owned())),
        ("classes", classes.as_ref().map(Value::to_string)),
        ("columns", columns.as_ref().map(Value::to_string)),
        ("laplace_scale", laplace_scale.as_ref().map(Value::to_string)),
        ("certificate", Some(certificate(trained).to_string())),
    ];
    let entry =
        |(key, value): (&str, Option<String>)| Some(Entry { key: key.into(), value: value? });
    entries.into_iter().filter_map(entry).collect()
}

fn certificate(trained: &Trained) -> Value {
    let machine = |Fit { stop, certificate, .. }: &Fit| {
        json!({
            "dual_objective": certificate.dual_objective(),
            "gap": certificate.gap(),
            "kkt_violation": certificate.kkt_violation(),
            "primal_objective": certificate.primal_objective(),
            "relative_gap": certificate.relative_gap(),
            "stop": stop.name(),
        })
    };
    let report = trained.report();
    // The keys are sorted, so that the bytes do not depend on serde_json's feature `preserve_order`.
    json!({
        "kkt_violation": report.kkt_violation(),
        "machines": Value::from_iter(trained.fits.iter().map(machine)),
        "relative_gap": report.relative_gap(),
        "stop": report.stop().name(),
    })
}
