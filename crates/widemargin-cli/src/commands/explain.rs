//! `widemargin explain`: shows where each row lies relative to the margin, the tube or the boundary.

use std::io::Write;

use anyhow::{Result, anyhow, bail};
use serde::Serialize;
use serde_json::{Value, json};
use widemargin::{Classifier, Detector, Error, Label, Model, Regressor, Role};

use crate::args::ModelAndData;
use crate::input::{Data, UNKNOWN_KIND, load_model};
use crate::output::{LazyList, extended, label_json, label_list, printable, terminal, write_table};
use crate::report::summary::machine_name;

/// The roles of a row relative to a regression's tube or a one-class boundary.
const REGIONS: [&str; 3] = ["inside", "edge", "outside"];
const ROLES: [Role; 4] = [Role::Outside, Role::Edge, Role::Inside, Role::Misclassified];

struct Explanation<'a> {
    /// Each column's JSON key, and its heading if the table shows it.
    columns: Vec<(&'static str, Option<&'static str>)>,
    /// Makes a row, whose last cell is its role. Rows are not stored, since with many classes they
    /// far outnumber the data's.
    row: Box<dyn Fn(usize) -> Vec<Value> + 'a>,
    len: usize,
    roles: Vec<&'static str>,
    /// Each machine's name in the table.
    machines: Vec<String>,
}

pub fn run(args: &ModelAndData) -> Result<()> {
    let model = load_model(&args.model)?;
    let is_labelled = !matches!(model, Model::Detector(_));
    let data = Data::for_model(&model, &args.data, &args.reading, is_labelled)?;
    let explanation = match &model {
        Model::Classifier(model) => margins(model, &data, args)?,
        Model::Regressor(model) => tube(model, &data)?,
        Model::Detector(model) => boundary(model, &data)?,
        _ => bail!(UNKNOWN_KIND),
    };
    if args.json {
        terminal::print_json(&explanation.json())
    } else {
        terminal::print_with(|out| explanation.write_text(out))
    }
}

fn margins<'a>(
    model: &Classifier<Label>,
    data: &'a Data,
    args: &ModelAndData,
) -> Result<Explanation<'a>> {
    let labels = data.labels_matching(model.classes())?;
    let placements = model.explain(&data.features(), &labels).map_err(|error| match error {
        Error::UnknownLabel { row } => anyhow!(
            "{}: row {}, counted from 0, has the label {}, which the model does not know; it has {}",
            args.data.display(),
            data.file_row(row),
            printable(&labels[row]),
            label_list(model.classes().iter())
        ),
        other => other.into(),
    })?;
    let len = placements.len();
    let row = move |k: usize| {
        let at = &placements[k];
        let (row, label) = (data.file_row(at.row()).into(), label_json(&labels[at.row()]));
        let (margin, slack) = (at.functional_margin().into(), at.slack().into());
        vec![row, label, at.machine().into(), margin, slack, at.role().name().into()]
    };
    let machines = Vec::from_iter((0..model.machines().len()).map(|m| machine_name(model, m)));
    let columns = vec![
        ("row", Some("row")),
        ("label", Some("label")),
        ("machine", Some("machine (- vs +)").filter(|_| machines.len() > 1)),
        ("functional_margin", Some("y·f(x)")),
        ("slack", Some("slack")),
        ("role", Some("role")),
    ];
    let roles = ROLES.map(Role::name).to_vec();
    Ok(Explanation { columns, row: Box::new(row), len, roles, machines })
}

fn tube<'a>(model: &'a Regressor, data: &'a Data) -> Result<Explanation<'a>> {
    if model.epsilon().is_none() {
        terminal::warn("LIBSVM's files do not record epsilon, so rows have no slack and no role");
    }
    let (targets, predictions) = (data.targets()?, model.predict(&data.features())?);
    let row = move |row: usize| {
        let (y, f) = (targets[row], predictions[row]);
        ([y, f], model.epsilon().map(|epsilon| (y - f).abs() - epsilon))
    };
    let figures = [("target", Some("target")), ("prediction", Some("f(x)"))];
    let mut explanation = regions(data, figures, model.tolerance(), row);
    explanation.roles.retain(|_| model.epsilon().is_some());
    Ok(explanation)
}

fn boundary<'a>(model: &Detector, data: &'a Data) -> Result<Explanation<'a>> {
    let values = model.decision_values(&data.features())?;
    let row = move |row: usize| ([values[row]], Some(0.0 - values[row]));
    Ok(regions(data, [("decision_value", Some("f(x)"))], model.tolerance(), row))
}

/// The columns are the row's number, then `figures`, then its slack and its role. `measure` gives a row's
/// figures, and how far it lies outside the tube or the boundary, which is negative inside.
fn regions<'a, const N: usize>(
    data: &'a Data,
    figures: [(&'static str, Option<&'static str>); N],
    tolerance: f64,
    measure: impl Fn(usize) -> ([f64; N], Option<f64>) + 'a,
) -> Explanation<'a> {
    let row = Box::new(move |row| {
        let (figures, excess) = measure(row);
        let slack = excess.map(|excess| excess.max(0.0));
        let region = excess.map(|it| usize::from(it >= -tolerance) + usize::from(it > tolerance));
        let mut cells = vec![data.file_row(row).into()];
        cells.extend(figures.map(Value::from));
        cells.extend([slack.into(), region.map(|k| REGIONS[k]).into()]);
        cells
    });
    let [number, slack, role] = ["row", "slack", "role"].map(|key| (key, Some(key)));
    let columns = [&[number][..], &figures, &[slack, role]].concat();
    let len = data.features().rows();
    Explanation { columns, row, len, roles: REGIONS.to_vec(), machines: Vec::new() }
}

impl Explanation<'_> {
    fn rows(&self) -> impl Iterator<Item = Vec<Value>> {
        (0..self.len).map(&self.row)
    }

    fn counts(&self) -> impl Iterator<Item = (&str, usize)> {
        let mut counts = vec![0; self.roles.len()];
        let role = |row: Vec<Value>| {
            self.roles.iter().position(|role| row.last().is_some_and(|cell| cell == role))
        };
        self.rows().filter_map(role).for_each(|k| counts[k] += 1);
        self.roles.iter().copied().zip(counts)
    }

    fn json(&self) -> impl Serialize {
        let keys = || self.columns.iter().map(|&(key, _)| key);
        let rows = LazyList(move || self.rows().map(move |row| Value::from_iter(keys().zip(row))));
        extended(json!({ "counts": Value::from_iter(self.counts()) }), "rows", Some(rows))
    }

    fn write_text(&self, out: &mut dyn Write) -> Result<()> {
        let cell = |(&(key, heading), value): (&(&str, Option<&str>), &Value)| {
            heading.map(|_| match (value, value.as_u64(), value.as_f64()) {
                (_, Some(m), _) if key == "machine" => self.machines[m as usize].clone(),
                (_, _, Some(figure)) if value.is_f64() => format!("{figure:.6}"),
                (Value::String(text), ..) => printable(text),
                (Value::Null, ..) => "-".to_owned(),
                _ => value.to_string(),
            })
        };
        let header: Vec<_> = self.columns.iter().filter_map(|&(_, heading)| heading).collect();
        let cells = |row: Vec<Value>| self.columns.iter().zip(&row).filter_map(cell).collect();
        write_table(out, &header, || self.rows().map(cells))?;
        let counts: Vec<_> = self.counts().map(|(role, count)| format!("{count} {role}")).collect();
        Ok(writeln!(out, "\n{}", counts.join(", "))?)
    }
}
