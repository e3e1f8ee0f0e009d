//! The model of ε-SVR and ν-SVR.

use widemargin_core::{AsFeatures, AsRow};

use super::accessors::single_machine_model;
use crate::Error;
use crate::parts::Trained;
use crate::probability::Calibration;

/// A trained regression model. It accepts the same rows as a [`Classifier`](crate::Classifier).
#[derive(Clone)]
pub struct Regressor {
    pub(super) trained: Trained,
}

impl Regressor {
    /// `f(x)` of each row.
    pub fn predict(&self, x: &(impl AsFeatures + ?Sized)) -> Result<Vec<f64>, Error> {
        self.trained.decision_values(x.as_features()?)
    }

    /// `f(x)` of one row.
    pub fn predict_one(&self, row: &(impl AsRow + ?Sized)) -> Result<f64, Error> {
        self.trained.decide_one(row.as_row(), |values| values[0])
    }

    /// ε, the largest error that costs nothing: as it was set, or as ν-SVR found it. LIBSVM's files do not record it.
    pub fn epsilon(&self) -> Option<f64> {
        self.trained.objective?.epsilon.or(self.trained.fits[0].implied)
    }

    /// If it was trained with probabilities, the scale `σ` of its errors. The error `z` on a new row roughly has
    /// the Laplace density `exp(−|z|/σ) / 2σ`, so 95% of errors are within `3σ`.
    pub fn laplace_scale(&self) -> Option<f64> {
        match self.trained.calibration {
            Some(Calibration::Laplace(scale)) => Some(scale),
            _ => None,
        }
    }
}

single_machine_model!(Regressor);
