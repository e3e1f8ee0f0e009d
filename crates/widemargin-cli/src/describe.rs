//! What `train` and `inspect` both say about a model.

use serde_json::{Value, json};
use widemargin::{Classifier, Label, Loss, Machine, Solver};

use crate::table::{printable, rounded};

/// Past this many zeros in all, linear weights are listed by their non-zeros.
const LISTED_ZEROS: usize = 1 << 20;

pub fn summary(model: &Classifier<Label>) -> String {
    let machines = model.machines().len();
    let scheme = if machines > 1 {
        format!(", {machines} machines ({})", model.multiclass().name())
    } else {
        String::new()
    };
    let penalty =
        |c: f64| if c.is_finite() { format!(", C {c:?}") } else { ", hard margin".to_owned() };
    let objective = [
        model.c().map(penalty),
        (model.loss() == Some(Loss::SquaredHinge)).then(|| ", squared hinge".to_owned()),
        (model.has_bias() == Some(false)).then(|| ", no bias".to_owned()),
    ];
    let mut text = format!(
        "{} classes, {} features{scheme}\nkernel {}{}\n{}\n",
        model.classes().len(),
        model.features(),
        model.kernel(),
        objective.into_iter().flatten().collect::<String>(),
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

/// The negative class against the positive one.
pub fn machine_name(machine: &Machine<'_, Label>) -> String {
    let negative = machine.negative_class().map_or("rest".to_owned(), printable);
    format!("{negative} vs {}", printable(machine.positive_class()))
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
        "c": model.c().filter(|c| c.is_finite()),
        "hard_margin": model.c().map(f64::is_infinite),
        "loss": model.loss().map(Loss::name),
        "has_bias": model.has_bias(),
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
        "solver": machine.solver().map(Solver::name),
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
