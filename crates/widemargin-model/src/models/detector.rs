//! The model of a one-class SVM.

use widemargin_core::{AsFeatures, AsRow};

use super::accessors::single_machine_model;
use crate::parts::Trained;
use crate::probability::{Calibration, DensityMarks, inlier_probability};
use crate::{Error, Rule};

/// A trained one-class machine, which tells inliers (rows like its training rows) from outliers. It accepts
/// the same rows as a [`Classifier`](crate::Classifier).
#[derive(Clone)]
pub struct Detector {
    pub(super) trained: Trained,
}

impl Detector {
    /// Whether each row is an inlier.
    pub fn predict(&self, x: &(impl AsFeatures + ?Sized)) -> Result<Vec<bool>, Error> {
        Ok(self.decision_values(x)?.into_iter().map(|value| self.is_inlier(value)).collect())
    }

    /// Whether one row is an inlier.
    pub fn predict_one(&self, row: &(impl AsRow + ?Sized)) -> Result<bool, Error> {
        Ok(self.is_inlier(self.decision_value_one(row)?))
    }

    /// `f(x)` of each row: positive inside the boundary, and negative outside.
    pub fn decision_values(&self, x: &(impl AsFeatures + ?Sized)) -> Result<Vec<f64>, Error> {
        self.trained.decision_values(x.as_features()?)
    }

    /// `f(x)` of one row.
    pub fn decision_value_one(&self, row: &(impl AsRow + ?Sized)) -> Result<f64, Error> {
        self.trained.decide_one(row.as_row(), |values| values[0])
    }

    /// Whether a decision value is an inlier's, under the model's [rule](Self::rule).
    pub fn is_inlier(&self, value: f64) -> bool {
        value > 0.0 || value == 0.0 && self.trained.rule == Rule::Native
    }

    /// How likely each row is to be an inlier, if the model was trained with probabilities. This only ranks the row
    /// among the training rows, in steps of a tenth from 0.001 to 0.999, and is 0.5 near the boundary on either side.
    pub fn probabilities(&self, x: &(impl AsFeatures + ?Sized)) -> Result<Vec<f64>, Error> {
        let (thresholds, values) = (self.thresholds()?, self.decision_values(x)?);
        Ok(values.into_iter().map(|value| inlier_probability(thresholds, value)).collect())
    }

    /// The [probability](Self::probabilities) of one row.
    pub fn probability_one(&self, row: &(impl AsRow + ?Sized)) -> Result<f64, Error> {
        Ok(inlier_probability(self.thresholds()?, self.decision_value_one(row)?))
    }

    fn thresholds(&self) -> Result<&DensityMarks, Error> {
        match &self.trained.calibration {
            Some(Calibration::DensityMarks(thresholds)) => Ok(thresholds),
            _ => Err(Error::NoProbabilities),
        }
    }
}

single_machine_model!(Detector);
