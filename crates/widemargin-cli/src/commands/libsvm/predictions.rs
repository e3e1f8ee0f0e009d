//! Predictions and their scores in LIBSVM's form, for `svm-predict` and `svm-train -v`.

use anyhow::{Context, Result, bail};
use gpoint::GPoint;
use widemargin::{Classifier, Evaluation, Features, Label, Model};

use crate::input::UNKNOWN_KIND;

/// Each row's prediction as a number, and on request its probabilities in LIBSVM's class order.
pub struct Predictions {
    pub values: Vec<f64>,
    pub probabilities: Vec<f64>,
}

impl Predictions {
    pub fn new(model: &Model, x: Features<'_>, with_probabilities: bool) -> Result<Self> {
        let mut probabilities = Vec::new();
        let values = match model {
            Model::Classifier(model) if with_probabilities => {
                let order = libsvm_order(model);
                probabilities = model.probabilities(&x)?;
                let label = |row: &mut [f64]| {
                    let label = model.most_probable(row).context("a row lacks a probability")?;
                    let reordered: Vec<f64> = order.iter().map(|&k| row[k]).collect();
                    row.copy_from_slice(&reordered);
                    Ok(integer_label(label)? as f64)
                };
                probabilities.chunks_mut(order.len()).map(label).collect::<Result<_>>()?
            }
            Model::Classifier(model) => {
                let number = |label| Ok(integer_label(label)? as f64);
                model.predict(&x)?.iter().map(number).collect::<Result<_>>()?
            }
            Model::Regressor(model) => model.predict(&x)?,
            Model::Detector(model) => {
                if with_probabilities {
                    let inlier = model.probabilities(&x)?;
                    probabilities.extend(inlier.into_iter().flat_map(|p| [p, 1.0 - p]));
                }
                let sign = |value: f64| if value > 0.0 { 1.0 } else { -1.0 };
                model.decision_values(&x)?.into_iter().map(sign).collect()
            }
            _ => bail!(UNKNOWN_KIND),
        };
        Ok(Self { values, probabilities })
    }
}

/// LIBSVM's order of the classes, as positions in `classes()`. For a native model it is sorted.
pub fn libsvm_order(model: &Classifier<Label>) -> Vec<usize> {
    model.rule().libsvm_order(model.classes().len())
}

pub fn integer_label(label: &Label) -> Result<i64> {
    i64::try_from(label.clone())
        .context("the model's classes are not numbers, as a LIBSVM file's labels are")
}

/// The number of correct predictions, and the accuracy as a percentage in C's `%g` format.
pub fn accuracy(labels: &[f64], predicted: &[f64]) -> (usize, GPoint<f64>) {
    let correct = labels.iter().zip(predicted).filter(|(label, value)| label == value).count();
    (correct, GPoint(100.0 * correct as f64 / labels.len() as f64))
}

/// The mean squared error and the squared correlation, in C's `%g` format.
pub fn regression_scores(targets: &[f64], predicted: &[f64]) -> Result<[GPoint<f64>; 2]> {
    let evaluation = Evaluation::of_targets(targets, predicted.to_vec())?;
    let scores = [evaluation.mean_squared_error(), evaluation.squared_correlation()];
    Ok(scores.map(|score| GPoint(score.unwrap_or(f64::NAN))))
}
