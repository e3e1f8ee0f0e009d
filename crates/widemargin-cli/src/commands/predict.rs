//! `widemargin predict`: prints a prediction for each row, with scores or probabilities on request.

use std::collections::BTreeSet;
use std::io::Write;
use std::iter::once;

use anyhow::{Context, Result, bail, ensure};
use widemargin::{Classifier, Detector, Features, Label, Model};

use crate::args::{Predict, PredictionFormat};
use crate::input::{Data, Source, UNKNOWN_KIND, load_model};
use crate::output::{files, printable, spreadsheet, terminal};

/// Gives a row's prediction, and the numbers that follow it on its line.
type Predictor<'a> = Box<dyn Fn(usize) -> Result<(String, Vec<f64>)> + 'a>;

pub fn run(args: &Predict) -> Result<()> {
    let is_csv = args.format == PredictionFormat::Csv;
    ensure!(is_csv || args.keep.is_empty(), "--keep needs --format csv");
    let inputs = [args.model.as_path(), args.data.as_path()];
    let destination =
        args.output.as_deref().map(|path| files::destination(path, &inputs)).transpose()?;
    let model = load_model(&args.model)?;
    ensure!(
        !args.probabilities || model.has_probabilities(),
        "the model has no probabilities: train it with --probabilities, or with svm-train -b 1"
    );
    if let Some(expected) = args.kernel.filter(|&it| it != model.kernel().family()) {
        bail!(
            "the model's kernel is {}, and not {}",
            model.kernel().family().name(),
            expected.name()
        );
    }
    if args.scores && model.kind().is_regression() {
        bail!("a regression has no scores beside its predictions");
    }
    let source = Source::open(&args.data, false)?;
    let data = Data::for_model_keeping((&model).into(), source, &args.reading, &args.keep)?;
    let header = is_csv.then(|| header(&model, &data, args)).transpose()?;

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
    let write = |out: &mut dyn Write| match &header {
        Some(header) => write_csv(out, header, &data, &predict),
        None => write_text(out, &data, &predict),
    };
    match destination {
        Some(destination) => files::save_with(&destination, write),
        None => terminal::print_with(write),
    }
}

/// For each row of the file, so that the output lines up with the input, its number among the
/// features. A row that the reader dropped for a missing value has none.
fn file_rows(data: &Data) -> impl Iterator<Item = Option<usize>> {
    let mut rows = (0..data.features().rows()).peekable();
    (0..data.file_rows()).map(move |file_row| rows.next_if(|&row| data.file_row(row) == file_row))
}

fn write_text(out: &mut dyn Write, data: &Data, predict: &Predictor<'_>) -> Result<()> {
    for row in file_rows(data) {
        let (prediction, figures) = row.map_or_else(|| Ok(("NA".into(), vec![])), predict)?;
        out.write_all(printable(prediction).as_bytes())?;
        figures.iter().try_for_each(|figure| write!(out, " {figure:?}"))?;
        writeln!(out)?;
    }
    Ok(())
}

fn header(model: &Model, data: &Data, args: &Predict) -> Result<Vec<String>> {
    let prefix = if args.scores { "score" } else { "p" };
    let figures = match model {
        _ if !args.scores && !args.probabilities => Vec::new(),
        Model::Classifier(model) => {
            model.classes().iter().map(|class| format!("{prefix}_{class}")).collect()
        }
        Model::Regressor(_) => vec!["laplace_scale".to_owned()],
        _ => vec![format!("{prefix}_-1"), format!("{prefix}_1")],
    };
    let kept = data.table().into_iter().flat_map(|table| table.copied_headings()).cloned();
    let (header, mut seen) =
        (Vec::from_iter(kept.chain(["prediction".to_owned()]).chain(figures)), BTreeSet::new());
    if let Some(name) = header.iter().find(|&name| !seen.insert(name)) {
        bail!("with this --keep, two columns would be called `{}`", printable(name));
    }
    Ok(header)
}

fn write_csv(
    out: &mut dyn Write,
    header: &[String],
    data: &Data,
    predict: &Predictor<'_>,
) -> Result<()> {
    let record = |(file_row, row): (usize, Option<usize>)| {
        let kept = data.table().into_iter().flat_map(|table| table.copied_cells(file_row));
        let mut cells = Vec::from_iter(kept.map(String::from));
        if let Some((prediction, figures)) = row.map(predict).transpose()? {
            cells
                .extend(once(prediction).chain(figures.iter().map(|figure| format!("{figure:?}"))));
        }
        cells.resize(header.len(), String::new());
        Ok(cells)
    };
    spreadsheet::write_rows(
        out,
        once(Ok(header.to_vec())).chain(file_rows(data).enumerate().map(record)),
    )
}

fn classify<'a>(
    model: &'a Classifier<Label>,
    x: &Features<'_>,
    args: &'a Predict,
) -> Result<Predictor<'a>> {
    if !args.scores && !args.probabilities {
        let labels = model.predict(x)?;
        return Ok(Box::new(move |row| Ok((labels[row].to_string(), Vec::new()))));
    }
    let figures = if args.scores { model.scores(x)? } else { model.probabilities(x)? };
    let classes = model.classes().len();
    Ok(Box::new(move |row| {
        let row = &figures[row * classes..][..classes];
        let label = if args.scores { model.class_of(row) } else { model.most_probable(row) };
        Ok((label.context("a row lacks a class's figure")?.to_string(), row.to_vec()))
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
