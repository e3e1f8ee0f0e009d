//! `widemargin predict`

use std::io::Write;

use anyhow::{Context, Result, bail};
use widemargin::{Classifier, Destination, Detector, Features, Label, Model, Regressor};

use crate::args::Predict;
use crate::input::Data;
use crate::output::files;
use crate::output::table::printable;
use crate::output::terminal;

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

    let (x, lines) = (data.features(), Lines { data: &data, destination });
    match &model {
        Model::Classifier(model) => classify(model, &x, args, &lines),
        Model::Regressor(model) => regress(model, &x, args, &lines),
        Model::Detector(model) => detect(model, &x, args, &lines),
        _ => bail!(files::UNKNOWN_KIND),
    }
}

/// One line for each of the file's rows.
struct Lines<'a> {
    data: &'a Data,
    destination: Option<Destination>,
}

impl Lines<'_> {
    /// `of_row` gives a row's prediction, and the figures that follow it.
    fn write(&self, of_row: impl Fn(usize) -> Result<(String, Vec<f64>)>) -> Result<()> {
        let body = |out: &mut dyn Write| {
            let mut rows = (0..self.data.features().rows()).peekable();
            for place in 0..self.data.file_rows() {
                let (prediction, figures) = match rows.next_if(|&row| self.data.place(row) == place)
                {
                    Some(row) => of_row(row)?,
                    // The row was dropped.
                    None => ("NA".to_owned(), Vec::new()),
                };
                out.write_all(prediction.as_bytes())?;
                figures.iter().try_for_each(|figure| write!(out, " {figure:?}"))?;
                writeln!(out)?;
            }
            Ok(())
        };
        match &self.destination {
            Some(destination) => files::save_with(destination, body),
            None => terminal::print_with(body),
        }
    }
}

fn classify(
    model: &Classifier<Label>,
    data: &Features<'_>,
    args: &Predict,
    lines: &Lines<'_>,
) -> Result<()> {
    if !args.scores && !args.probabilities {
        let labels = model.predict(data)?;
        return lines.write(|row| Ok((printable(&labels[row]), Vec::new())));
    }
    let figures = if args.scores { model.scores(data)? } else { model.probabilities(data)? };
    let classes = model.classes().len();
    lines.write(|row| {
        let row = &figures[row * classes..][..classes];
        let label = if args.scores { model.class_of(row) } else { model.most_probable(row) };
        Ok((printable(label.context("a row lacks a class's figure")?), row.to_vec()))
    })
}

fn regress(
    model: &Regressor,
    data: &Features<'_>,
    args: &Predict,
    lines: &Lines<'_>,
) -> Result<()> {
    let scale = model.laplace_scale().filter(|_| args.probabilities);
    let values = model.predict(data)?;
    lines.write(|row| Ok((format!("{:?}", values[row]), Vec::from_iter(scale))))
}

/// Outliers and inliers are printed as the classes −1 and 1 would be.
fn detect(model: &Detector, data: &Features<'_>, args: &Predict, lines: &Lines<'_>) -> Result<()> {
    let chances = args.probabilities.then(|| model.probabilities(data)).transpose()?;
    let values = model.decision_values(data)?;
    lines.write(|row| {
        let value = values[row];
        let figures = match &chances {
            // These are whole thousandths, and their complements should print as such.
            Some(chances) => vec![(1e3 - 1e3 * chances[row]).round() / 1e3, chances[row]],
            None if args.scores => vec![0.0 - value, value],
            None => Vec::new(),
        };
        Ok((if model.is_inlier(value) { "1" } else { "-1" }.to_owned(), figures))
    })
}
