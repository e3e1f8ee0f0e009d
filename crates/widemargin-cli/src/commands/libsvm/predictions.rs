//! `svm-train` and `svm-predict`: LIBSVM's two programs, translated onto the library.

use anyhow::{Context, Result, bail};
use gpoint::GPoint;
use widemargin::{Features, Label, Model};

use crate::output::files;
use crate::report::residuals::Residuals;

/// A number for each row, as LIBSVM predicts it, and each row's probabilities in the order of its labels.
pub struct Predictions {
    pub values: Vec<f64>,
    pub probabilities: Vec<f64>,
}

impl Predictions {
    pub fn new(model: &Model, x: Features<'_>, with_probabilities: bool) -> Result<Self> {
        let mut probabilities = Vec::new();
        let values = match model {
            Model::Classifier(model) if with_probabilities => {
                let order = order(model);
                probabilities = model.probabilities(&x)?;
                let label = |row: &mut [f64]| {
                    let label = model.most_probable(row).context("a row lacks a probability")?;
                    let reordered: Vec<f64> = order.iter().map(|&k| row[k]).collect();
                    row.copy_from_slice(&reordered);
                    number(label)
                };
                probabilities.chunks_mut(order.len()).map(label).collect::<Result<_>>()?
            }
            Model::Classifier(model) => {
                model.predict(&x)?.iter().map(number).collect::<Result<_>>()?
            }
            Model::Regressor(model) => model.predict(&x)?,
            Model::Detector(model) => {
                if with_probabilities {
                    probabilities
                        .extend(model.probabilities(&x)?.into_iter().flat_map(|p| [p, 1.0 - p]));
                }
                let sign = |value: f64| if value > 0.0 { 1.0 } else { -1.0 };
                model.decision_values(&x)?.into_iter().map(sign).collect()
            }
            _ => bail!(files::UNKNOWN_KIND),
        };
        Ok(Self { values, probabilities })
    }
}

/// The positions in `classes()` of LIBSVM's labels, in its order. Our own models take the sorted one.
pub fn order(model: &widemargin::Classifier<Label>) -> Vec<usize> {
    match model.rule() {
        widemargin::Rule::Libsvm { order } => order.clone(),
        _ => (0..model.classes().len()).collect(),
    }
}

pub fn number(label: &Label) -> Result<f64> {
    Ok(files::integer(label)? as f64)
}

/// How many predictions are right, and that as a percentage in C's `%g`.
pub fn accuracy(labels: &[f64], predicted: &[f64]) -> (usize, GPoint<f64>) {
    let correct = labels.iter().zip(predicted).filter(|(label, value)| label == value).count();
    (correct, GPoint(100.0 * correct as f64 / labels.len() as f64))
}

/// The mean squared error and the squared correlation, in C's `%g`.
pub fn errors(targets: &[f64], predicted: &[f64]) -> [GPoint<f64>; 2] {
    let residuals = Residuals::new(targets, predicted);
    [residuals.mean_squared, residuals.squared_correlation()].map(GPoint)
}
