//! A model that any release saved still loads, with nothing lost. `tests/released/N` has the files of format
//! version N. Beside each is a JSON record of its properties and predictions in that release. They never change.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use widemargin_model::{Error, Kernel, Kind, Loss, Machine, Model, Penalty};

/// The function that `custom.svm` was trained with.
fn custom_kernel() -> Kernel {
    Kernel::custom(|x, z| 1.0 / (1.0 + x.squared_distance(z))).assume_positive_semidefinite()
}

fn machine(machine: Machine<'_>) -> Value {
    let certificate = machine.certificate();
    json!({
        "bias": machine.bias(),
        "terms": machine.support_vectors().map(|v| json!([v.row(), v.coefficient()])).collect::<Value>(),
        "weights": machine.weights(),
        "margin": machine.margin(),
        "matching_c": machine.matching_c(),
        "objectives": [certificate.dual_objective(), certificate.primal_objective()],
        "kkt_violation": certificate.kkt_violation(),
        "solver": machine.solver().map(|solver| solver.name()),
        "stop": machine.stop().name(),
        "iterations": machine.iterations(),
    })
}

fn predictions(model: &Model, x: &[Vec<f64>]) -> Result<Value, Error> {
    Ok(match model {
        Model::Classifier(model) => json!({
            "classes": format!("{:?}", model.classes()),
            "scheme": [model.multiclass().name(), model.loss().map_or("", |loss| loss.name())],
            "has_bias": model.has_bias(),
            "labels": model.predict(x)?.iter().map(ToString::to_string).collect::<Value>(),
            "values": model.decision_values(x)?,
            "scores": model.scores(x)?,
            "probabilities": model.probabilities(x).ok(),
        }),
        Model::Regressor(model) => json!({
            "values": model.predict(x)?,
            "epsilon": model.epsilon(),
            "laplace_scale": model.laplace_scale(),
        }),
        Model::Detector(model) => json!({
            "inliers": model.predict(x)?,
            "values": model.decision_values(x)?,
            "probabilities": model.probabilities(x).ok(),
        }),
        other => panic!("{:?} is not yet observed", other.kind()),
    })
}

/// All of a model's public properties, and its predictions for the rows `x`.
fn observe(model: &Model, x: &[Vec<f64>]) -> Value {
    let kernel = model.kernel();
    let schema = model.schema().map(|schema| {
        let columns = schema.columns().iter().map(|it| json!([it.name(), it.values(), it.means()]));
        json!([columns.collect::<Value>(), schema.label(), schema.missing().name()])
    });
    json!({
        "x": x,
        "predictions": predictions(model, x).unwrap(),
        "kind": model.kind().name(),
        "kernel": [kernel.family().name(), kernel.gamma(), kernel.degree(), kernel.coef0()],
        "settings": [model.c().map(|c| c.to_string()), model.nu(), model.tolerance(), model.rule().name()],
        "objective": [model.loss().map(Loss::name), model.penalty().map(Penalty::name), model.has_bias()],
        "features": [model.features(), model.index_base().map(|base| base as u8)],
        "schema": schema,
        "scaling": model.scaling().map(|it| json!([it.scale().name(), Vec::from_iter(it.columns())])),
        "vectors": model.support_vectors().map(|x| Vec::from_iter(x.iter().map(|row| row.to_vec()))),
        "machines": model.machines().map(machine).collect::<Value>(),
    })
}

/// Numbers may differ in their last digits, and `found` may have more keys.
fn agrees(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, value)| agrees(&found[key], value)),
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len() && found.iter().zip(expected).all(|(a, b)| agrees(a, b))
        }
        _ => {
            found.as_f64().zip(expected.as_f64()).map_or(found == expected, |(found, expected)| {
                (found - expected).abs() <= 1e-10 * expected.abs().max(1.0)
            })
        }
    }
}

fn entries(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

#[test]
fn every_released_model_loads_unchanged_and_can_be_saved_again() {
    let files = entries(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released")).flat_map(entries);
    let mut kinds = Vec::new();
    for file in files.filter(|file| file.extension().is_some_and(|it| it == "svm")) {
        let open = |bytes: &[u8]| match file.ends_with("custom.svm") {
            true => Model::from_bytes_with_kernel(bytes, custom_kernel()).unwrap(),
            false => Model::from_bytes(bytes).unwrap(),
        };
        let expected = fs::read(file.with_extension("json")).unwrap();
        let expected: Value = serde_json::from_slice(&expected).unwrap();
        let x: Vec<Vec<f64>> = serde_json::from_value(expected["x"].clone()).unwrap();
        let model = open(&fs::read(&file).unwrap());
        kinds.push(model.kind());
        for model in [open(&model.to_bytes().unwrap()), model] {
            let found = observe(&model, &x);
            assert!(agrees(&found, &expected), "{file:?} has become {found:#}");
        }
    }
    let all = [Kind::Svc, Kind::NuSvc, Kind::Svr, Kind::NuSvr, Kind::OneClass];
    assert!(all.iter().all(|kind| kinds.contains(kind)));
}

#[cfg(feature = "onnx")]
#[test]
fn onnx_refuses_a_custom_kernel() {
    let model =
        Model::from_bytes_with_kernel(include_bytes!("../released/1/custom.svm"), custom_kernel());
    let refusal = model.unwrap().to_onnx().unwrap_err();
    assert_eq!(refusal.to_string(), "ONNX cannot hold this model: it has a custom kernel");
}
