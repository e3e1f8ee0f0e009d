//! What a model says of itself, which reaches Python as a dictionary.

use pyo3::IntoPyObject;
use widemargin::{Error, Machine, Model, Report, Rule};

use crate::training::Class;

#[derive(IntoPyObject)]
pub struct Facts {
    kind: &'static str,
    kernel: &'static str,
    gamma: Option<f64>,
    degree: Option<u32>,
    coef0: Option<f64>,
    c: Option<f64>,
    nu: Option<f64>,
    epsilon: Option<f64>,
    tolerance: f64,
    loss: Option<&'static str>,
    has_bias: Option<bool>,
    multiclass: Option<&'static str>,
    breaks_ties: bool,
    has_probabilities: bool,
    classes: Vec<Class>,
    features: usize,
    feature_names: Option<Vec<String>>,
    stop: &'static str,
    is_finished: bool,
    relative_gap: Option<f64>,
    kkt_violation: Option<f64>,
    report: String,
    may_be_cut_short: bool,
    /// Why the fit falls short, and what may help.
    complaint: Option<String>,
    machines: Vec<MachineFacts>,
}

#[derive(IntoPyObject)]
struct MachineFacts {
    bias: f64,
    iterations: u64,
    stop: &'static str,
    primal_objective: Option<f64>,
    dual_objective: Option<f64>,
    gap: Option<f64>,
    relative_gap: Option<f64>,
    kkt_violation: Option<f64>,
}

impl Facts {
    pub fn new(model: &Model) -> Self {
        let (kernel, report) = (model.kernel(), model.report());
        let classifier = if let Model::Classifier(model) = model { Some(model) } else { None };
        let feature_names = model.schema().map(|schema| {
            let names = schema.features().map(|(column, value)| match value {
                Some(value) => format!("{}_{value}", column.name()),
                None => column.name().to_owned(),
            });
            names.collect()
        });
        Self {
            kind: model.kind().name(),
            kernel: kernel.family().name(),
            gamma: kernel.gamma(),
            degree: kernel.degree(),
            coef0: kernel.coef0(),
            c: model.c(),
            nu: model.nu(),
            epsilon: if let Model::Regressor(model) = model { model.epsilon() } else { None },
            tolerance: model.tolerance(),
            loss: classifier.and_then(|model| Some(model.loss()?.name())),
            has_bias: classifier.and_then(|model| model.has_bias()),
            multiclass: classifier.map(|model| model.multiclass().name()),
            breaks_ties: *model.rule() == Rule::Native,
            has_probabilities: model.has_probabilities(),
            classes: classifier.iter().flat_map(|model| model.classes()).map(Class::from).collect(),
            features: model.features(),
            feature_names,
            stop: report.stop().name(),
            is_finished: report.stop().is_finished(),
            relative_gap: report.relative_gap(),
            kkt_violation: report.kkt_violation(),
            report: report.to_string(),
            may_be_cut_short: model.may_be_cut_short(),
            complaint: complaint(report),
            machines: model.machines().map(MachineFacts::new).collect(),
        }
    }
}

fn complaint(report: Report) -> Option<String> {
    if !report.stop().is_finished() {
        return Some(Error::Unfinished(report).to_string());
    }
    report.rounding_warning("StandardScaler")
}

impl MachineFacts {
    fn new(machine: Machine<'_>) -> Self {
        let certificate = machine.certificate();
        Self {
            bias: machine.bias(),
            iterations: machine.iterations(),
            stop: machine.stop().name(),
            primal_objective: certificate.primal_objective(),
            dual_objective: certificate.dual_objective(),
            gap: certificate.gap(),
            relative_gap: certificate.relative_gap(),
            kkt_violation: certificate.kkt_violation(),
        }
    }
}
