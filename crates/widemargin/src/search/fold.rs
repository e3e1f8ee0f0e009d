//! What is to be learnt, and what one fold makes of it.

use widemargin_model::training::Sides;

use crate::problem::classes::Classes;
use crate::problem::subproblem::Members;
use crate::{Error, FitOptions, Multiclass};

pub(crate) struct Task {
    pub(crate) goal: Goal,
    /// The sample weights, with 0 for the rows of a class that is left out.
    pub(crate) weights: Vec<f64>,
}

pub(crate) enum Goal {
    Classes {
        /// Each row's class, by number.
        y: Vec<usize>,
        count: usize,
        factors: Vec<(usize, f64)>,
        is_balanced: bool,
        multiclass: Multiclass,
    },
    Targets(Vec<f64>),
}

/// A fold's problems, as a fit on its training rows alone would pose them at `C = 1`.
pub(super) struct Fold {
    /// The sample weights, with 0 for the rows that do not train.
    pub(super) weights: Vec<f64>,
    pub(super) test: Vec<usize>,
    pub(super) problems: Problems,
}

pub(super) enum Problems {
    /// `numbers` are the task's for the classes that this fold trains on.
    Classes {
        classes: Classes,
        numbers: Vec<usize>,
        sides: Vec<Sides>,
    },
    Targets(Members),
}

impl Task {
    pub(super) fn fold(&self, (training, test): (Vec<usize>, Vec<usize>)) -> Result<Fold, Error> {
        let mut weights = vec![0.0; self.weights.len()];
        training.into_iter().for_each(|row| weights[row] = self.weights[row]);
        let problems = match &self.goal {
            Goal::Classes { y, factors, is_balanced, multiclass, .. } => {
                let options = FitOptions::new().sample_weights(&weights).class_weights(factors);
                let (classes, numbers) =
                    Classes::new(y, 1.0, &FitOptions { balanced: *is_balanced, ..options })?;
                if numbers.len() < 2 {
                    return Err(Error::Folds("each must train on at least two classes"));
                }
                Problems::Classes { sides: multiclass.sides(numbers.len()), classes, numbers }
            }
            Goal::Targets(y) => Problems::Targets(Members::of_targets(
                y,
                1.0,
                &FitOptions::new().sample_weights(&weights),
            )?),
        };
        Ok(Fold { weights, test, problems })
    }

    pub(super) fn classes(&self) -> usize {
        if let Goal::Classes { count, .. } = self.goal { count } else { 0 }
    }

    /// Each row's target or class number, and its weight.
    pub(super) fn truth(&self, rows: &[usize]) -> Vec<(f64, f64)> {
        let label = |row: usize| match &self.goal {
            Goal::Classes { y, .. } => y[row] as f64,
            Goal::Targets(y) => y[row],
        };
        rows.iter().map(|&row| (label(row), self.weights[row])).collect()
    }
}

impl Fold {
    pub(super) fn machines(&self) -> usize {
        if let Problems::Classes { sides, .. } = &self.problems { sides.len() } else { 1 }
    }

    pub(super) fn members(&self, machine: usize) -> Members {
        match &self.problems {
            Problems::Classes { classes, sides, .. } => classes.members_of(sides[machine]),
            Problems::Targets(members) => members.clone(),
        }
    }

    /// The most variables that any of its machines has.
    pub(super) fn largest(&self) -> usize {
        match &self.problems {
            Problems::Classes { classes, sides, .. } => classes.largest(sides),
            Problems::Targets(members) => 2 * members.rows.len(),
        }
    }

    /// The most that its machines take for one cell, as they are solved and as one model.
    pub(super) fn model_bytes(&self) -> usize {
        const TERM: usize = 48;
        const MACHINE: usize = 640;
        let terms = match &self.problems {
            Problems::Classes { classes, sides, .. } => {
                sides.iter().map(|sides| classes.largest(&[*sides])).sum()
            }
            Problems::Targets(members) => members.rows.len(),
        };
        TERM * terms + MACHINE * self.machines()
    }

    pub(super) fn check_nu(&self, nu: Option<f64>) -> Result<(), Error> {
        match (&self.problems, nu) {
            (Problems::Classes { classes, sides, .. }, Some(nu)) => classes.check_nu(nu, sides),
            _ => Ok(()),
        }
    }
}
