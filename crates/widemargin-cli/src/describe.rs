//! `widemargin inspect`, and what `train` says about its model.

use anyhow::Result;
use serde_json::{Value, json};
use widemargin::{Classifier, Label, Machine};

use crate::args::Inspect;
use crate::table::{figure, printable, rounded, table};
use crate::{files, terminal};

/// Past this many zeros in all, linear weights are listed by their non-zeros.
const LISTED_ZEROS: usize = 1 << 20;

pub fn inspect(args: &Inspect) -> Result<()> {
    let model = files::load_model(&args.model)?;
    if args.json {
        return terminal::print_json(&json(&model));
    }
    terminal::print(&format!("{}\n{}", summary(&model), machines(&model)))
}

pub fn summary(model: &Classifier<Label>) -> String {
    let machines = model.machines().len();
    let scheme = if machines > 1 {
        format!(", {machines} machines ({})", model.multiclass().name())
    } else {
        String::new()
    };
    let mut text = format!(
        "{} classes, {} features{scheme}\nkernel {}, C {:?}\n{}\n",
        model.classes().len(),
        model.features(),
        model.kernel(),
        model.c(),
        model.report(),
    );
    let certificate = model.machine(0).certificate();
    if let (1, Some(dual), Some(primal)) =
        (machines, certificate.dual_objective(), certificate.primal_objective())
    {
        let (low, high) = (rounded(dual, f64::floor), rounded(primal, f64::ceil));
        text += &format!("the optimum lies between {low} and {high}\n");
    }
    text
}

fn machines(model: &Classifier<Label>) -> String {
    let header = [
        "machine (- vs +)",
        "vectors",
        "bias",
        "margin",
        "dual",
        "primal",
        "KKT violation",
        "stop",
    ];
    let row = |machine: Machine<'_, Label>| {
        let certificate = machine.certificate();
        vec![
            format!(
                "{} vs {}",
                machine.negative_class().map_or("rest".to_owned(), printable),
                printable(machine.positive_class())
            ),
            machine.support_vectors().len().to_string(),
            figure(Some(machine.bias())),
            figure(machine.margin()),
            figure(certificate.dual_objective()),
            figure(certificate.primal_objective()),
            certificate
                .kkt_violation()
                .map_or(figure(None), |violation| format!("{violation:.1e}")),
            machine.stop().name().to_owned(),
        ]
    };
    table(
        &[header.map(String::from).to_vec()]
            .into_iter()
            .chain(model.machines().map(row))
            .collect::<Vec<_>>(),
    )
}

pub fn label_json(label: &Label) -> Value {
    match label {
        Label::Boolean(value) => json!(value),
        Label::Integer(value) => json!(value),
        other => json!(other.to_string()),
    }
}

pub fn json(model: &Classifier<Label>) -> Value {
    let (report, kernel) = (model.report(), model.kernel());
    let zeros =
        |machine: Machine<'_, Label>| Some(model.features() - machine.sparse_weights()?.len());
    let is_dense = model.machines().filter_map(zeros).sum::<usize>() <= LISTED_ZEROS;
    json!({
        "stop": report.stop().name(),
        "support_vectors": report.support_vectors(),
        "iterations": report.iterations(),
        "classes": model.classes().iter().map(label_json).collect::<Value>(),
        "features": model.features(),
        "index_base": model.index_base().map(|base| base as u8),
        "kernel": kernel.family().name(),
        "gamma": kernel.gamma(),
        "degree": kernel.degree(),
        "coef0": kernel.coef0(),
        "c": model.c(),
        "tolerance": model.tolerance(),
        "multiclass": model.multiclass().name(),
        "machines": model.machines().map(|machine| machine_json(&machine, is_dense)).collect::<Value>(),
    })
}

fn machine_json(machine: &Machine<'_, Label>, is_dense: bool) -> Value {
    let certificate = machine.certificate();
    let classes = machine.negative_class().into_iter().chain([machine.positive_class()]);
    let mut json = json!({
        "classes": classes.map(label_json).collect::<Value>(),
        "stop": machine.stop().name(),
        "support_vectors": machine.support_vectors().len(),
        "primal_objective": certificate.primal_objective(),
        "dual_objective": certificate.dual_objective(),
        "gap": certificate.gap(),
        "relative_gap": certificate.relative_gap(),
        "kkt_violation": certificate.kkt_violation(),
        "bias": machine.bias(),
        "margin": machine.margin(),
        "weights": is_dense.then(|| machine.weights()),
    });
    if let Some(weights) = (!is_dense).then(|| machine.sparse_weights()).flatten() {
        json["sparse_weights"] = json!(weights);
    }
    json
}
