//! `widemargin svm-predict`

use std::fmt::Write;
use std::io;

use anyhow::{Result, ensure};
use gpoint::GPoint;
use widemargin::{Model, Multiclass, Rule};

use super::log;
use super::predictions::{Predictions, accuracy, errors, order};
use crate::args::libsvm::SvmPredict;
use crate::input::{self as data, Source};
use crate::output::files;
use crate::output::terminal;

pub fn run(args: &SvmPredict) -> Result<()> {
    let destination = files::destination(&args.output, &[&args.data, &args.model])?;
    let model = match files::load_model(&args.model)? {
        // LIBSVM has no rule for one-vs-rest.
        Model::Classifier(model)
            if model.multiclass() == Multiclass::OneVsOne || model.classes().len() < 3 =>
        {
            let order = order(&model);
            Model::Classifier(model.with_rule(Rule::Libsvm { order })?)
        }
        other => other,
    };
    let wants_probabilities = args.probabilities == 1;
    ensure!(
        model.has_probabilities() || !wants_probabilities,
        "-b 1 needs a model that was trained for probabilities"
    );
    let data = data::sparse_for(&model, Source::libsvm(&args.data)?, true)?;
    let found = Predictions::new(&model, data.features(), wants_probabilities)?;
    files::save_with(&destination, |out| output(out, &model, &found))?;
    if args.quiet {
        return Ok(());
    }

    let mut text = match &model {
        Model::Regressor(model) if wants_probabilities => model.laplace_scale().map(log::laplace),
        _ if model.has_probabilities() && !wants_probabilities => {
            Some("The model has probabilities, which -b 1 would give.\n".to_owned())
        }
        _ => None,
    }
    .unwrap_or_default();
    if model.kind().is_regression() {
        let [error, correlation] = errors(data.labels(), &found.values);
        writeln!(text, "Mean squared error = {error} (regression)")?;
        writeln!(text, "Squared correlation coefficient = {correlation} (regression)")?;
    } else {
        let ((correct, percent), rows) =
            (accuracy(data.labels(), &found.values), found.values.len());
        writeln!(text, "Accuracy = {percent}% ({correct}/{rows}) (classification)")?;
    }
    terminal::print(&text)
}

fn output(out: &mut dyn io::Write, model: &Model, found: &Predictions) -> Result<()> {
    let Predictions { values, probabilities } = found;
    match model {
        _ if probabilities.is_empty() => {}
        Model::Classifier(model) => {
            let labels = order(model)
                .into_iter()
                .map(|k| Ok(format!(" {}", files::integer(&model.classes()[k])?)));
            writeln!(out, "labels{}", labels.collect::<Result<String>>()?)?;
        }
        _ => writeln!(out, "label normal outlier")?,
    }
    let mut rows = probabilities.chunks((probabilities.len() / values.len().max(1)).max(1));
    for &value in values {
        write!(out, "{:.17}", GPoint(value))?;
        rows.next().into_iter().flatten().try_for_each(|&p| write!(out, " {}", GPoint(p)))?;
        writeln!(out)?;
    }
    Ok(())
}
