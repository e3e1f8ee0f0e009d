//! The results of a search, and the choice of its best cell.

use std::cmp::Ordering;

use widemargin_core::Stop;
use widemargin_kernel::{Family, Kernel};

use crate::metrics::spread;
use crate::{Error, Evaluation, Failure, Folds, KernelError, Metric};

/// Means that differ by less than this share count as tied: only rounding separates them.
const TIE: f64 = 1e-12;

/// One combination of a [`Grid`](crate::Grid)'s values, with its scores.
#[derive(Clone, Debug)]
pub struct Cell {
    pub(super) kernel: Kernel,
    pub(super) c: Option<f64>,
    pub(super) nu: Option<f64>,
    pub(super) epsilon: Option<f64>,
    pub(super) failure: Option<Failure>,
    pub(super) mean: Option<f64>,
    pub(super) scores: Vec<Option<f64>>,
    pub(super) folds: usize,
    pub(super) kept: Vec<Kept>,
}

/// What the caller wants of one fold's test rows, beside the score.
#[derive(Clone, Debug, Default)]
pub(super) struct Kept {
    pub(super) values: Option<Vec<f64>>,
    pub(super) evaluation: Option<Box<Evaluation>>,
}

impl Cell {
    /// Its kernel. An automatic γ is found in each fold.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Its C, if the machine has one.
    pub fn c(&self) -> Option<f64> {
        self.c
    }

    /// Its ν, if the machine has one.
    pub fn nu(&self) -> Option<f64> {
        self.nu
    }

    /// Its ε, if the machine is given one.
    pub fn epsilon(&self) -> Option<f64> {
        self.epsilon
    }

    /// Its first failure, if any. A cell that failed has no mean, unless its fits were merely
    /// unfinished and that is [accepted](crate::Svc::accept_unfinished).
    pub fn failure(&self) -> Option<Failure> {
        self.failure
    }

    /// The mean of its [scores](Self::scores), but see [`Metric`] for folds that lack a class.
    pub fn mean(&self) -> Option<f64> {
        self.mean
    }

    /// The root mean square distance of its scores from the [mean](Self::mean).
    pub fn spread(&self) -> Option<f64> {
        spread(self.scores.iter().copied(), self.mean?)
    }

    /// Each fold's score, unless the cell has not had that fold, its fit failed, or the metric is
    /// undefined there.
    pub fn scores(&self) -> &[Option<f64>] {
        &self.scores
    }

    /// How many folds it has had: all of them, except in a [quick](crate::Grid::quick) or a
    /// [timed](crate::Grid::search_time) search.
    pub fn folds(&self) -> usize {
        self.folds
    }

    /// Whether it has had all folds, as it must to be the [best](Scores::best).
    pub fn is_complete(&self) -> bool {
        self.folds == self.scores.len()
    }

    /// The decision values of a fold's test rows, from the model of its training rows, if they were
    /// [kept](crate::Grid::keep_decision_values).
    pub fn decision_values(&self, fold: usize) -> Option<&[f64]> {
        self.kept.get(fold)?.values.as_deref()
    }

    #[doc(hidden)]
    pub fn evaluation(&self, fold: usize) -> Option<&Evaluation> {
        self.kept.get(fold)?.evaluation.as_deref()
    }

    /// The key that breaks ties, least for the simplest cell. A large ν regularises a classifier,
    /// and a small ν regularises a regression.
    fn complexity(&self) -> [f64; 6] {
        let simplest = [Family::Linear, Family::Polynomial];
        let family = simplest.iter().take_while(|&&it| it != self.kernel.family()).count() as f64;
        let nu = self.nu.map(|nu| if self.c.is_some() { nu } else { -nu });
        let [degree, c, nu, epsilon, gamma] =
            [self.kernel.degree().map(f64::from), self.c, nu, self.epsilon, self.kernel.gamma()]
                .map(Option::unwrap_or_default);
        [family, degree, c, nu, -epsilon, gamma]
    }
}

/// The cells of a grid that a search has cross-validated.
#[derive(Clone, Debug)]
pub struct Scores {
    pub(super) metric: Metric,
    pub(super) folds: Folds,
    pub(super) cells: Vec<Cell>,
    pub(super) is_cut_short: bool,
}

impl Scores {
    /// The metric of the scores.
    pub fn metric(&self) -> Metric {
        self.metric
    }

    /// The folds that were used.
    pub fn folds(&self) -> &Folds {
        &self.folds
    }

    /// The cells that were tried, sorted by kernel, then degree, γ or σ, ν, ε and C. Kernels are in their given
    /// order, and values increase.
    pub fn cells(&self) -> &[Cell] {
        &self.cells
    }

    /// Whether the [search's time](crate::Grid::search_time) ran out while it still had cells to try.
    pub fn is_cut_short(&self) -> bool {
        self.is_cut_short
    }

    /// The [complete](Cell::is_complete) cell with the best mean, if any has one. A tie goes to the simplest cell: first by
    /// kernel (linear, then polynomial, then any other), then to the lowest degree, the least C,
    /// the ν and the ε that regularise most, and the least γ.
    pub fn best(&self) -> Option<&Cell> {
        self.best_position().map(|position| &self.cells[position])
    }

    pub(super) fn best_position(&self) -> Option<usize> {
        let complete = || self.cells.iter().enumerate().filter(|(_, cell)| cell.is_complete());
        let merits =
            || complete().filter_map(|(k, cell)| Some((k, self.metric.merit(cell.mean()?))));
        let top = merits().map(|(_, merit)| merit).reduce(f64::max)?;
        let tied = merits().filter(|&(_, merit)| top - merit <= TIE * top.abs()).map(|(k, _)| k);
        let complexity = |k: usize| self.cells[k].complexity();
        tied.min_by(|&a, &b| complexity(a).partial_cmp(&complexity(b)).unwrap_or(Ordering::Equal))
    }
}

/// A search's scores, and the model that its best cell gives on all rows.
#[derive(Clone, Debug)]
pub struct Tuned<M> {
    pub(super) model: M,
    pub(super) scores: Scores,
    pub(super) best: usize,
}

impl<M> Tuned<M> {
    /// The model.
    pub fn model(&self) -> &M {
        &self.model
    }

    /// Takes out the model and the scores.
    pub fn into_parts(self) -> (M, Scores) {
        (self.model, self.scores)
    }

    /// Every cell's scores.
    pub fn scores(&self) -> &Scores {
        &self.scores
    }

    /// The [best](Scores::best) cell, whose settings the model has. Its score is slightly
    /// optimistic, since the cell was chosen for that score.
    pub fn best(&self) -> &Cell {
        &self.scores.cells[self.best]
    }
}

/// Turns an error into one cell's failure, or passes it on if it must end the whole search.
pub(super) fn failure_of(error: Error) -> Result<Failure, Error> {
    Ok(match error {
        Error::Unfinished(report) if report.stop() != Stop::Cancelled => {
            Failure::Unfinished(report.stop())
        }
        Error::NuTooLarge { .. } => Failure::NuTooLarge,
        Error::MarginCollapsed => Failure::MarginCollapsed,
        Error::NotSeparable(_) => Failure::NotSeparable,
        Error::NotFinite | Error::Kernel(KernelError::Overflow) => Failure::Overflow,
        other => return Err(other),
    })
}
