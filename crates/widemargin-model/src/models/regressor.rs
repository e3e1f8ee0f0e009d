use std::fmt;

use widemargin_core::{AsFeatures, AsRow};

use crate::Error;
use crate::models::accessors::accessors;
use crate::parts::trained::Trained;
use crate::probability::calibration::Calibration;

/// A trained regression. It takes rows as a [`Classifier`](crate::Classifier) does.
#[derive(Clone)]
pub struct Regressor {
    pub(crate) trained: Trained,
}

impl Regressor {
    #[doc(hidden)]
    pub fn new(trained: Trained) -> Self {
        Self { trained }
    }

    /// `f(x)` of each row.
    pub fn predict(&self, x: &(impl AsFeatures + ?Sized)) -> Result<Vec<f64>, Error> {
        self.trained.decision_values(x.as_features()?)
    }

    /// `f(x)` of one row.
    pub fn predict_one(&self, row: &(impl AsRow + ?Sized)) -> Result<f64, Error> {
        self.trained.decide_one(row.as_row(), |values| values[0])
    }

    /// The error that costs nothing: as it was set, or as ν found it. LIBSVM's files do not record it.
    pub fn epsilon(&self) -> Option<f64> {
        self.trained.objective?.epsilon.or(self.trained.fits[0].implied)
    }

    /// If it was trained with probabilities (`Svr::probabilities`), the `σ` of the density
    /// `exp(−|z|/σ) / 2σ` that its error `z` on a new row roughly has. So 95% of errors are within `3σ`.
    pub fn laplace_scale(&self) -> Option<f64> {
        match self.trained.calibration {
            Some(Calibration::Laplace(scale)) => Some(scale),
            _ => None,
        }
    }

    pub(crate) fn trained(&self) -> &Trained {
        &self.trained
    }

    accessors!();
}

impl fmt::Debug for Regressor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.trained.describe(&mut f.debug_struct("Regressor"))
    }
}
