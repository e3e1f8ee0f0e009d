use std::borrow::Cow;
use std::fmt;
use std::ops::ControlFlow;

use widemargin_core::{Observer, Progress, memory};

use crate::problem::settings::Settings;
use crate::{Error, Folds};

/// About the most that a row takes in the lists of one fit or fold: its number, class, target and penalty, with their copies.
pub(crate) const LIST_BYTES: usize = 96;

/// What a fit borrows beside its data. See [`Svc::fit_with`](crate::Svc::fit_with).
///
/// Row `i` is penalised by `Cᵢ = C × its sample weight × its class's weight`. A machine that has no C
/// takes 1 for it, and only a classifier takes class weights.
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
        Self {
            sample_weights: None,
            class_weights: &[],
            balanced: false,
            folds: None,
            observer: None,
        }
    }

    /// One weight for each row, finite and not negative. Weight `k` means `k` copies of the row,
    /// also for an automatic γ and for [`balanced`](Self::balanced).
    pub fn sample_weights(self, weights: &'a [f64]) -> Self {
        Self { sample_weights: Some(weights), ..self }
    }

    /// Weights for some of the classes, finite and not negative; the others have 1. A class with no
    /// weight at all is left out of the model.
    pub fn class_weights(self, weights: &'a [(L, f64)]) -> Self {
        Self { class_weights: weights, ..self }
    }

    /// Gives every class the same total weight, by the factor `all rows / (classes × its rows)`.
    /// [Class weights](Self::class_weights) multiply it.
    pub fn balanced(self) -> Self {
        Self { balanced: true, ..self }
    }

    /// The folds of a [search](crate::Svc::tune), and of [probabilities](crate::Svc::probabilities), in place of
    /// some drawn at random: for rows that come in groups, or in order of time.
    pub fn folds(self, folds: &'a Folds) -> Self {
        Self { folds: Some(folds), ..self }
    }

    /// Calls `observer` often, from any worker thread. It cancels the fit by returning
    /// [`ControlFlow::Break`]. Each machine is one of the progress's tasks: in a search, each of every cell and
    /// fold, and then the last fit.
    pub fn observer(self, observer: &'a (impl Fn(&Progress) -> ControlFlow<()> + Sync)) -> Self {
        Self { observer: Some(observer), ..self }
    }

    pub(crate) fn check(&self, rows: usize, settings: &Settings) -> Result<(), Error> {
        let is_idle = self.folds.is_some() && !settings.has_probabilities;
        Error::refuse([(is_idle, "folds serve only a search, or a fit with probabilities")])?;
        self.check_lengths(rows)
    }

    /// Also checks that there is room to sort so many rows into classes and folds.
    pub(crate) fn check_lengths(&self, rows: usize) -> Result<(), Error> {
        memory::probe(rows.saturating_mul(LIST_BYTES))?;
        self.sample_weights
            .map_or(Ok(()), |weights| Error::require_sample_weights(weights, rows))?;
        self.folds.map_or(Ok(()), |folds| folds.check(rows))
    }

    /// A search's options, for its last fit.
    pub(crate) fn for_refit(self, settings: &Settings, observer: &'a Observer<'a>) -> Self {
        Self {
            folds: self.folds.filter(|_| settings.has_probabilities),
            observer: Some(observer),
            ..self
        }
    }

    pub(crate) fn weight(&self, row: usize) -> f64 {
        self.sample_weights.map_or(1.0, |weights| weights[row])
    }

    /// The folds to calibrate on, if the fit calibrates: the caller's, or some dealt from `groups`.
    pub(crate) fn folds_or_dealt<'g>(
        &self,
        groups: impl IntoIterator<Item = &'g Vec<usize>>,
        rows: usize,
        settings: &Settings,
    ) -> Option<Cow<'a, Folds>> {
        let dealt = || Cow::Owned(Folds::for_calibration(groups, rows, settings.seed));
        settings.has_probabilities.then(|| self.folds.map_or_else(dealt, Cow::Borrowed))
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
