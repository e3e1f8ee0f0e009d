//! `widemargin predict`

use std::fmt::Write;

use anyhow::{Context, Result, bail};
use widemargin::io::{Dataset, Reader};
use widemargin::{Classifier, Detector, Label, Model, Regressor};

use crate::args::Predict;
use crate::table::printable;
use crate::{files, terminal};

pub fn run(args: &Predict) -> Result<()> {
    let inputs = [args.model.as_path(), args.data.as_path()];
    let destination =
        args.output.as_deref().map(|path| files::destination(path, &inputs)).transpose()?;
    let model = files::load_model(&args.model)?;
    if args.probabilities && !model.has_probabilities() {
        bail!(
            "the model has no probabilities: train it with --probabilities, or with svm-train -b 1"
        );
    }
    if args.scores && model.kind().is_regression() {
        bail!("a regression has no scores beside its predictions");
    }
    let data = files::read_data_for(&model, &args.data, Reader::new().ignore_labels())?;

    let mut lines = Lines::default();
    match &model {
        Model::Classifier(model) => classify(model, &data, args, &mut lines)?,
        Model::Regressor(model) => regress(model, &data, args, &mut lines)?,
        Model::Detector(model) => detect(model, &data, args, &mut lines)?,
        _ => bail!(files::UNKNOWN_KIND),
    }
    match destination {
        Some(destination) => files::save(&destination, lines.0.as_bytes()),
        None => terminal::print(&lines.0),
    }
}

#[derive(Default)]
struct Lines(String);

impl Lines {
    fn push(&mut self, prediction: &str, figures: &[f64]) -> Result<()> {
        self.0 += prediction;
        figures.iter().try_for_each(|figure| write!(self.0, " {figure:?}"))?;
        Ok(writeln!(self.0)?)
    }
}

fn classify(
    model: &Classifier<Label>,
    data: &Dataset,
    args: &Predict,
    out: &mut Lines,
) -> Result<()> {
    if !args.scores && !args.probabilities {
        return model.predict(data)?.iter().try_for_each(|label| out.push(&printable(label), &[]));
    }
    let figures = if args.scores { model.scores(data)? } else { model.probabilities(data)? };
    figures.chunks(model.classes().len()).try_for_each(|row| {
        let label = if args.scores { model.class_of(row) } else { model.most_probable(row) };
        out.push(&printable(label.context("a row lacks a class's figure")?), row)
    })
}

fn regress(model: &Regressor, data: &Dataset, args: &Predict, out: &mut Lines) -> Result<()> {
    let scale = model.laplace_scale().filter(|_| args.probabilities);
    model
        .predict(data)?
        .iter()
        .try_for_each(|value| out.push(&format!("{value:?}"), scale.as_slice()))
}

/// Outliers and inliers are printed as the classes −1 and 1 would be.
fn detect(model: &Detector, data: &Dataset, args: &Predict, out: &mut Lines) -> Result<()> {
    let chances = args.probabilities.then(|| model.probabilities(data)).transpose()?;
    for (row, value) in model.decision_values(data)?.into_iter().enumerate() {
        let figures = match &chances {
            // These are whole thousandths, and their complements should print as such.
            Some(chances) => vec![(1e3 - 1e3 * chances[row]).round() / 1e3, chances[row]],
            None if args.scores => vec![0.0 - value, value],
            None => Vec::new(),
        };
        out.push(if model.is_inlier(value) { "1" } else { "-1" }, &figures)?;
    }
    Ok(())
}
