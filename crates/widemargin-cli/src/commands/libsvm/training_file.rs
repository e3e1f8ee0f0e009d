//! The training file of `svm-train`, and a fit on some of its lines.
//!
//! A *line* is a position in the file, and a *row* a position in the training matrix. They differ
//! only under a precomputed kernel, where each line names its row by a serial number.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use widemargin::io::{Dataset, Reader};
use widemargin::{Error, Features, FitOptions, Label, Model, Progress, Rule, Trainer};

use crate::input::Source;
use crate::output::terminal;

/// The largest serial number. A kernel matrix with more rows would be too large to hold as text.
const MAX_SERIAL: f64 = 1e6;

pub struct TrainingFile {
    pub file: Dataset,
    /// Under a precomputed kernel, the first line that names each row.
    line_of_row: Option<Vec<Option<usize>>>,
}

impl TrainingFile {
    pub fn read(path: &Path, is_precomputed: bool) -> Result<Self> {
        let reader = if is_precomputed { Reader::new().serial_numbers() } else { Reader::new() };
        let file = Source::open(path, true)?.read_sparse(reader)?;
        let lines = is_precomputed.then(|| first_lines(&file)).transpose();
        Ok(Self { line_of_row: lines.with_context(|| path.display().to_string())?, file })
    }

    /// LIBSVM's default γ is one over this.
    pub fn largest_index(&self) -> usize {
        (self.file.features().columns() + self.file.index_base() as usize).saturating_sub(1)
    }

    /// Each line's class, which must fit in the 32 bits that LIBSVM's files have for it.
    pub fn classes(&self) -> Result<Vec<i64>> {
        let labels = self.file.class_labels()?;
        if let Some(label) = labels.iter().find(|&&label| i32::try_from(label).is_err()) {
            bail!("the label {label} is beyond the 32 bits that LIBSVM's models have for it");
        }
        Ok(labels)
    }

    fn line_of(&self, row: usize) -> Option<usize> {
        self.line_of_row.as_ref().map_or(Some(row), |lines| lines[row])
    }

    /// A row that the file lacks has no weight, so it may take any label: it gets the first line's.
    pub fn label(&self, row: usize) -> f64 {
        self.file.labels()[self.line_of(row).unwrap_or(0)]
    }

    /// Trains on these lines, by giving every other row a weight of zero.
    pub fn fit(
        &self,
        trainer: &Trainer,
        lines: &[usize],
        class_weights: &BTreeMap<i64, f64>,
        observer: &(impl Fn(&Progress) -> ControlFlow<()> + Sync),
    ) -> Result<Model> {
        let (x, labels) = (self.file.features(), self.file.labels());
        let (is_precomputed, serials) = (self.line_of_row.is_some(), self.file.serial_numbers());
        let row_of = |line: usize| if is_precomputed { serials[line] as usize - 1 } else { line };
        let rows = self.line_of_row.as_ref().map_or(x.rows(), Vec::len);
        let value = |i: usize, j: usize| self.line_of(i).map_or(0.0, |line| x.row(line).get(j));
        let x = if is_precomputed { Features::from_fn(rows, rows, &value)? } else { x };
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

/// LIBSVM orders the classes by first appearance, except that +1 precedes −1 if they are alone.
fn label_order(classes: &[Label], labels: impl Iterator<Item = Label>) -> Vec<usize> {
    if classes == [Label::Integer(-1), Label::Integer(1)] {
        return vec![1, 0];
    }
    let mut seen = BTreeSet::new();
    let positions = labels.filter_map(|label| classes.binary_search(&label).ok());
    positions.filter(|&k| seen.insert(k)).collect()
}

/// The file may hold any of the matrix's rows, in any order. A repeated row counts twice.
fn first_lines(file: &Dataset) -> Result<Vec<Option<usize>>> {
    let (largest, mut lines) = (MAX_SERIAL.min(file.features().columns() as f64), Vec::new());
    let labels = file.labels();
    for (line, &serial) in file.serial_numbers().iter().enumerate() {
        ensure!(
            serial.fract() == 0.0 && (1.0..=largest).contains(&serial),
            "row {line}, counted from 0, must start with `0:serial` for a precomputed kernel, with a serial number from 1 to {largest}"
        );
        lines.resize(lines.len().max(serial as usize), None);
        let first: usize = *lines[serial as usize - 1].get_or_insert(line);
        ensure!(labels[first] == labels[line], "serial number {serial} has two labels");
    }
    Ok(lines)
}
