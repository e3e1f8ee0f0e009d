//! What every kind of model holds.

use std::fmt;
use std::sync::Arc;

use widemargin_core::{IndexBase, Loss, Schema, defaults};
use widemargin_kernel::Kernel;

use crate::parts::support_vectors::Support;
use crate::preprocess::scaling::Unlisted;
use crate::probability::calibration::Calibration;
use crate::types::fit::Fit;
use crate::{Kind, Multiclass, Report, Rule, Scaling};

/// All of a model but its labels.
#[derive(Clone)]
pub struct Trained {
    pub kind: Kind,
    pub kernel: Kernel,
    /// `None` if the machines were given.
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
    /// Whether the training rows may have been wider than the support vectors show.
    pub is_open_ended: bool,
    /// Shared, so that a clone is cheap.
    pub support: Arc<Support>,
    pub fits: Vec<Fit>,
    pub calibration: Option<Calibration>,
}

impl Trained {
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
        }
    }

    pub fn report(&self) -> Report {
        Report::new(
            &self.fits,
            self.objective.is_some(),
            self.support.rows.len(),
            self.is_limited_by_rounding,
        )
    }

    pub(crate) fn describe(&self, out: &mut fmt::DebugStruct<'_, '_>) -> fmt::Result {
        out.field("kernel", &self.kernel).field("report", &self.report()).finish_non_exhaustive()
    }
}

#[derive(Clone, Copy)]
pub struct Objective {
    pub c: Option<f64>,
    pub nu: Option<f64>,
    pub epsilon: Option<f64>,
    pub loss: Loss,
    pub has_bias: bool,
}

impl Default for Objective {
    fn default() -> Self {
        Self { c: None, nu: None, epsilon: None, loss: Loss::Hinge, has_bias: true }
    }
}
