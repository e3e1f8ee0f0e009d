//! `widemargin inspect`

use std::io::{self, Write};
use std::iter::once;

use anyhow::Result;
use widemargin::{Machine, Model, Stop, SupportVector};

use crate::args::Inspect;
use crate::output::files;
use crate::output::table::{figure, write_table};
use crate::output::terminal;
use crate::report::summary::{self as describe, machine_name};

/// Without `--all`, the longest list of weights or support vectors, and the most machines that get them.
const LINES: usize = 30;
const MACHINES: usize = 3;

pub fn run(args: &Inspect) -> Result<()> {
    let model = files::load_model(&args.model)?;
    if args.json {
        return terminal::print_json(&describe::json(&model, true));
    }

    let (lines, machines) = if args.all { (usize::MAX, usize::MAX) } else { (LINES, MACHINES) };
    terminal::print_with(|out| {
        writeln!(out, "{}", describe::summary(&model))?;
        features(out, &model, lines)?;
        overview(out, &model)?;
        (0..model.machines().len())
            .take(machines)
            .try_for_each(|m| details(out, &model, m, lines))?;
        if model.machines().len() > machines {
            writeln!(out)?;
            omitted(out, model.machines().len() - machines, "machines")?;
        }
        Ok(())
    })
}

fn name(model: &Model, machine: usize) -> String {
    let classes = describe::classifier(model).map(|model| machine_name(model, machine));
    classes.unwrap_or_else(|| model.kind().name().replace('_', "-"))
}

/// Each feature's name and scaling, if the model has either.
fn features(out: &mut dyn Write, model: &Model, lines: usize) -> io::Result<()> {
    let name = |feature| describe::feature_name(model.schema(), model.index_base(), feature);
    match (model.scaling(), model.schema()) {
        (Some(scaling), _) => {
            let row = |(feature, centre, unit)| {
                vec![name(feature), figure(Some(centre)), figure(Some(unit))]
            };
            list(
                out,
                &["feature", "less", "over"],
                || scaling.columns().map(row),
                lines,
                "features",
            )?
        }
        (None, Some(_)) => list(
            out,
            &["feature"],
            || (0..model.features()).map(|feature| vec![name(feature)]),
            lines,
            "features",
        )?,
        (None, None) => return Ok(()),
    }
    writeln!(out)
}

fn overview(out: &mut dyn Write, model: &Model) -> io::Result<()> {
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
    list(out, &header, || model.machines().enumerate().map(row), usize::MAX, "machines")
}

fn details(out: &mut dyn Write, model: &Model, m: usize, lines: usize) -> io::Result<()> {
    let (machine, name) = (model.machine(m), name(model, m));
    if let Some(weights) = machine.sparse_weights() {
        let [negative, positive] = [-1.0, 1.0].map(|y| figure(Some(y - machine.bias())));
        write!(out, "\n{name}: the non-zeros of w")?;
        if model.kind().is_classification() {
            write!(out, "; the margin's edges are w·x = {negative} and {positive}")?;
        }
        writeln!(out)?;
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
        list(
            out,
            &[if model.schema().is_some() { "feature" } else { "index" }, "w"],
            || weights.iter().copied().map(row),
            lines,
            "weights",
        )?;
    }
    if machine.support_vectors().len() > 0 {
        let knows_rows = machine.stop() != Stop::Given || model.support_vectors().is_none();
        let numbering = if knows_rows { "training row" } else { "their place in LIBSVM's file," };
        writeln!(out, "\n{name}: the support vectors, by {numbering} from 0")?;
        let row = |v: SupportVector| {
            vec![
                v.row().to_string(),
                format!("{:+}", v.coefficient().signum()),
                figure(Some(v.alpha())),
            ]
        };
        let sign = if model.kind().is_classification() { "y" } else { "sign" };
        list(
            out,
            &["row", sign, "α"],
            || machine.support_vectors().map(row),
            lines,
            "support vectors",
        )?;
    }
    Ok(())
}

/// A table of the first so many `lines`.
fn list<I: ExactSizeIterator<Item = Vec<String>>>(
    out: &mut dyn Write,
    header: &[&str],
    rows: impl Fn() -> I,
    lines: usize,
    what: &str,
) -> io::Result<()> {
    let header = || header.iter().copied().map(String::from).collect();
    write_table(out, || once(header()).chain(rows().take(lines)))?;
    if rows().len() > lines { omitted(out, rows().len() - lines, what) } else { Ok(()) }
}

fn omitted(out: &mut dyn Write, count: usize, what: &str) -> io::Result<()> {
    writeln!(out, "... and {count} more {what}, which --all lists")
}
