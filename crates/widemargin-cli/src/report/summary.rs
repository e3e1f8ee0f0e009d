//! The summary of a model that `train`, `tune` and `inspect` print, as text or as JSON.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Value, json};
use widemargin::{
    Classifier, Column, Label, Loss, Machine, Model, Penalty, Regressor, Rule, Schema, Solver,
    SupportVector,
};

use crate::input::Recipe;
use crate::output::{self, LazyList, bound, extended, figure, label_json, printable};

/// If the linear weights have more zeros than this in all, the JSON lists only their non-zeros.
const MAX_LISTED_ZEROS: usize = 1 << 20;

pub fn classifier(model: &Model) -> Option<&Classifier<Label>> {
    if let Model::Classifier(classifier) = model { Some(classifier) } else { None }
}

pub fn regressor(model: &Model) -> Option<&Regressor> {
    if let Model::Regressor(regressor) = model { Some(regressor) } else { None }
}

/// A few lines: the model's shape, its objective, how the fit ended, and the proven bounds.
pub fn text(model: &Model) -> String {
    let (classifier, regressor) = (classifier(model), regressor(model));
    let machines = model.machines().len();
    let task = match (classifier.map(|model| model.classes().len()), regressor) {
        (Some(1), _) => "1 class".to_owned(),
        (Some(classes), _) => format!("{classes} classes"),
        (_, Some(_)) => "regression".to_owned(),
        _ => "one-class".to_owned(),
    };
    let scheme = classifier.filter(|_| machines > 1).map(|model| model.multiclass().name());
    let scale = model.scaling().map(|scaling| scaling.scale().name().replace('_', "-"));
    let laplace_scale = regressor.and_then(Regressor::laplace_scale);
    let normal = Recipe::of(model).ok().and_then(|recipe| recipe.normal);
    let shape = [
        Some(format!("{task}, {} features", model.features())),
        normal.map(|label| format!("normal label `{}`", printable(label))),
        scale.map(|scale| format!("scaled ({scale})")),
        scheme.map(|scheme| format!("{machines} machines ({scheme})")),
        model.has_probabilities().then(|| "with probabilities".to_owned()),
        laplace_scale.map(|scale| format!("Laplace scale {}", figure(scale))),
        (*model.rule() != Rule::Native).then(|| "LIBSVM's rule".to_owned()),
    ];
    let epsilon = |epsilon| match model.nu() {
        Some(_) => format!("which gives epsilon {}", figure(epsilon)),
        None => format!("epsilon {epsilon:?}"),
    };
    let only_machine = model.machines().next().filter(|_| machines == 1);
    let penalty = |c: f64| if c.is_finite() { format!("C {c:?}") } else { "hard margin".into() };
    let matching_c = only_machine.and_then(|machine| machine.matching_c());
    let objective = [
        Some(format!("kernel {}", model.kernel())),
        model.c().map(penalty),
        model.nu().map(|nu| format!("nu {nu:?}")),
        matching_c.map(|c| format!("which matches C {}", figure(c))),
        regressor.and_then(Regressor::epsilon).map(epsilon),
        (model.loss() == Some(Loss::SquaredHinge))
            .then(|| if regressor.is_some() { "squared loss" } else { "squared hinge" }.to_owned()),
        (model.penalty() == Some(Penalty::L1)).then(|| {
            let weights = model.machines().filter_map(|machine| machine.sparse_weights()).flatten();
            let used = BTreeSet::from_iter(weights.map(|(feature, _)| feature)).len();
            format!("L1 penalty, which keeps {used} of the features")
        }),
        (model.has_bias() == Some(false)).then(|| "no bias".to_owned()),
    ];
    let line =
        |parts: &[Option<String>]| parts.iter().flatten().cloned().collect::<Vec<_>>().join(", ");
    let mut text = format!("{}\n{}\n{}\n", line(&shape), line(&objective), model.report());
    let certificate = only_machine.map(|machine| machine.certificate());
    let bounds = certificate.and_then(|found| found.dual_objective().zip(found.primal_objective()));
    if let Some((dual, primal)) = bounds {
        let (low, high) = (bound(dual, f64::floor), bound(primal, f64::ceil));
        text += &format!("the optimum lies between {low} and {high}\n");
    }
    text
}

/// Names a machine by its negative class and then its positive one.
pub fn machine_name(model: &Classifier<Label>, machine: usize) -> String {
    let (negative, positive) = model.sides(machine);
    format!("{} vs {}", negative.map_or("rest".to_owned(), printable), printable(positive))
}

pub fn feature_name(model: &Model, feature: usize) -> String {
    output::feature_name(model.schema(), model.index_base(), feature)
}

pub fn json(model: &Model, with_support_vectors: bool) -> impl Serialize {
    let (report, kernel) = (model.report(), model.kernel());
    let (classifier, regressor) = (classifier(model), regressor(model));
    let zeros = |machine: Machine<'_>| Some(model.features() - machine.sparse_weights()?.len());
    let is_dense = model.machines().filter_map(zeros).sum::<usize>() <= MAX_LISTED_ZEROS;
    let machine = move |(m, machine)| {
        let json = machine_json(machine, classifier.map(|model| model.sides(m)), is_dense);
        let vector = |v: SupportVector| json!({ "row": v.row(), "y": v.coefficient().signum() as i8, "alpha": v.alpha() });
        let support = LazyList(move || machine.support_vectors().map(vector));
        extended(json, "support", with_support_vectors.then_some(support))
    };
    let column = |column: &Column| json!({ "name": column.name(), "values": column.values() });
    let json = json!({
        "type": model.kind().name(),
        "stop": report.stop().name(),
        "support_vectors": report.support_vectors(),
        "iterations": report.iterations(),
        "classes": classifier.map(|model| model.classes().iter().map(label_json).collect::<Value>()),
        "features": model.features(),
        "index_base": model.index_base().map(|base| base as u8),
        "label": model.schema().and_then(Schema::label),
        "columns": model.schema().map(|schema| schema.columns().iter().map(column).collect::<Value>()),
        "scale": model.scaling().map(|scaling| scaling.scale().name()),
        "kernel": kernel.family().name(),
        "gamma": kernel.gamma(),
        "degree": kernel.degree(),
        "coef0": kernel.coef0(),
        "c": model.c().filter(|c| c.is_finite()),
        "hard_margin": model.c().map(f64::is_infinite),
        "nu": model.nu(),
        "epsilon": regressor.and_then(Regressor::epsilon),
        "loss": model.loss().filter(|&it| classifier.is_some() || it != Loss::Hinge).map(Loss::name),
        "penalty": model.penalty().map(Penalty::name),
        "has_bias": model.has_bias().filter(|&it| classifier.is_some() || !it),
        "tolerance": model.tolerance(),
        "multiclass": classifier.map(|model| model.multiclass().name()),
        "rule": model.rule().name(),
        "probabilities": model.has_probabilities(),
        "laplace_scale": regressor.and_then(Regressor::laplace_scale),
    });
    extended(json, "machines", Some(LazyList(move || model.machines().enumerate().map(machine))))
}

fn machine_json(
    machine: Machine<'_>,
    sides: Option<(Option<&Label>, &Label)>,
    is_dense: bool,
) -> impl Serialize + use<> {
    let certificate = machine.certificate();
    let classes = sides.map(|(negative, positive)| negative.into_iter().chain([positive]));
    let json = json!({
        "classes": classes.map(|classes| classes.map(label_json).collect::<Value>()),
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
        "matching_c": machine.matching_c(),
    });
    let json = extended(json, "weights", Some(is_dense.then(|| machine.weights())));
    extended(json, "sparse_weights", (!is_dense).then(|| machine.sparse_weights()).flatten())
}
