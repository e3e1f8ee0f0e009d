//! `widemargin svm-predict`

use std::fmt::Write;

use anyhow::{Result, ensure};
use gpoint::GPoint;
use widemargin::{Model, Multiclass, Rule};

use super::args::SvmPredict;
use super::{Predictions, accuracy, errors, log, order};
use crate::data::{self, Source};
use crate::{files, terminal};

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
    files::save(&destination, output(&model, &found)?.as_bytes())?;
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

fn output(model: &Model, Predictions { values, probabilities }: &Predictions) -> Result<String> {
    let mut text = match model {
        _ if probabilities.is_empty() => String::new(),
        Model::Classifier(model) => {
            let labels = order(model)
                .into_iter()
                .map(|k| Ok(format!(" {}", files::integer(&model.classes()[k])?)));
            format!("labels{}\n", labels.collect::<Result<String>>()?)
        }
        _ => "label normal outlier\n".to_owned(),
    };
    for (row, &value) in values.iter().enumerate() {
        write!(text, "{:.17}", GPoint(value))?;
        probabilities
            .get(row)
            .into_iter()
            .flatten()
            .try_for_each(|&p| write!(text, " {}", GPoint(p)))?;
        text.push('\n');
    }
    Ok(text)
}
