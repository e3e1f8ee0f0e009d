//! `widemargin predict`: prints a prediction for each row, with scores or probabilities on request.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};
use widemargin::{Classifier, Detector, Features, Label, Model};

use crate::args::Predict;
use crate::input::{Data, UNKNOWN_KIND, load_model};
use crate::output::{files, printable, terminal};

/// Gives a row's prediction, and the numbers that follow it on its line.
type Predictor<'a> = Box<dyn Fn(usize) -> Result<(String, Vec<f64>)> + 'a>;

pub fn run(args: &Predict) -> Result<()> {
    let inputs = [args.model.as_path(), args.data.as_path()];
    let destination =
        args.output.as_deref().map(|path| files::destination(path, &inputs)).transpose()?;
    let model = load_model(&args.model)?;
    ensure!(
        !args.probabilities || model.has_probabilities(),
        "the model has no probabilities: train it with --probabilities, or with svm-train -b 1"
    );
    if args.scores && model.kind().is_regression() {
        bail!("a regression has no scores beside its predictions");
    }
    let data = Data::for_model(&model, &args.data, &args.reading, false)?;

    let x = &data.features();
    let predict: Predictor<'_> = match &model {
        Model::Classifier(model) => classify(model, x, args)?,
        Model::Regressor(model) => {
            let scale = model.laplace_scale().filter(|_| args.probabilities);
            let values = model.predict(x)?;
            Box::new(move |row| Ok((format!("{:?}", values[row]), Vec::from_iter(scale))))
        }
        Model::Detector(model) => detect(model, x, args)?,
        _ => bail!(UNKNOWN_KIND),
    };
    match destination {
        Some(destination) => files::save_with(&destination, |out| write(out, &data, &predict)),
        None => terminal::print_with(|out| write(out, &data, &predict)),
    }
}

/// Writes one line for each row of the file, so that the output lines up with the input.
fn write(out: &mut dyn Write, data: &Data, predict: &Predictor<'_>) -> Result<()> {
    let mut rows = (0..data.features().rows()).peekable();
    for file_row in 0..data.file_rows() {
        let row = rows.next_if(|&row| data.file_row(row) == file_row);
        // A row that the reader dropped for a missing value has no prediction.
        let (prediction, figures) = row.map_or_else(|| Ok(("NA".into(), vec![])), predict)?;
        out.write_all(prediction.as_bytes())?;
        figures.iter().try_for_each(|figure| write!(out, " {figure:?}"))?;
        writeln!(out)?;
    }
    Ok(())
}

fn classify<'a>(
    model: &'a Classifier<Label>,
    x: &Features<'_>,
    args: &'a Predict,
) -> Result<Predictor<'a>> {
    if !args.scores && !args.probabilities {
        let labels = model.predict(x)?;
        return Ok(Box::new(move |row| Ok((printable(&labels[row]), Vec::new()))));
    }
    let figures = if args.scores { model.scores(x)? } else { model.probabilities(x)? };
    let classes = model.classes().len();
    Ok(Box::new(move |row| {
        let row = &figures[row * classes..][..classes];
        let label = if args.scores { model.class_of(row) } else { model.most_probable(row) };
        Ok((printable(label.context("a row lacks a class's figure")?), row.to_vec()))
    }))
}

/// Outliers and inliers are printed as the classes −1 and 1 would be.
fn detect<'a>(model: &'a Detector, x: &Features<'_>, args: &'a Predict) -> Result<Predictor<'a>> {
    let probabilities = args.probabilities.then(|| model.probabilities(x)).transpose()?;
    let values = model.decision_values(x)?;
    Ok(Box::new(move |row| {
        let value = values[row];
        let figures = match &probabilities {
            // The probabilities are whole thousandths, so their complements are rounded to match.
            Some(inlier) => vec![(1e3 - 1e3 * inlier[row]).round() / 1e3, inlier[row]],
            None if args.scores => vec![0.0 - value, value],
            None => Vec::new(),
        };
        Ok((if model.is_inlier(value) { "1" } else { "-1" }.to_owned(), figures))
    }))
}
