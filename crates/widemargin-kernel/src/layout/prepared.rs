//! What is worked out once about a matrix's samples, and then used for every block.

use std::f64::consts::LOG2_E;

use widemargin_core::lanes::Real;

use super::sparse::SparseRows;
use crate::formula::Formula;
use crate::samples::Samples;
use crate::tuning::{FORMULA_COST, MAX_NARROW_WIDTH};

/// What the first stage of a block computes for each pair of samples.
pub(crate) enum FirstStage {
    /// `‖x − z‖²`, from differences.
    Differences,
    /// `x·z`
    Dots,
    /// `x·z`, over the non-zeros.
    SparseDots(SparseRows),
}

pub(crate) struct PreparedSamples<'a> {
    pub(crate) samples: Samples<'a>,
    pub(crate) formula: Formula,
    pub(crate) first_stage: FirstStage,
    /// Subtracted from dense samples: RBF ignores a shift, and small numbers round less.
    pub(crate) centre: Option<Vec<f64>>,
    /// `‖x − centre‖²` of each sample.
    pub(crate) squared_norms: Vec<f64>,
    pub(crate) width: usize,
    /// The centred samples of a dense Gram matrix. Training packs the same rows again and again,
    /// and reading them from here is several times faster.
    pub(crate) f32_copy: Option<Vec<f32>>,
}

impl PreparedSamples<'_> {
    pub(crate) fn takes_differences(&self) -> bool {
        matches!(self.first_stage, FirstStage::Differences)
    }

    pub(crate) fn sparse(&self) -> Option<&SparseRows> {
        if let FirstStage::SparseDots(rows) = &self.first_stage { Some(rows) } else { None }
    }

    pub(crate) fn is_dense_and_wide(&self) -> bool {
        self.sparse().is_none() && self.width > MAX_NARROW_WIDTH
    }

    /// Roughly the multiply-adds that one kernel value takes.
    pub(crate) fn cost(&self) -> usize {
        FORMULA_COST + self.sparse().map_or(self.width, |rows| rows.dot_cost)
    }

    /// A sample's own term in the base-2 exponent of `exp(2γ x·z − γ‖x‖² − γ‖z‖²)`.
    pub(crate) fn rbf_offset<T: Real>(&self, sample: usize) -> T {
        match self.formula {
            Formula::Rbf { gamma } => T::from_f64(-gamma * LOG2_E * self.squared_norms[sample]),
            _ => T::ZERO,
        }
    }
}
