//! `widemargin explain`

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use widemargin::io::Reader;
use widemargin::{Error, Label, Placement, Role};

use crate::args::Explain;
use crate::describe::{label_json, machine_name};
use crate::table::{printable, table};
use crate::{files, terminal};

const ROLES: [Role; 4] = [Role::Outside, Role::Edge, Role::Inside, Role::Misclassified];

pub fn run(args: &Explain) -> Result<()> {
    let model = files::load_model(&args.model)?;
    let data = files::read_data_for(&model, &args.data, Reader::new())?;
    let labels: Vec<Label> = data.class_labels()?.into_iter().map(Label::Integer).collect();
    let placements = model.explain(&data, &labels).map_err(|error| match error {
        Error::UnknownLabel { row } => {
            anyhow!(
                "{}: row {row}, counted from 0, has the label {}, which the model does not know",
                args.data.display(),
                labels[row]
            )
        }
        other => other.into(),
    })?;
    let counts = ROLES.map(|role| {
        (role.name(), placements.iter().filter(|placement| placement.role() == role).count())
    });

    if args.json {
        let row = |placement: &Placement| {
            json!({
                "row": placement.row(),
                "label": label_json(&labels[placement.row()]),
                "machine": placement.machine(),
                "functional_margin": placement.functional_margin(),
                "slack": placement.slack(),
                "role": placement.role().name(),
            })
        };
        let rows: Value = placements.iter().map(row).collect();
        return terminal::print_json(&Value::from_iter([
            ("counts", Value::from_iter(counts)),
            ("rows", rows),
        ]));
    }

    let names: Vec<String> = model.machines().map(|machine| machine_name(&machine)).collect();
    let header = ["row", "label", "machine (- vs +)", "y·f(x)", "slack", "role"].map(String::from);
    let row = |placement: &Placement| {
        [
            placement.row().to_string(),
            printable(&labels[placement.row()]),
            names[placement.machine()].clone(),
            format!("{:.6}", placement.functional_margin()),
            format!("{:.6}", placement.slack()),
            placement.role().name().to_owned(),
        ]
    };
    let shown = |cells: [String; 6]| {
        let mut cells = cells.to_vec();
        if names.len() == 1 {
            cells.remove(2);
        }
        cells
    };
    let rows: Vec<_> = [header].into_iter().chain(placements.iter().map(row)).map(shown).collect();
    let counts = counts.map(|(role, count)| format!("{count} {role}"));
    terminal::print(&format!("{}\n{}\n", table(&rows), counts.join(", ")))
}
