//! What every kind of model holds.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use widemargin_core::{IndexBase, Loss, Penalty, Schema, defaults};
use widemargin_kernel::Kernel;

use crate::parts::Support;
use crate::preprocess::Unlisted;
use crate::probability::Calibration;
use crate::types::Fit;
use crate::{Kind, Multiclass, Report, Rule, Scaling};

/// Everything in a model except its class labels.
#[derive(Clone)]
pub struct Trained {
    pub kind: Kind,
    pub kernel: Kernel,
    /// `None` if the model was not trained here, but made from a hyperplane or read from LIBSVM's file.
    pub objective: Option<Objective>,
    pub tolerance: f64,
    pub multiclass: Multiclass,
    pub rule: Rule,
    pub index_base: Option<IndexBase>,
    pub schema: Option<Schema>,
    pub scaling: Option<Scaling>,
    pub unlisted: Unlisted,
    pub may_be_cut_short: bool,
    pub is_limited_by_rounding: bool,
    /// Whether the width was inferred from the support vectors, so that wider rows must be accepted too.
    pub is_open_ended: bool,
    /// Shared, so that a clone is cheap.
    pub support: Arc<Support>,
    pub fits: Vec<Fit>,
    pub calibration: Option<Calibration>,
    /// A front end's record of the settings that the other fields do not show.
    pub recipe: Option<serde_json::Value>,
    /// Under the native rule, whether a pair's value of zero and equal scores favour the first class. No file holds it.
    pub favours_first: bool,
    /// Once this is set, a prediction ends at its next batch.
    pub is_cancelled: Option<Arc<AtomicBool>>,
}

impl Trained {
    /// A model with one fit for each machine, and the default in every other field.
    pub fn new(kind: Kind, kernel: Kernel, support: Support, fits: Vec<Fit>) -> Self {
        Self {
            kind,
            kernel,
            objective: None,
            tolerance: defaults::TOLERANCE,
            multiclass: Multiclass::default(),
            rule: Rule::Native,
            index_base: None,
            schema: None,
            scaling: None,
            unlisted: Unlisted::Zeroed,
            may_be_cut_short: false,
            is_limited_by_rounding: false,
            is_open_ended: false,
            support: Arc::new(support),
            fits,
            calibration: None,
            recipe: None,
            favours_first: false,
            is_cancelled: None,
        }
    }

    pub fn report(&self) -> Report {
        let (was_trained, vectors) = (self.objective.is_some(), self.support.rows.len());
        Report::new(&self.fits, was_trained, vectors, self.is_limited_by_rounding)
    }

    /// Ends the `Debug` output of a model.
    pub(crate) fn finish_debug(&self, out: &mut fmt::DebugStruct<'_, '_>) -> fmt::Result {
        out.field("kernel", &self.kernel).field("report", &self.report()).finish_non_exhaustive()
    }
}

/// The settings that define what training minimised.
#[derive(Clone, Copy)]
pub struct Objective {
    pub c: Option<f64>,
    pub nu: Option<f64>,
    pub epsilon: Option<f64>,
    pub loss: Loss,
    pub penalty: Penalty,
    pub has_bias: bool,
}

impl Default for Objective {
    fn default() -> Self {
        Self {
            c: None,
            nu: None,
            epsilon: None,
            loss: Loss::Hinge,
            penalty: Penalty::L2,
            has_bias: true,
        }
    }
}
