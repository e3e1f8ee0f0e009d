//! `widemargin inspect`

use anyhow::Result;
use serde_json::json;
use widemargin::{Classifier, IndexBase, Label, Machine, SupportVector};

use crate::args::Inspect;
use crate::describe::{self, machine_name};
use crate::table::{figure, table};
use crate::{files, terminal};

/// Without `--all`, the longest list of weights or support vectors, and the most machines that get them.
const LINES: usize = 30;
const MACHINES: usize = 3;

pub fn run(args: &Inspect) -> Result<()> {
    let model = files::load_model(&args.model)?;
    if args.json {
        let mut json = describe::json(&model);
        for (k, machine) in model.machines().enumerate() {
            let vector = |v: SupportVector| json!({ "row": v.row(), "y": v.coefficient().signum() as i8, "alpha": v.alpha() });
            json["machines"][k]["support"] = machine.support_vectors().map(vector).collect();
        }
        return terminal::print_json(&json);
    }

    let (lines, machines) = if args.all { (usize::MAX, usize::MAX) } else { (LINES, MACHINES) };
    let mut text = format!("{}\n{}", describe::summary(&model), overview(&model));
    for machine in model.machines().take(machines) {
        text += &details(&machine, model.index_base().unwrap_or(IndexBase::One), lines);
    }
    if model.machines().len() > machines {
        text += &format!("\n{}", omitted(model.machines().len() - machines, "machines"));
    }
    terminal::print(&text)
}

fn overview(model: &Classifier<Label>) -> String {
    let header = [
        "machine (- vs +)",
        "vectors",
        "bias",
        "margin",
        "dual",
        "primal",
        "KKT violation",
        "solver",
        "stop",
    ];
    let row = |machine: Machine<'_, Label>| {
        let certificate = machine.certificate();
        vec![
            machine_name(&machine),
            machine.support_vectors().len().to_string(),
            figure(Some(machine.bias())),
            figure(machine.margin()),
            figure(certificate.dual_objective()),
            figure(certificate.primal_objective()),
            certificate
                .kkt_violation()
                .map_or(figure(None), |violation| format!("{violation:.1e}")),
            machine.solver().map_or(figure(None), |solver| solver.name().to_owned()),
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

fn details(machine: &Machine<'_, Label>, base: IndexBase, lines: usize) -> String {
    let (name, mut text) = (machine_name(machine), String::new());
    if let Some(weights) = machine.sparse_weights() {
        let [negative, positive] = [-1.0, 1.0].map(|y| figure(Some(y - machine.bias())));
        text += &format!(
            "\n{name}: the non-zeros of w; the margin's edges are w·x = {negative} and {positive}\n"
        );
        let row = |(column, weight): (usize, f64)| {
            vec![(column + base as usize).to_string(), figure(Some(weight))]
        };
        text += &list(&["index", "w"], weights.into_iter().map(row), lines, "weights");
    }
    if machine.support_vectors().len() > 0 {
        text += &format!("\n{name}: the support vectors, by training row from 0\n");
        let row = |v: SupportVector| {
            vec![
                v.row().to_string(),
                format!("{:+}", v.coefficient().signum()),
                figure(Some(v.alpha())),
            ]
        };
        text +=
            &list(&["row", "y", "α"], machine.support_vectors().map(row), lines, "support vectors");
    }
    text
}

fn list(
    header: &[&str],
    rows: impl ExactSizeIterator<Item = Vec<String>>,
    lines: usize,
    what: &str,
) -> String {
    let more = if rows.len() > lines { omitted(rows.len() - lines, what) } else { String::new() };
    let header = header.iter().copied().map(String::from).collect();
    table(&[header].into_iter().chain(rows.take(lines)).collect::<Vec<_>>()) + &more
}

fn omitted(count: usize, what: &str) -> String {
    format!("... and {count} more {what}, which --all lists\n")
}
