//! What is worked out once about a matrix's samples, and then used for every block.

use std::f64::consts::LOG2_E;

use widemargin_core::lanes::Real;

use super::locality::Locality;
use super::sparse::SparseRows;
use crate::families::Formula;
use crate::integer::Quantised;
use crate::samples::Samples;
use crate::tile::SLICE_WIDTH;
use crate::tuning::{self, FORMULA_COST, GATHERED_QUERIES, MAX_NARROW_WIDTH};

/// What the first stage of a block computes for each pair of samples.
pub(crate) enum FirstStage {
    /// A distance, from differences.
    Differences,
    /// `x·z`
    Dots,
    /// The [overlap](crate::function::statistic), over the non-zeros.
    SparseOverlaps(SparseRows),
}

pub(crate) struct PreparedSamples<'a> {
    pub(crate) samples: Samples<'a>,
    pub(crate) formula: Formula,
    pub(crate) first_stage: FirstStage,
    /// `None` unless far tiles are skipped.
    pub(crate) locality: Option<Locality>,
    /// Subtracted from dense samples if the statistic ignores a shift, since small numbers round less.
    pub(crate) centre: Option<Vec<f64>>,
    /// The [norm](crate::function::statistic) of each sample, after centring.
    pub(crate) norms: Vec<f64>,
    pub(crate) width: usize,
    /// The centred samples of a dense Gram matrix, by [rank](Self::rank). Training packs the same rows again and
    /// again, and reading them from here is several times faster.
    pub(crate) f32_copy: Option<Vec<f32>>,
    /// Takes the place of the first stage, and of that copy, in `f32`. It does so in `f64` too if it is exact.
    pub(crate) quantised: Option<Quantised>,
}

impl PreparedSamples<'_> {
    /// The integers that values in `T` come from, if any.
    #[inline]
    pub(crate) fn integers<T: Real>(&self) -> Option<&Quantised> {
        self.quantised.as_ref().filter(|it| T::IS_SINGLE || it.is_exact)
    }

    pub(crate) fn takes_differences(&self) -> bool {
        matches!(self.first_stage, FirstStage::Differences)
    }

    /// Whether the second stage must make distances of the first's overlaps.
    pub(crate) fn expands_distances(&self) -> bool {
        self.formula.statistic().is_distance() && !self.takes_differences()
    }

    pub(crate) fn sparse(&self) -> Option<&SparseRows> {
        if let FirstStage::SparseOverlaps(rows) = &self.first_stage { Some(rows) } else { None }
    }

    /// Pairs may be far apart although their boxes are not, as in many dimensions. So the share that
    /// boxes leave decides.
    pub(crate) fn keep_locality_if_it_pays(&mut self) {
        let drops_many = 2 * self.working_width() <= self.width;
        self.locality.take_if(|it| it.near_share > tuning::MAX_NEAR_SHARE && !drops_many);
    }

    /// A sample's place in the spatial order, or its own number if there is none.
    pub(crate) fn rank(&self, sample: usize) -> usize {
        self.locality.as_ref().map_or(sample, |locality| locality.ranks[sample] as usize)
    }

    /// The features that a full panel has.
    pub(crate) fn panel_width(&self) -> usize {
        self.sparse().map_or(self.width, |rows| rows.frequent_columns)
    }

    /// The features that a dense value is usually computed from.
    pub(crate) fn working_width(&self) -> usize {
        let locality = self.locality.as_ref().filter(|_| self.drops_constant_features());
        locality.map_or(self.width, |locality| locality.varying_features)
    }

    /// Within one slice, leaving out a term that is zero cannot change how the others are summed.
    pub(crate) fn drops_constant_features(&self) -> bool {
        self.locality.is_some() && self.takes_differences() && self.width <= SLICE_WIDTH
    }

    pub(crate) fn is_dense_and_wide(&self) -> bool {
        self.sparse().is_none() && self.working_width() > MAX_NARROW_WIDTH
    }

    /// Whether a single query would wait for its panels to load.
    pub(crate) fn gains_from_batches(&self) -> bool {
        self.quantised.as_ref().map_or(self.is_dense_and_wide(), |it| it.width() > MAX_NARROW_WIDTH)
    }

    /// Roughly the multiply-adds that one kernel value in `T` takes, unless it is skipped.
    pub(crate) fn cost<T: Real>(&self) -> usize {
        let of_floats = || self.sparse().map_or(self.working_width(), |rows| rows.dot_cost);
        let terms = self.integers::<T>().map_or_else(of_floats, Quantised::width);
        FORMULA_COST + tuning::term_cost(self.formula.statistic()) * terms
    }

    /// How many queries are gathered at a time.
    pub(crate) fn queries_at_once(&self) -> usize {
        let local = (tuning::LOCAL_QUERY_VALUES / self.panel_width().max(64)).max(GATHERED_QUERIES);
        if self.locality.is_some() { local } else { GATHERED_QUERIES }
    }

    /// The `‖x − z‖²` beyond which a tile is skipped, if any is.
    pub(crate) fn squared_reach<T: Real>(&self) -> Option<f64> {
        let gamma = self.locality.as_ref().and(self.formula.rbf_gamma())?;
        Some(self.formula.parameters.cutoff.squared_reach::<T>(gamma))
    }

    /// A sample's norm or, for RBF, its own term in the base-2 exponent of `exp(2γ x·z − γ‖x‖² − γ‖z‖²)`.
    pub(crate) fn offset<T: Real>(&self, sample: usize) -> T {
        let factor = self.formula.rbf_gamma().map_or(1.0, |gamma| -gamma * LOG2_E);
        T::from_f64(factor * self.norms[sample])
    }
}
