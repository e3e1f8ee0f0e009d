//! `widemargin explain`

use anyhow::{Result, anyhow, bail};
use serde_json::{Value, json};
use widemargin::{Classifier, Detector, Error, Label, Model, Placement, Regressor, Role};

use crate::args::Explain;
use crate::data::Data;
use crate::describe::{label_json, machine_name};
use crate::table::{printable, table};
use crate::{files, terminal};

/// A row's place against a regression's tube, or a one-class boundary.
const REGIONS: [&str; 3] = ["inside", "edge", "outside"];

struct Explanation {
    /// Each column's JSON key, and its heading if the table shows it.
    columns: Vec<(&'static str, Option<&'static str>)>,
    /// The last cell of each is its role.
    rows: Vec<Vec<Value>>,
    roles: Vec<&'static str>,
    /// What the table calls each machine.
    machines: Vec<String>,
}

pub fn run(args: &Explain) -> Result<()> {
    let model = files::load_model(&args.model)?;
    let read = |is_labelled| Data::for_model(&model, &args.data, &args.layout, is_labelled);
    let explanation = match &model {
        Model::Classifier(model) => margins(model, &read(true)?, args)?,
        Model::Regressor(model) => tube(model, &read(true)?)?,
        Model::Detector(model) => boundary(model, &read(false)?)?,
        _ => bail!(files::UNKNOWN_KIND),
    };
    if args.json {
        terminal::print_json(&explanation.json())
    } else {
        terminal::print(&explanation.text())
    }
}

fn margins(model: &Classifier<Label>, data: &Data, args: &Explain) -> Result<Explanation> {
    let labels = data.classes_among(model.classes())?;
    let placements = model.explain(&data.features(), &labels).map_err(|error| match error {
        Error::UnknownLabel { row } => anyhow!(
            "{}: row {}, counted from 0, has the label {}, which the model does not know",
            args.data.display(),
            data.place(row),
            printable(&labels[row])
        ),
        other => other.into(),
    })?;
    let row = |at: Placement| {
        let label = label_json(&labels[at.row()]);
        let (margin, slack) = (at.functional_margin().into(), at.slack().into());
        vec![
            data.place(at.row()).into(),
            label,
            at.machine().into(),
            margin,
            slack,
            at.role().name().into(),
        ]
    };
    let machines: Vec<String> =
        (0..model.machines().len()).map(|m| machine_name(model, m)).collect();
    Ok(Explanation {
        columns: vec![
            ("row", Some("row")),
            ("label", Some("label")),
            ("machine", Some("machine (- vs +)").filter(|_| machines.len() > 1)),
            ("functional_margin", Some("y·f(x)")),
            ("slack", Some("slack")),
            ("role", Some("role")),
        ],
        rows: placements.into_iter().map(row).collect(),
        roles: [Role::Outside, Role::Edge, Role::Inside, Role::Misclassified]
            .map(Role::name)
            .to_vec(),
        machines,
    })
}

fn tube(model: &Regressor, data: &Data) -> Result<Explanation> {
    if model.epsilon().is_none() {
        terminal::warn("LIBSVM's files do not record epsilon, so rows have no slack and no role");
    }
    let row = |(row, (&y, f)): (usize, (&f64, f64))| {
        let excess = model.epsilon().map(|epsilon| (y - f).abs() - epsilon);
        let [slack, role] = place(excess, model.tolerance());
        vec![data.place(row).into(), y.into(), f.into(), slack, role]
    };
    let rows =
        data.targets()?.iter().zip(model.predict(&data.features())?).enumerate().map(row).collect();
    let mut explanation =
        Explanation::of_region(&[("target", Some("target")), ("prediction", Some("f(x)"))], rows);
    explanation.roles.retain(|_| model.epsilon().is_some());
    Ok(explanation)
}

fn boundary(model: &Detector, data: &Data) -> Result<Explanation> {
    let row = |(row, f): (usize, f64)| {
        let [slack, role] = place(Some(0.0 - f), model.tolerance());
        vec![data.place(row).into(), f.into(), slack, role]
    };
    let rows = model.decision_values(&data.features())?.into_iter().enumerate().map(row).collect();
    Ok(Explanation::of_region(&[("decision_value", Some("f(x)"))], rows))
}

/// The slack and the role of a row that lies this far outside.
fn place(excess: Option<f64>, tolerance: f64) -> [Value; 2] {
    let region =
        |excess: f64| REGIONS[usize::from(excess >= -tolerance) + usize::from(excess > tolerance)];
    [excess.map(|excess| excess.max(0.0)).into(), excess.map(region).into()]
}

impl Explanation {
    fn of_region(figures: &[(&'static str, Option<&'static str>)], rows: Vec<Vec<Value>>) -> Self {
        let [row, slack, role] = ["row", "slack", "role"].map(|key| (key, Some(key)));
        let columns = [&[row], figures, &[slack, role]].concat();
        Self { columns, rows, roles: REGIONS.to_vec(), machines: Vec::new() }
    }

    fn counts(&self) -> impl Iterator<Item = (&str, usize)> {
        let has = |row: &[Value], role: &str| row.last().is_some_and(|cell| cell == role);
        self.roles
            .iter()
            .map(move |&role| (role, self.rows.iter().filter(|row| has(row, role)).count()))
    }

    fn json(&self) -> Value {
        let keys = || self.columns.iter().map(|&(key, _)| key);
        let rows = self.rows.iter().map(|row| Value::from_iter(keys().zip(row.iter().cloned())));
        json!({ "counts": Value::from_iter(self.counts()), "rows": Value::from_iter(rows) })
    }

    fn text(&self) -> String {
        let cell = |(&(key, heading), value): (&(&str, Option<&str>), &Value)| {
            heading.map(|_| match (value, value.as_u64(), value.as_f64()) {
                (_, Some(machine), _) if key == "machine" => {
                    self.machines[machine as usize].clone()
                }
                (_, _, Some(figure)) if value.is_f64() => format!("{figure:.6}"),
                (Value::String(text), ..) => printable(&text.into()),
                (Value::Null, ..) => "-".to_owned(),
                _ => value.to_string(),
            })
        };
        let header =
            self.columns.iter().filter_map(|&(_, heading)| heading.map(String::from)).collect();
        let rows =
            self.rows.iter().map(|row| self.columns.iter().zip(row).filter_map(cell).collect());
        let counts: Vec<_> = self.counts().map(|(role, count)| format!("{count} {role}")).collect();
        format!(
            "{}\n{}\n",
            table(&[header].into_iter().chain(rows).collect::<Vec<_>>()),
            counts.join(", ")
        )
    }
}
