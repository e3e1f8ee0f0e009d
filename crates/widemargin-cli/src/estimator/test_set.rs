//! The rows that `train` and `tune` test their model on, and which no earlier step sees.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use widemargin::{Kind, Model};

use crate::args::{ReadFlags, TestFlags, TrainingFlags};
use crate::input::{Data, ModelInput, Truth};
use crate::output::files;
use crate::report::evaluation::EvaluationReport;

/// Checks the flags before any data is read. Returns the data files, which no output may replace.
pub fn inputs<'a>(testing: &'a TestFlags, training: &'a TrainingFlags) -> Result<Vec<&'a Path>> {
    ensure!(
        !testing.is_given() || training.fit.kind != Kind::OneClass || training.fit.normal.is_some(),
        "a one-class machine has no labels to be tested by (--normal LABEL tests it against the other labels)"
    );
    ensure!(
        !testing.test.as_ref().is_some_and(|test| files::are_same(test, &training.data)),
        "--test names the training data, which makes no test (--holdout keeps some of its rows out)"
    );
    Ok([&training.data].into_iter().chain(&testing.test).map(AsRef::as_ref).collect())
}

/// Reads the file of `--test` as the model of these `training` rows will need it, and checks its labels.
/// `had_header` tells whether the training file had one.
pub fn read(
    path: &Path,
    training: &Data,
    [had_header, is_precomputed]: [bool; 2],
    flags: &TrainingFlags,
) -> Result<Data> {
    // The schema names the columns, and the test file need not have those that training left out.
    let reading = ReadFlags { label: None, ignore: Vec::new(), ..flags.reading.clone() };
    let input = ModelInput::of_training_rows(training.features(), is_precomputed);
    let mut test = Data::for_model(input, path, &reading, true);
    if reading.skip_lines > Some(0) {
        // If its header was skipped, the columns would silently go by their positions.
        let with_header = |test: Data| {
            ensure!(test.has_header() || !had_header, "{} then has no header", path.display());
            Ok(test)
        };
        test = test.and_then(with_header).context("--skip-lines also applies to --test");
    }
    let test = test?;
    if flags.fit.kind.is_regression() {
        test.targets().map(drop)
    } else {
        test.classes().map(drop)
    }?;
    Ok(test)
}

pub fn evaluate(
    model: &Model,
    data: &Data,
    normal: Option<&str>,
    positive: Option<&str>,
) -> Result<EvaluationReport> {
    let truth = Truth::new(model, data, normal, positive)?;
    let evaluation = truth.evaluate(model, data.features(), true)?;
    Ok(match truth {
        Truth::Targets(_) => EvaluationReport::new(evaluation, Vec::new(), None),
        Truth::Classes(classes) => EvaluationReport::new(evaluation, classes.all, classes.original),
    })
}

pub fn write_text(out: &mut dyn Write, report: Option<&EvaluationReport>) -> io::Result<()> {
    let Some(report) = report else { return Ok(()) };
    writeln!(out, "\ntested on {} rows that it has not seen:", report.rows())?;
    report.write_text(out)
}
