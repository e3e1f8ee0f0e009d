//! What a search is to predict, and the training problems that this poses in each fold.

use crate::problem::{ClassRows, Decomposition, Subproblem};
use crate::tuning::{BYTES_PER_MACHINE, BYTES_PER_TERM};
use crate::{Error, FitOptions, Folds, Multiclass};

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
    /// Whether each row is an outlier, which a one-class model is tested on but does not train on.
    Outliers(Vec<bool>),
}

/// A fold's problems, as a fit on its training rows alone would pose them at `C = 1`.
pub(super) struct SearchFold {
    pub(super) number: usize,
    /// The sample weights, with 0 for the rows that it does not train on.
    pub(super) weights: Vec<f64>,
    pub(super) test: Vec<usize>,
    pub(super) decomposition: Decomposition,
    /// For each class that it can predict, that class's number in the whole search.
    pub(super) classes: Vec<usize>,
    /// A regression has two, and any other machine one.
    pub(super) variables_per_row: usize,
}

impl Targets {
    pub(super) fn fold(&self, folds: &Folds, number: usize) -> Result<SearchFold, Error> {
        let (training, test) = folds.get(number);
        let mut weights = vec![0.0; self.weights.len()];
        training.into_iter().for_each(|row| weights[row] = self.training_weight(row));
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
            Labels::Outliers(_) => {
                if weights.iter().all(|&weight| weight == 0.0) {
                    return Err(Error::Folds("each must train on some normal rows"));
                }
                let options = FitOptions::new().sample_weights(&weights);
                let subproblem =
                    Subproblem::without_classes(weights.len(), 1.0, &options, |_| 1.0)?;
                (Decomposition::Single(subproblem), vec![0, 1])
            }
        };
        let variables_per_row = if self.classes() == 0 { 2 } else { 1 };
        Ok(SearchFold { number, weights, test, decomposition, classes, variables_per_row })
    }

    /// The number of classes, or 0 in a regression.
    pub(super) fn classes(&self) -> usize {
        match self.labels {
            Labels::Classes { count, .. } => count,
            Labels::Regression(_) => 0,
            Labels::Outliers(_) => 2,
        }
    }

    /// A row's weight in any fit that it is given to.
    pub(super) fn training_weight(&self, row: usize) -> f64 {
        match &self.labels {
            Labels::Outliers(is_outlier) if is_outlier[row] => 0.0,
            _ => self.weights[row],
        }
    }

    pub(crate) fn training_weights(&self) -> Vec<f64> {
        (0..self.weights.len()).map(|row| self.training_weight(row)).collect()
    }

    /// The target or class number of each of these rows, with its weight.
    pub(super) fn of_rows(&self, rows: &[usize]) -> Vec<(f64, f64)> {
        let label = |row: usize| match &self.labels {
            Labels::Classes { y, .. } => y[row] as f64,
            Labels::Regression(y) => y[row],
            Labels::Outliers(y) => f64::from(y[row]),
        };
        rows.iter().map(|&row| (label(row), self.weights[row])).collect()
    }
}

impl SearchFold {
    pub(super) fn machines(&self) -> usize {
        self.decomposition.machines()
    }

    /// A machine's negative and positive class, by their numbers in the whole search.
    pub(super) fn sides(&self, machine: usize) -> [Option<usize>; 2] {
        let Decomposition::Classes(_, sides) = &self.decomposition else { return [None; 2] };
        [sides[machine].negative, Some(sides[machine].positive)]
            .map(|side| Some(self.classes[side?]))
    }

    /// The rows of all its machines together.
    pub(super) fn terms(&self) -> usize {
        self.decomposition.sizes().sum()
    }

    /// The most bytes that its trained machines take for one cell.
    pub(super) fn model_bytes(&self) -> usize {
        BYTES_PER_TERM * self.terms() + BYTES_PER_MACHINE * self.machines()
    }
}
