//! What every kind of model holds.

use std::fmt;
use std::sync::Arc;

use widemargin_core::{IndexBase, Loss, Schema, defaults};
use widemargin_kernel::Kernel;

use crate::calibration::Calibration;
use crate::fit::Fit;
use crate::scaling::Unlisted;
use crate::support::Support;
use crate::{Kind, Multiclass, Report, Rule, Scaling};

/// All of a model but its labels.
#[derive(Clone)]
pub(crate) struct Trained {
    pub(crate) kind: Kind,
    pub(crate) kernel: Kernel,
    /// `None` if the machines were given.
    pub(crate) objective: Option<Objective>,
    pub(crate) tolerance: f64,
    pub(crate) multiclass: Multiclass,
    pub(crate) rule: Rule,
    pub(crate) index_base: Option<IndexBase>,
    pub(crate) schema: Option<Schema>,
    pub(crate) scaling: Option<Scaling>,
    pub(crate) unlisted: Unlisted,
    pub(crate) may_be_cut_short: bool,
    pub(crate) is_limited_by_rounding: bool,
    /// Whether the training rows may have been wider than the support vectors show.
    pub(crate) is_open_ended: bool,
    /// Shared, so that a clone is cheap.
    pub(crate) support: Arc<Support>,
    pub(crate) fits: Vec<Fit>,
    pub(crate) calibration: Option<Calibration>,
}

impl Trained {
    pub(crate) fn new(kind: Kind, kernel: Kernel, support: Support, fits: Vec<Fit>) -> Self {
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

    pub(crate) fn report(&self) -> Report {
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
pub(crate) struct Objective {
    pub(crate) c: Option<f64>,
    pub(crate) nu: Option<f64>,
    pub(crate) epsilon: Option<f64>,
    pub(crate) loss: Loss,
    pub(crate) has_bias: bool,
}

impl Default for Objective {
    fn default() -> Self {
        Self { c: None, nu: None, epsilon: None, loss: Loss::Hinge, has_bias: true }
    }
}
