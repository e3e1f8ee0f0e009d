//! What `svm-train` prints about a fit, in the lines that scripts read from LIBSVM.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use gpoint::GPoint;
use widemargin::{Classifier, Kind, Label, Machine, Model, Regressor, SupportVector};

use super::predictions::{integer_label, libsvm_order};
use super::training_file::TrainingFile;

/// One machine, in LIBSVM's terms.
struct Entry<'a> {
    machine: Machine<'a>,
    /// The name and value of the parameter that would give the same machine in the other
    /// formulation: ν for C-SVC and ε-SVR, C for ν-SVC, and ε for ν-SVR.
    equivalent: Option<(&'static str, f64)>,
    /// The linear term of the minimised dual objective, whose other term is `½‖w‖²`.
    linear: f64,
    /// LIBSVM's offset, which it subtracts from the decision value.
    rho: f64,
    /// The upper bound on α for the negative side, and for the positive side.
    bounds: [f64; 2],
}

/// The log of a fit on these `lines`. `factors` are the class weights of `-w`.
pub fn text(
    model: &Model,
    data: &TrainingFile,
    lines: &[usize],
    factors: &BTreeMap<i64, f64>,
) -> Result<String> {
    let mut out = String::new();
    match model {
        Model::Classifier(model) => {
            let mut counts = BTreeMap::new();
            for &line in lines {
                *counts.entry(data.file.labels()[line] as i64).or_insert(0.0) += 1.0;
            }
            for entry in classifier_entries(model, &counts, factors)? {
                entry.write(&mut out)?;
            }
            writeln!(out, "Total nSV = {}", model.report().support_vectors())?;
        }
        Model::Regressor(model) => {
            regression_entry(model, data, lines.len()).write(&mut out)?;
            out.extend(model.laplace_scale().map(laplace_note));
        }
        _ => {
            let (machine, rho) = (model.machine(0), 0.0 - model.machine(0).bias());
            let entry = Entry { machine, equivalent: None, linear: 0.0, rho, bounds: [1.0; 2] };
            entry.write(&mut out)?;
        }
    }
    Ok(out)
}

pub fn laplace_note(scale: f64) -> String {
    format!(
        "Prob. model for test data: target value = predicted value + z,\n\
         z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma={}\n",
        GPoint(scale)
    )
}

fn alpha_sum(machine: Machine<'_>) -> f64 {
    machine.support_vectors().fold(0.0, |sum, vector| sum + vector.alpha())
}

/// One entry for each pair of classes, in LIBSVM's order. `counts` has each class's number of rows.
fn classifier_entries<'a>(
    model: &'a Classifier<Label>,
    counts: &BTreeMap<i64, f64>,
    factors: &BTreeMap<i64, f64>,
) -> Result<Vec<Entry<'a>>> {
    let positions: BTreeMap<&Label, usize> =
        libsvm_order(model).into_iter().map(|k| &model.classes()[k]).zip(0..).collect();
    let mut entries = BTreeMap::new();
    for (m, machine) in model.machines().enumerate() {
        let (negative, positive) = model.sides(m);
        let sides = [negative.unwrap_or(positive), positive];
        let labels = [integer_label(sides[0])?, integer_label(sides[1])?];
        let c = model.c().or(machine.matching_c()).unwrap_or(f64::NAN);
        let bounds = labels.map(|label| c * factors.get(&label).unwrap_or(&1.0));
        let rows: f64 = labels.iter().map(|label| counts[label]).sum();
        let nu = (bounds[0] == bounds[1]).then(|| ("nu", alpha_sum(machine) / (bounds[0] * rows)));
        let (equivalent, linear) = match model.kind() {
            Kind::NuSvc => (Some(("C", c)), 0.0),
            _ => (nu, -alpha_sum(machine)),
        };
        let [negative, positive] = sides.map(|class| positions[class]);
        let rho = if positive < negative { 0.0 - machine.bias() } else { machine.bias() };
        let entry = Entry { machine, equivalent, linear, rho, bounds };
        entries.insert((negative.min(positive), negative.max(positive)), entry);
    }
    Ok(entries.into_values().collect())
}

fn regression_entry<'a>(model: &'a Regressor, data: &TrainingFile, rows: usize) -> Entry<'a> {
    let (machine, c, epsilon) =
        (model.machine(0), model.c().unwrap_or(1.0), model.epsilon().unwrap_or(0.0));
    let target_term: f64 =
        machine.support_vectors().map(|v| v.coefficient() * data.label(v.row())).sum();
    let (equivalent, epsilon_term) = match model.kind() {
        Kind::NuSvr => (("epsilon", epsilon), 0.0),
        _ => (("nu", alpha_sum(machine) / (c * rows as f64)), epsilon * alpha_sum(machine)),
    };
    let (linear, rho) = (epsilon_term - target_term, 0.0 - machine.bias());
    Entry { machine, equivalent: Some(equivalent), linear, rho, bounds: [c; 2] }
}

impl Entry<'_> {
    fn write(&self, out: &mut String) -> std::fmt::Result {
        let Self { machine, equivalent, linear, rho, bounds } = *self;
        writeln!(out, "optimization finished, #iter = {}", machine.iterations())?;
        equivalent.map_or(Ok(()), |(name, value)| writeln!(out, "{name} = {value:.6}"))?;
        let objective = machine.squared_norm().map_or(f64::NAN, |norm| norm / 2.0 + linear);
        writeln!(out, "obj = {objective:.6}, rho = {rho:.6}")?;
        let is_bound = |v: &SupportVector| v.alpha() >= bounds[usize::from(v.coefficient() > 0.0)];
        let bound = machine.support_vectors().filter(is_bound).count();
        writeln!(out, "nSV = {}, nBSV = {bound}", machine.support_vectors().len())
    }
}
