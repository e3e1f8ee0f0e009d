//! `widemargin predict`

use std::fmt::Write;

use anyhow::{Context, Result, bail};
use widemargin::{Classifier, Detector, Features, Label, Model, Regressor};

use crate::args::Predict;
use crate::data::Data;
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
    let data = Data::for_model(&model, &args.data, &args.layout, false)?;

    let (x, mut lines) =
        (data.features(), Lines { data: &data, text: String::new(), written: 0, predicted: 0 });
    match &model {
        Model::Classifier(model) => classify(model, &x, args, &mut lines)?,
        Model::Regressor(model) => regress(model, &x, args, &mut lines)?,
        Model::Detector(model) => detect(model, &x, args, &mut lines)?,
        _ => bail!(files::UNKNOWN_KIND),
    }
    lines.skip_to(data.file_rows());
    match destination {
        Some(destination) => files::save(&destination, lines.text.as_bytes()),
        None => terminal::print(&lines.text),
    }
}

/// One line for each of the file's rows.
struct Lines<'a> {
    data: &'a Data,
    text: String,
    written: usize,
    predicted: usize,
}

impl Lines<'_> {
    fn push(&mut self, prediction: &str, figures: &[f64]) -> Result<()> {
        self.skip_to(self.data.place(self.predicted));
        (self.written, self.predicted) = (self.written + 1, self.predicted + 1);
        self.text += prediction;
        figures.iter().try_for_each(|figure| write!(self.text, " {figure:?}"))?;
        Ok(writeln!(self.text)?)
    }

    /// The rows before this one that have no line were dropped.
    fn skip_to(&mut self, place: usize) {
        self.text += &"NA\n".repeat(place - self.written);
        self.written = place;
    }
}

fn classify(
    model: &Classifier<Label>,
    data: &Features<'_>,
    args: &Predict,
    out: &mut Lines<'_>,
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

fn regress(
    model: &Regressor,
    data: &Features<'_>,
    args: &Predict,
    out: &mut Lines<'_>,
) -> Result<()> {
    let scale = model.laplace_scale().filter(|_| args.probabilities);
    model
        .predict(data)?
        .iter()
        .try_for_each(|value| out.push(&format!("{value:?}"), scale.as_slice()))
}

/// Outliers and inliers are printed as the classes −1 and 1 would be.
fn detect(
    model: &Detector,
    data: &Features<'_>,
    args: &Predict,
    out: &mut Lines<'_>,
) -> Result<()> {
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
