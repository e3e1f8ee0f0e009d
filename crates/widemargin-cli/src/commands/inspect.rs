//! `widemargin inspect`: describes a saved model.

use std::io::{self, Write};

use anyhow::Result;
use widemargin::{IndexBase, Machine, Model, Solver, Stop, SupportVector};

use crate::args::Inspect;
use crate::input::load_model;
use crate::output::{figure, or_dash, terminal, write_table};
use crate::report::summary::{self, feature_name, machine_name};

/// Without `--all`, a list of features, weights or support vectors is cut at this many lines.
const MAX_LINES: usize = 30;
/// A linear machine's weights are first listed by size, up to this many.
const LARGEST_WEIGHTS: usize = 10;
/// Without `--all`, only this many machines have their weights and support vectors listed.
const MAX_MACHINES: usize = 3;

pub fn run(args: &Inspect) -> Result<()> {
    let model = load_model(&args.model)?;
    if args.json {
        return terminal::print_json(&summary::json(&model, true));
    }

    let [lines, shown] = if args.all { [usize::MAX; 2] } else { [MAX_LINES, MAX_MACHINES] };
    let machines = model.machines().len();
    terminal::print_with(|out| {
        writeln!(out, "{}", summary::text(&model))?;
        write_features(out, &model, lines)?;
        write_machines(out, &model)?;
        for machine in 0..machines.min(shown) {
            write_largest_weights(out, &model, machine)?;
            write_weights(out, &model, machine, lines)?;
            write_vectors(out, &model, machine, lines)?;
        }
        if machines > shown {
            writeln!(out)?;
            write_omitted(out, machines - shown, "machines")?;
        }
        Ok(())
    })
}

fn name(model: &Model, machine: usize) -> String {
    let classes = summary::classifier(model).map(|model| machine_name(model, machine));
    classes.unwrap_or_else(|| model.kind().name().replace('_', "-"))
}

/// Lists each feature's name and scaling, if the model has either.
fn write_features(out: &mut dyn Write, model: &Model, lines: usize) -> io::Result<()> {
    if let Some(scaling) = model.scaling() {
        let row = |(j, centre, unit)| vec![feature_name(model, j), figure(centre), figure(unit)];
        let rows = || scaling.columns().map(row);
        write_list(out, &["feature", "less", "over"], rows, lines, "features")?;
    } else if model.schema().is_some() {
        let rows = || (0..model.features()).map(|j| vec![feature_name(model, j)]);
        write_list(out, &["feature"], rows, lines, "features")?;
    } else {
        return Ok(());
    }
    writeln!(out)
}

fn write_machines(out: &mut dyn Write, model: &Model) -> io::Result<()> {
    let first = if model.kind().is_classification() { "machine (- vs +)" } else { "machine" };
    let header =
        [first, "vectors", "bias", "margin", "dual", "primal", "KKT violation", "solver", "stop"];
    let row = |(m, machine): (usize, Machine<'_>)| {
        let certificate = machine.certificate();
        vec![
            name(model, m),
            machine.support_vectors().len().to_string(),
            figure(machine.bias()),
            figure(machine.margin()),
            figure(certificate.dual_objective()),
            figure(certificate.primal_objective()),
            or_dash(certificate.kkt_violation().map(|violation| format!("{violation:.1e}"))),
            or_dash(machine.solver().map(Solver::name)),
            machine.stop().name().to_owned(),
        ]
    };
    write_table(out, &header, || model.machines().enumerate().map(row))
}

fn write_largest_weights(out: &mut dyn Write, model: &Model, m: usize) -> io::Result<()> {
    let mut weights = model.machine(m).sparse_weights().unwrap_or_default();
    if weights.len() < 2 {
        return Ok(());
    }
    weights.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
    let unit = if model.scaling().is_some() {
        "of the scaled features"
    } else {
        "in the features' own units"
    };
    writeln!(out, "\n{}: the largest weights, {unit}", name(model, m))?;
    let row = |&(j, weight): &(usize, f64)| vec![feature_name(model, j), figure(weight)];
    write_table(out, &["feature", "w"], || weights.iter().take(LARGEST_WEIGHTS).map(row))
}

/// Lists the non-zero weights of machine `m`, if it is linear.
fn write_weights(out: &mut dyn Write, model: &Model, m: usize, lines: usize) -> io::Result<()> {
    let machine = model.machine(m);
    let Some(weights) = machine.sparse_weights() else { return Ok(()) };
    write!(out, "\n{}: the non-zeros of w", name(model, m))?;
    if model.kind().is_classification() {
        let [negative, positive] = [-1.0, 1.0].map(|y| figure(y - machine.bias()));
        write!(out, "; the margin's edges are w·x = {negative} and {positive}")?;
    }
    writeln!(out)?;
    let has_names = model.schema().is_some();
    let base = model.index_base().unwrap_or(IndexBase::One) as usize;
    let feature = |j| if has_names { feature_name(model, j) } else { (j + base).to_string() };
    let rows = || weights.iter().map(|&(j, weight)| vec![feature(j), figure(weight)]);
    write_list(out, &[if has_names { "feature" } else { "index" }, "w"], rows, lines, "weights")
}

/// Lists the support vectors of machine `m`, if it has any.
fn write_vectors(out: &mut dyn Write, model: &Model, m: usize, lines: usize) -> io::Result<()> {
    let machine = model.machine(m);
    if machine.support_vectors().len() == 0 {
        return Ok(());
    }
    let knows_rows = machine.stop() != Stop::Given || model.support_vectors().is_none();
    let numbering = if knows_rows { "training row" } else { "their place in LIBSVM's file," };
    writeln!(out, "\n{}: the support vectors, by {numbering} from 0", name(model, m))?;
    let row = |v: SupportVector| {
        vec![v.row().to_string(), format!("{:+}", v.coefficient().signum()), figure(v.alpha())]
    };
    let header = ["row", if model.kind().is_classification() { "y" } else { "sign" }, "α"];
    write_list(out, &header, || machine.support_vectors().map(row), lines, "support vectors")
}

/// Writes a table of at most `lines` rows, and says how many more of `what` there are.
fn write_list<I: ExactSizeIterator<Item = Vec<String>>>(
    out: &mut dyn Write,
    header: &[&str],
    rows: impl Fn() -> I,
    lines: usize,
    what: &str,
) -> io::Result<()> {
    write_table(out, header, || rows().take(lines))?;
    if rows().len() > lines { write_omitted(out, rows().len() - lines, what) } else { Ok(()) }
}

fn write_omitted(out: &mut dyn Write, count: usize, what: &str) -> io::Result<()> {
    writeln!(out, "... and {count} more {what}, which --all lists")
}
