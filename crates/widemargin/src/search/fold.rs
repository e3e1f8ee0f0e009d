//! What a search is to predict, and the training problems that this poses in each fold.

use crate::problem::{ClassRows, Decomposition, Subproblem};
use crate::tuning::{BYTES_PER_MACHINE, BYTES_PER_TERM};
use crate::{Error, FitOptions, Multiclass};

/// The label and the weight of every row.
pub(crate) struct Targets {
    pub(crate) labels: Labels,
    /// The sample weights, with 0 for the rows of a class that is left out.
    pub(crate) weights: Vec<f64>,
}

pub(crate) enum Labels {
    Classes {
        /// Each row's class, by number.
        y: Vec<usize>,
        count: usize,
        class_weights: Vec<(usize, f64)>,
        balanced: bool,
        multiclass: Multiclass,
    },
    Regression(Vec<f64>),
}

/// A fold's problems, as a fit on its training rows alone would pose them at `C = 1`.
pub(super) struct SearchFold {
    /// The sample weights, with 0 for the rows that it does not train on.
    pub(super) weights: Vec<f64>,
    pub(super) test: Vec<usize>,
    pub(super) decomposition: Decomposition,
    /// For each class that it trains on, that class's number in the whole search.
    pub(super) classes: Vec<usize>,
}

impl Targets {
    pub(super) fn fold(&self, training: Vec<usize>, test: Vec<usize>) -> Result<SearchFold, Error> {
        let mut weights = vec![0.0; self.weights.len()];
        training.into_iter().for_each(|row| weights[row] = self.weights[row]);
        let (decomposition, classes) = match self.labels {
            Labels::Classes { ref y, ref class_weights, balanced, multiclass, .. } => {
                let options = FitOptions { class_weights, balanced, ..FitOptions::new() };
                let (rows, classes) = ClassRows::new(y, 1.0, &options.sample_weights(&weights))?;
                if classes.len() < 2 {
                    return Err(Error::Folds("each must train on at least two classes"));
                }
                (Decomposition::Classes(rows, multiclass.sides(classes.len())), classes)
            }
            Labels::Regression(ref y) => {
                let options = FitOptions::new().sample_weights(&weights);
                (Decomposition::Single(Subproblem::regression(y, 1.0, &options)?), Vec::new())
            }
        };
        Ok(SearchFold { weights, test, decomposition, classes })
    }

    /// The number of classes, or 0 in a regression.
    pub(super) fn classes(&self) -> usize {
        if let Labels::Classes { count, .. } = self.labels { count } else { 0 }
    }

    /// The target or class number of each of these rows, with its weight.
    pub(super) fn of_rows(&self, rows: &[usize]) -> Vec<(f64, f64)> {
        let label = |row: usize| match &self.labels {
            Labels::Classes { y, .. } => y[row] as f64,
            Labels::Regression(y) => y[row],
        };
        rows.iter().map(|&row| (label(row), self.weights[row])).collect()
    }
}

impl SearchFold {
    pub(super) fn machines(&self) -> usize {
        self.decomposition.machines()
    }

    /// A regression, which has no classes, has two variables for each row.
    pub(super) fn variables_per_row(&self) -> usize {
        if self.classes.is_empty() { 2 } else { 1 }
    }

    /// The most bytes that its trained machines take for one cell.
    pub(super) fn model_bytes(&self) -> usize {
        let terms: usize = self.decomposition.sizes().sum();
        BYTES_PER_TERM * terms + BYTES_PER_MACHINE * self.machines()
    }
}
