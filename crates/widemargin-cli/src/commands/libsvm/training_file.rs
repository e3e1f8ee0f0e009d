//! `svm-train`'s data, and a fit on some of its rows.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use anyhow::{Context, Result, bail, ensure};
use widemargin::io::{Dataset, Reader};
use widemargin::{Error, Features, FitOptions, Label, Model, Progress, Rule};

use crate::estimator::trainer::Trainer;
use crate::input::Source;
use crate::output::terminal;

/// A kernel matrix in text could not be this large.
const MAX_SERIAL: f64 = 1e6;

pub struct Data {
    pub file: Dataset,
    /// Under a precomputed kernel, each line's row of the matrix, and each such row's line.
    serials: Option<(Vec<usize>, Vec<Option<usize>>)>,
}

impl Data {
    pub fn read(path: &std::path::Path, is_precomputed: bool) -> Result<Self> {
        let reader = if is_precomputed { Reader::new().serial_numbers() } else { Reader::new() };
        let file = Source::libsvm(path)?.sparse(reader, true)?;
        let serials = is_precomputed.then(|| serials(&file)).transpose();
        Ok(Self { serials: serials.with_context(|| path.display().to_string())?, file })
    }

    /// LIBSVM's default γ is one over this.
    pub fn largest_index(&self) -> usize {
        (self.file.features().columns() + self.file.index_base() as usize).saturating_sub(1)
    }

    /// The labels as classes that LIBSVM's files can hold.
    pub fn classes(&self) -> Result<Vec<i64>> {
        let labels = self.file.class_labels()?;
        match labels.iter().find(|&&label| i32::try_from(label).is_err()) {
            Some(label) => {
                bail!("the label {label} is beyond the 32 bits that LIBSVM's models have for it")
            }
            None => Ok(labels),
        }
    }

    fn line_of(&self, row: usize) -> Option<usize> {
        self.serials.as_ref().map_or(Some(row), |(_, lines)| lines[row])
    }

    /// The label of a training row. One that the file lacks has no weight, and may have any.
    pub fn label(&self, row: usize) -> f64 {
        self.file.labels()[self.line_of(row).unwrap_or(0)]
    }

    /// Trains on these lines. The others have no weight.
    pub fn fit(
        &self,
        trainer: &Trainer,
        lines: &[usize],
        class_weights: &BTreeMap<i64, f64>,
        observer: &(impl Fn(&Progress) -> ControlFlow<()> + Sync),
    ) -> Result<Model> {
        let (x, labels) = (self.file.features(), self.file.labels());
        let row_of = |line: usize| self.serials.as_ref().map_or(line, |(rows, _)| rows[line]);
        let rows = self.serials.as_ref().map_or(x.rows(), |(_, lines)| lines.len());
        let value = |i: usize, j: usize| self.line_of(i).map_or(0.0, |line| x.row(line).get(j));
        let x = if self.serials.is_some() { Features::from_fn(rows, rows, &value)? } else { x };
        let y: Vec<f64> = (0..rows).map(|row| self.label(row)).collect();
        let mut weights = vec![0.0; rows];
        lines.iter().for_each(|&line| weights[row_of(line)] += 1.0);
        let options = FitOptions::new().sample_weights(&weights).observer(observer);

        Ok(match trainer {
            Trainer::Svr(svr) => Model::Regressor(svr.fit_with(&x, &y, options)?),
            Trainer::OneClass(one_class) => {
                Model::Detector(match one_class.fit_with(&x, options) {
                    Err(error @ Error::TooFewRows { .. }) => {
                        terminal::warn(&format!("{error}; the model has none"));
                        one_class.clone().probabilities(false).fit_with(&x, options)?
                    }
                    outcome => outcome?,
                })
            }
            Trainer::Svc(svc) => {
                let class = |label: f64| Label::Integer(label as i64);
                let factors: Vec<_> =
                    class_weights.iter().map(|(&label, &c)| (label.into(), c)).collect();
                let options = FitOptions::new().sample_weights(&weights).observer(observer);
                let y: Vec<Label> = y.into_iter().map(class).collect();
                let model = svc.fit_with(&x, &y, options.class_weights(&factors))?;
                let order =
                    label_order(model.classes(), lines.iter().map(|&line| class(labels[line])));
                Model::Classifier(model.with_rule(Rule::Libsvm { order })?)
            }
        })
    }
}

/// The classes by first appearance, except that of −1 and +1 alone, +1 always comes first.
fn label_order(classes: &[Label], labels: impl Iterator<Item = Label>) -> Vec<usize> {
    if classes == [Label::Integer(-1), Label::Integer(1)] {
        return vec![1, 0];
    }
    let mut seen = BTreeSet::new();
    labels
        .filter_map(|label| classes.binary_search(&label).ok())
        .filter(|&k| seen.insert(k))
        .collect()
}

/// The file may hold any of the matrix's rows, in any order. One that is repeated counts twice.
fn serials(file: &Dataset) -> Result<(Vec<usize>, Vec<Option<usize>>)> {
    let (largest, mut lines) = (MAX_SERIAL.min(file.features().columns() as f64), Vec::new());
    let row = |(line, &serial): (usize, &f64)| {
        ensure!(
            serial.fract() == 0.0 && (1.0..=largest).contains(&serial),
            "row {line}, counted from 0, must start with `0:serial` for a precomputed kernel, with a serial number from 1 to {largest}"
        );
        lines.resize(lines.len().max(serial as usize), None);
        let first: usize = *lines[serial as usize - 1].get_or_insert(line);
        ensure!(
            file.labels()[first] == file.labels()[line],
            "serial number {serial} has two labels"
        );
        Ok(serial as usize - 1)
    };
    let rows = file.serial_numbers().iter().enumerate().map(row).collect::<Result<_>>()?;
    Ok((rows, lines))
}
