//! The options of one fit, which unlike the settings refer to its data.

use std::fmt;
use std::ops::ControlFlow;

use widemargin_core::{Observer, Progress, memory};

use super::Settings;
use crate::tuning::LIST_BYTES_PER_ROW;
use crate::{Error, Folds};

/// The weights, folds and observer of one fit. See [`Svc::fit_with`](crate::Svc::fit_with).
///
/// Row `i` is penalised by `Cᵢ = C × its sample weight × its class's weight`. For a machine that
/// has no C, read 1. Only a classifier takes class weights.
#[must_use]
pub struct FitOptions<'a, L = ()> {
    pub(crate) sample_weights: Option<&'a [f64]>,
    pub(crate) class_weights: &'a [(L, f64)],
    pub(crate) balanced: bool,
    pub(crate) folds: Option<&'a Folds>,
    pub(crate) observer: Option<&'a Observer<'a>>,
}

impl<'a, L> FitOptions<'a, L> {
    /// No weights and no observer.
    pub fn new() -> Self {
        let (sample_weights, folds, observer) = (None, None, None);
        Self { sample_weights, class_weights: &[], balanced: false, folds, observer }
    }

    /// One weight for each row, finite and not negative. Weight `k` means `k` copies of the row,
    /// also for an automatic γ and for [`balanced`](Self::balanced).
    pub fn sample_weights(self, weights: &'a [f64]) -> Self {
        Self { sample_weights: Some(weights), ..self }
    }

    /// Weights for some of the classes, finite and not negative; the others have 1. A class whose
    /// weight is 0 is left out of the model.
    pub fn class_weights(self, weights: &'a [(L, f64)]) -> Self {
        Self { class_weights: weights, ..self }
    }

    /// Gives every class the same total weight, by the factor `all rows / (classes × its rows)`.
    /// [Class weights](Self::class_weights) multiply it.
    pub fn balanced(self) -> Self {
        Self { balanced: true, ..self }
    }

    /// The folds to use in a [search](crate::Svc::tune) and for
    /// [probabilities](crate::Svc::probabilities), in place of random ones. Give your own if the
    /// rows come in groups, or in order of time.
    pub fn folds(self, folds: &'a Folds) -> Self {
        Self { folds: Some(folds), ..self }
    }

    /// Calls `observer` often, from any worker thread. It cancels the fit by returning
    /// [`ControlFlow::Break`]. The progress counts each machine as one task. A search has a task
    /// for each machine of each cell and fold, and one more for the final fit. A quick or a timed
    /// search adds tasks as it goes.
    pub fn observer(self, observer: &'a (impl Fn(&Progress) -> ControlFlow<()> + Sync)) -> Self {
        Self { observer: Some(observer), ..self }
    }

    pub(crate) fn check(&self, rows: usize, settings: &Settings) -> Result<(), Error> {
        let is_unused = self.folds.is_some() && !settings.has_probabilities;
        Error::refuse([(is_unused, "folds serve only a search, or a fit with probabilities")])?;
        self.check_lengths(rows)
    }

    /// Checks the weights and the folds, and that there is memory to sort the rows into classes.
    pub(crate) fn check_lengths(&self, rows: usize) -> Result<(), Error> {
        memory::probe(rows.saturating_mul(LIST_BYTES_PER_ROW))?;
        self.sample_weights.map_or(Ok(()), |all| Error::require_sample_weights(all, rows))?;
        self.folds.map_or(Ok(()), |folds| folds.check(rows))
    }

    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.sample_weights.map_or(1.0, |weights| weights[row])
    }
}

impl<L> Default for FitOptions<'_, L> {
    fn default() -> Self {
        Self::new()
    }
}

impl<L> Clone for FitOptions<'_, L> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<L> Copy for FitOptions<'_, L> {}

impl<L: fmt::Debug> fmt::Debug for FitOptions<'_, L> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FitOptions")
            .field("class_weights", &self.class_weights)
            .field("balanced", &self.balanced)
            .finish_non_exhaustive()
    }
}
