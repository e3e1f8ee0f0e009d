//! `widemargin inspect`

use anyhow::Result;
use serde_json::json;
use widemargin::{Machine, Model, Stop, SupportVector};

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
    let mut text =
        format!("{}\n{}{}", describe::summary(&model), features(&model, lines), overview(&model));
    for m in (0..model.machines().len()).take(machines) {
        text += &details(&model, m, lines);
    }
    if model.machines().len() > machines {
        text += &format!("\n{}", omitted(model.machines().len() - machines, "machines"));
    }
    terminal::print(&text)
}

fn name(model: &Model, machine: usize) -> String {
    let classes = describe::classifier(model).map(|model| machine_name(model, machine));
    classes.unwrap_or_else(|| model.kind().name().replace('_', "-"))
}

/// Each feature's name and scaling, if the model has either.
fn features(model: &Model, lines: usize) -> String {
    let name = |feature| describe::feature_name(model.schema(), model.index_base(), feature);
    let listed = match (model.scaling(), model.schema()) {
        (Some(scaling), _) => {
            let row = |(feature, centre, unit)| {
                vec![name(feature), figure(Some(centre)), figure(Some(unit))]
            };
            list(&["feature", "less", "over"], scaling.columns().map(row), lines, "features")
        }
        (None, Some(_)) => list(
            &["feature"],
            (0..model.features()).map(|feature| vec![name(feature)]),
            lines,
            "features",
        ),
        (None, None) => return String::new(),
    };
    listed + "\n"
}

fn overview(model: &Model) -> String {
    let header = [
        if model.kind().is_classification() { "machine (- vs +)" } else { "machine" },
        "vectors",
        "bias",
        "margin",
        "dual",
        "primal",
        "KKT violation",
        "solver",
        "stop",
    ];
    let row = |(m, machine): (usize, Machine<'_>)| {
        let certificate = machine.certificate();
        vec![
            name(model, m),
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
            .chain(model.machines().enumerate().map(row))
            .collect::<Vec<_>>(),
    )
}

fn details(model: &Model, m: usize, lines: usize) -> String {
    let (machine, name, mut text) = (model.machine(m), name(model, m), String::new());
    if let Some(weights) = machine.sparse_weights() {
        let [negative, positive] = [-1.0, 1.0].map(|y| figure(Some(y - machine.bias())));
        text += &format!("\n{name}: the non-zeros of w");
        if model.kind().is_classification() {
            text += &format!("; the margin's edges are w·x = {negative} and {positive}");
        }
        text.push('\n');
        let row = |(column, weight): (usize, f64)| {
            let name = describe::feature_name(model.schema(), model.index_base(), column);
            vec![
                name.strip_prefix("feature ")
                    .filter(|_| model.schema().is_none())
                    .unwrap_or(&name)
                    .to_owned(),
                figure(Some(weight)),
            ]
        };
        text += &list(
            &[if model.schema().is_some() { "feature" } else { "index" }, "w"],
            weights.into_iter().map(row),
            lines,
            "weights",
        );
    }
    if machine.support_vectors().len() > 0 {
        let knows_rows = machine.stop() != Stop::Given || model.support_vectors().is_none();
        let numbering = if knows_rows { "training row" } else { "their place in LIBSVM's file," };
        text += &format!("\n{name}: the support vectors, by {numbering} from 0\n");
        let row = |v: SupportVector| {
            vec![
                v.row().to_string(),
                format!("{:+}", v.coefficient().signum()),
                figure(Some(v.alpha())),
            ]
        };
        let sign = if model.kind().is_classification() { "y" } else { "sign" };
        text += &list(
            &["row", sign, "α"],
            machine.support_vectors().map(row),
            lines,
            "support vectors",
        );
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
