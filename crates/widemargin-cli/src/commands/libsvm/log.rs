//! What `svm-train` prints about a fit, in the lines that scripts read from LIBSVM.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Result;
use gpoint::GPoint;
use widemargin::{Classifier, Kind, Label, Machine, Model, Regressor, SupportVector};

use super::predictions::order;
use super::training_file::Data;
use crate::output::files;

/// One machine, in LIBSVM's terms.
struct Entry<'a> {
    machine: Machine<'a>,
    /// The parameter that the machine's own stands for: ν, C or ε.
    counterpart: Option<(&'static str, f64)>,
    /// The part of the minimised dual objective beside `½‖w‖²`.
    linear: f64,
    rho: f64,
    /// The bound on a negative coefficient's size, and on a positive one's.
    bounds: [f64; 2],
}

pub fn text(
    model: &Model,
    data: &Data,
    lines: &[usize],
    factors: &BTreeMap<i64, f64>,
) -> Result<String> {
    let mut out = String::new();
    match model {
        Model::Classifier(model) => {
            let mut counts = BTreeMap::new();
            lines.iter().for_each(|&line| {
                *counts.entry(data.file.labels()[line] as i64).or_insert(0.0) += 1.0
            });
            pairs(model, &counts, factors)?.iter().try_for_each(|entry| entry.write(&mut out))?;
            writeln!(out, "Total nSV = {}", model.report().support_vectors())?;
        }
        Model::Regressor(model) => {
            regression(model, data, lines.len()).write(&mut out)?;
            out.extend(model.laplace_scale().map(laplace));
        }
        _ => {
            let machine = model.machine(0);
            Entry {
                machine,
                counterpart: None,
                linear: 0.0,
                rho: 0.0 - machine.bias(),
                bounds: [1.0; 2],
            }
            .write(&mut out)?;
        }
    }
    Ok(out)
}

pub fn laplace(scale: f64) -> String {
    format!(
        "Prob. model for test data: target value = predicted value + z,\n\
         z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma={}\n",
        GPoint(scale)
    )
}

fn alpha_sum(machine: Machine<'_>) -> f64 {
    machine.support_vectors().fold(0.0, |sum, vector| sum + vector.alpha())
}

/// The machines in LIBSVM's order. `counts` has each class's rows.
fn pairs<'a>(
    model: &'a Classifier<Label>,
    counts: &BTreeMap<i64, f64>,
    factors: &BTreeMap<i64, f64>,
) -> Result<Vec<Entry<'a>>> {
    let places: BTreeMap<&Label, usize> =
        order(model).into_iter().map(|k| &model.classes()[k]).zip(0..).collect();
    let mut entries = BTreeMap::new();
    for (m, machine) in model.machines().enumerate() {
        let (negative, positive) = model.sides(m);
        let sides = [negative.unwrap_or(positive), positive];
        let labels = [files::integer(sides[0])?, files::integer(sides[1])?];
        let c = model.c().or(machine.matching_c()).unwrap_or(f64::NAN);
        let bounds = labels.map(|label| c * factors.get(&label).unwrap_or(&1.0));
        let rows: f64 = labels.iter().map(|label| counts[label]).sum();
        let (counterpart, linear) = match model.kind() {
            Kind::NuSvc => (Some(("C", c)), 0.0),
            _ => {
                let nu = (bounds[0] == bounds[1])
                    .then(|| ("nu", alpha_sum(machine) / (bounds[0] * rows)));
                (nu, -alpha_sum(machine))
            }
        };
        let [negative, positive] = sides.map(|class| places[class]);
        let rho = if positive < negative { 0.0 - machine.bias() } else { machine.bias() };
        let entry = Entry { machine, counterpart, linear, rho, bounds };
        entries.insert((negative.min(positive), negative.max(positive)), entry);
    }
    Ok(entries.into_values().collect())
}

fn regression<'a>(model: &'a Regressor, data: &Data, rows: usize) -> Entry<'a> {
    let (machine, c, epsilon) =
        (model.machine(0), model.c().unwrap_or(1.0), model.epsilon().unwrap_or(0.0));
    let gain: f64 = machine.support_vectors().map(|v| v.coefficient() * data.label(v.row())).sum();
    let (counterpart, cost) = match model.kind() {
        Kind::NuSvr => (("epsilon", epsilon), 0.0),
        _ => (("nu", alpha_sum(machine) / (c * rows as f64)), epsilon * alpha_sum(machine)),
    };
    let rho = 0.0 - machine.bias();
    Entry { machine, counterpart: Some(counterpart), linear: cost - gain, rho, bounds: [c; 2] }
}

impl Entry<'_> {
    fn write(&self, out: &mut String) -> std::fmt::Result {
        let Self { machine, counterpart, linear, rho, bounds } = *self;
        writeln!(out, "optimization finished, #iter = {}", machine.iterations())?;
        counterpart.map_or(Ok(()), |(name, value)| writeln!(out, "{name} = {value:.6}"))?;
        let objective = machine.squared_norm().map_or(f64::NAN, |norm| norm / 2.0 + linear);
        writeln!(out, "obj = {objective:.6}, rho = {rho:.6}")?;
        let is_bound = |v: &SupportVector| v.alpha() >= bounds[usize::from(v.coefficient() > 0.0)];
        let bound = machine.support_vectors().filter(is_bound).count();
        writeln!(out, "nSV = {}, nBSV = {bound}", machine.support_vectors().len())
    }
}
