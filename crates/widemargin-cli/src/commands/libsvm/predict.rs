//! `widemargin svm-predict`: predicts by LIBSVM's rule, and writes LIBSVM's output file and scores.

use std::fmt::Write;
use std::io;

use anyhow::{Result, ensure};
use gpoint::GPoint;
use widemargin::{IndexBase, Model, Multiclass, Rule};

use super::log;
use super::predictions::{Predictions, accuracy, integer_label, libsvm_order, regression_scores};
use crate::args::libsvm::SvmPredict;
use crate::input::{Source, load_model, read_sparse_for_model};
use crate::output::{files, terminal};

pub fn run(args: &SvmPredict) -> Result<()> {
    let destination = files::destination(&args.output, &[&args.data, &args.model])?;
    let model = match load_model(&args.model)? {
        // LIBSVM has no rule for one-vs-rest, so such a model keeps its own.
        Model::Classifier(model)
            if model.multiclass() == Multiclass::OneVsOne || model.classes().len() < 3 =>
        {
            let order = libsvm_order(&model);
            Model::Classifier(model.with_rule(Rule::Libsvm { order })?)
        }
        other => other,
    };
    let wants_probabilities = args.probabilities == 1;
    ensure!(
        model.has_probabilities() || !wants_probabilities,
        "-b 1 needs a model that was trained for probabilities"
    );
    let base = model.index_base().unwrap_or(IndexBase::One);
    let data = read_sparse_for_model(&model, Source::open(&args.data, true)?, base)?;
    let predictions = Predictions::new(&model, data.features(), wants_probabilities)?;
    files::save_with(&destination, |out| write_file(out, &model, &predictions))?;
    if args.quiet {
        return Ok(());
    }

    let mut text = String::new();
    if model.has_probabilities() && !wants_probabilities {
        text += "The model has probabilities, which -b 1 would give.\n";
    } else if let (Model::Regressor(model), true) = (&model, wants_probabilities) {
        text.extend(model.laplace_scale().map(log::laplace_note));
    }
    let (labels, values) = (data.labels(), &predictions.values);
    if model.kind().is_regression() {
        let [error, correlation] = regression_scores(labels, values)?;
        writeln!(text, "Mean squared error = {error} (regression)")?;
        writeln!(text, "Squared correlation coefficient = {correlation} (regression)")?;
    } else {
        let (correct, percent) = accuracy(labels, values);
        writeln!(text, "Accuracy = {percent}% ({correct}/{}) (classification)", values.len())?;
    }
    terminal::print(&text)
}

fn write_file(out: &mut dyn io::Write, model: &Model, predictions: &Predictions) -> Result<()> {
    let Predictions { values, probabilities } = predictions;
    match model {
        _ if probabilities.is_empty() => {}
        Model::Classifier(model) => {
            let label = |&k: &usize| Ok(format!(" {}", integer_label(&model.classes()[k])?));
            let labels: Result<String> = libsvm_order(model).iter().map(label).collect();
            writeln!(out, "labels{}", labels?)?;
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
