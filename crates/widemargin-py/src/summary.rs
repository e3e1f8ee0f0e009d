//! A model's settings and the outcome of its fit. Python gets the dictionaries of `_summary.py`.

use pyo3::IntoPyObject;
use widemargin::{Column, Error, Loss, Machine, Missing, Model, Penalty, Report, Rule};

use crate::columns::table_schema;
use crate::label::ClassLabel;

#[derive(IntoPyObject)]
pub struct Summary {
    kind: &'static str,
    kernel: &'static str,
    gamma: Option<f64>,
    degree: Option<u32>,
    coef0: Option<f64>,
    is_psd: bool,
    c: Option<f64>,
    nu: Option<f64>,
    epsilon: Option<f64>,
    tolerance: f64,
    loss: Option<&'static str>,
    penalty: Option<&'static str>,
    has_bias: Option<bool>,
    multiclass: Option<&'static str>,
    breaks_ties: bool,
    has_probabilities: bool,
    classes: Vec<ClassLabel>,
    features: usize,
    feature_names: Option<Vec<String>>,
    /// The columns of the table that it was trained on, if that was not a data frame.
    columns: Option<Vec<ColumnSummary>>,
    fills_missing: bool,
    stop: &'static str,
    is_finished: bool,
    relative_gap: Option<f64>,
    kkt_violation: Option<f64>,
    report: String,
    may_be_cut_short: bool,
    /// The text of a `ConvergenceWarning`: why the fit falls short of the optimum, and what may help.
    warning: Option<String>,
    machines: Vec<MachineSummary>,
}

#[derive(IntoPyObject)]
struct ColumnSummary {
    name: String,
    values: Option<Vec<String>>,
    means: Vec<f64>,
}

#[derive(IntoPyObject)]
struct MachineSummary {
    bias: f64,
    iterations: u64,
    stop: &'static str,
    primal_objective: Option<f64>,
    dual_objective: Option<f64>,
    gap: Option<f64>,
    relative_gap: Option<f64>,
    kkt_violation: Option<f64>,
}

impl Summary {
    pub fn new(model: &Model) -> Self {
        let (kernel, report) = (model.kernel(), model.report());
        let classifier = if let Model::Classifier(model) = model { Some(model) } else { None };
        let feature_name = |(column, value): (&Column, Option<&str>)| match value {
            Some(value) => format!("{}_{value}", column.name()),
            None => column.name().to_owned(),
        };
        Self {
            kind: model.kind().name(),
            kernel: kernel.family().name(),
            gamma: kernel.gamma(),
            degree: kernel.degree(),
            coef0: kernel.coef0(),
            is_psd: kernel.is_positive_semidefinite(),
            c: model.c(),
            nu: model.nu(),
            epsilon: if let Model::Regressor(model) = model { model.epsilon() } else { None },
            tolerance: model.tolerance(),
            loss: model.loss().map(Loss::name),
            penalty: model.penalty().map(Penalty::name),
            has_bias: model.has_bias(),
            multiclass: classifier.map(|model| model.multiclass().name()),
            breaks_ties: *model.rule() == Rule::Native,
            has_probabilities: model.has_probabilities(),
            classes: classifier.iter().flat_map(|model| model.classes()).map(Into::into).collect(),
            features: model.features(),
            feature_names: model.schema().map(|it| it.features().map(feature_name).collect()),
            columns: table_schema(model)
                .map(|it| it.columns().iter().map(ColumnSummary::new).collect()),
            fills_missing: model.schema().is_some_and(|it| it.missing() == Missing::Mean),
            stop: report.stop().name(),
            is_finished: report.stop().is_finished(),
            relative_gap: report.relative_gap(),
            kkt_violation: report.kkt_violation(),
            report: report.to_string(),
            may_be_cut_short: model.may_be_cut_short(),
            warning: warning(report),
            machines: model.machines().map(MachineSummary::new).collect(),
        }
    }
}

fn warning(report: Report) -> Option<String> {
    if !report.stop().is_finished() {
        return Some(Error::Unfinished(report).to_string());
    }
    report.rounding_warning("StandardScaler")
}

impl ColumnSummary {
    fn new(column: &Column) -> Self {
        let (values, means) = (column.values().map(<[_]>::to_vec), column.means().to_vec());
        Self { name: column.name().to_owned(), values, means }
    }
}

impl MachineSummary {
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
