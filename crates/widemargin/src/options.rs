use std::fmt;
use std::ops::ControlFlow;

use widemargin_core::{Observer, Progress};

/// What a fit borrows beside its data. See [`Svc::fit_with`](crate::Svc::fit_with).
///
/// Row `i` is penalised by `Cᵢ = C × its sample weight × its class's weight`.
pub struct FitOptions<'a, L> {
    pub(crate) sample_weights: Option<&'a [f64]>,
    pub(crate) class_weights: &'a [(L, f64)],
    pub(crate) balanced: bool,
    pub(crate) observer: Option<&'a Observer<'a>>,
}

impl<'a, L> FitOptions<'a, L> {
    /// No weights and no observer.
    pub fn new() -> Self {
        Self { sample_weights: None, class_weights: &[], balanced: false, observer: None }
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

    /// Calls `observer` often, from any worker thread. It cancels the fit by returning
    /// [`ControlFlow::Break`]. Each binary machine is one of the progress's tasks.
    pub fn observer(self, observer: &'a (impl Fn(&Progress) -> ControlFlow<()> + Sync)) -> Self {
        Self { observer: Some(observer), ..self }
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
