//! The kernel matrix of a whole training set, which its machines share.

use std::fmt;

use rayon::prelude::*;
use widemargin_core::{AsFeatures, Control, Element, Features, Progress, SimdLevel, Stop};
use widemargin_kernel::{Error, Kernel, KernelMatrix, Shortcuts};

use crate::in_memory::InMemoryMatrix;
use crate::tuning::{self, WORK_PER_CALL};

/// A value that decays to this size may be computed as zero. That is far below the rounding of the values
/// near 1, and the audit allows for it.
const NEGLIGIBLE: f64 = f64::EPSILON / 128.0;

/// The kernel matrix of a set of rows. Its [submatrices](Self::submatrix) are what the optimiser takes.
pub struct Gram<'a> {
    pub(crate) matrix: KernelMatrix<'a>,
    /// The multiply-adds of one value, or `None` if the user's own code computes it.
    pub(crate) cost: Option<usize>,
    pub(crate) truncation_error: f64,
    pub(crate) stored: Option<InMemoryMatrix>,
}

/// The matrix must be that of one set of rows with itself. [`Gram::new`] is faster under a narrow kernel, since it may skip values.
impl<'a> From<KernelMatrix<'a>> for Gram<'a> {
    fn from(matrix: KernelMatrix<'a>) -> Self {
        let (cost, truncation_error) = (matrix.cost(), matrix.truncation_error());
        Self { matrix, cost, truncation_error, stored: None }
    }
}

impl<'a> Gram<'a> {
    /// The matrix of the rows of `x`, from which an automatic γ is taken. It stores no values.
    pub fn new(kernel: &Kernel, x: &'a (impl AsFeatures + ?Sized)) -> Result<Self, Error> {
        let x = x.as_features()?;
        Self::for_machines(kernel, x, x.rows(), SimdLevel::default())
    }

    /// The same for machines of up to `most_rows` rows.
    #[doc(hidden)]
    pub fn for_machines(
        kernel: &Kernel,
        x: Features<'a>,
        most_rows: usize,
        level: SimdLevel,
    ) -> Result<Self, Error> {
        let may_skip = most_rows >= tuning::MIN_ROWS_TO_SKIP;
        let extra_f32_error = Some(tuning::extra_f32_error(most_rows, x.columns()));
        let shortcuts = Shortcuts { negligible: NEGLIGIBLE, may_skip, level, extra_f32_error };
        Ok(KernelMatrix::with_shortcuts(kernel, x, None, shortcuts)?.into())
    }

    /// Every row's number, with near rows together where that lets the matrix skip far ones. A
    /// [submatrix](Self::submatrix) is fastest if its rows are in this order.
    pub fn ordered_rows(&self) -> Vec<usize> {
        let all = Vec::from_iter(0..self.matrix.rows());
        self.order_of(&all).unwrap_or(all)
    }

    /// The positions in `rows` in that order, or `None` if any order will do.
    #[doc(hidden)]
    pub fn order_of(&self, rows: &[usize]) -> Option<Vec<usize>> {
        let ranks = self.matrix.ranks()?;
        let mut order = Vec::from_iter(0..rows.len());
        order.par_sort_unstable_by_key(|&k| ranks[rows[k]]);
        Some(order)
    }

    /// Roughly the bytes of a machine's packed rows: all of them in `f32`, and a part in `f64` for the check.
    #[doc(hidden)]
    pub fn row_bytes(&self, rows: usize) -> usize {
        let checked =
            rows.min(tuning::rows_at_once(self.matrix.packed_len(), self.matrix.near_share()));
        self.packed_bytes::<f32>(rows) + self.packed_bytes::<f64>(checked)
    }

    pub(crate) fn packed_bytes<T: Element>(&self, rows: usize) -> usize {
        if self.stored.is_some() { 0 } else { rows * self.matrix.packed_bytes::<T>() }
    }

    /// The multiply-adds of a value on average, where some are skipped.
    pub(crate) fn mean_cost(&self) -> Option<f64> {
        self.cost.map(|cost| cost as f64 * self.matrix.near_share())
    }

    #[doc(hidden)]
    pub fn is_costly(&self) -> bool {
        let least = match self.matrix.gains_from_batches() {
            true => tuning::MIN_PRODUCT_COST_TO_CACHE,
            false => tuning::MIN_COST_TO_STORE,
        };
        self.stored.is_none() && self.mean_cost().is_none_or(|cost| cost >= least)
    }

    /// Whether many fits would be faster on [stored](Self::store) values.
    #[doc(hidden)]
    pub fn repays_storing(&self) -> bool {
        self.mean_cost().is_none_or(|cost| cost >= tuning::MIN_COST_TO_STORE)
    }

    /// The same for one-vs-one machines that have this many rows on average.
    #[doc(hidden)]
    pub fn repays_storing_for(&self, rows: usize) -> bool {
        let is_stored_already = self.cost == Some(1);
        !is_stored_already && rows <= tuning::max_rows_to_store(self.repays_storing())
    }

    /// Whether a costly matrix's columns must be computed many at a time.
    #[doc(hidden)]
    pub fn needs_batches(&self) -> bool {
        self.matrix.gains_from_batches()
            || self.cost.is_none_or(|cost| cost > tuning::MAX_UNBATCHED_COST)
    }

    #[doc(hidden)]
    pub fn stored_bytes(rows: usize) -> usize {
        rows.saturating_mul(rows).saturating_mul(size_of::<f64>())
    }

    /// Stores all values among these rows. A [submatrix](Self::submatrix) may then have no others.
    #[doc(hidden)]
    pub fn store(&mut self, rows: &[usize], control: Control<'_>) -> Result<(), Stop> {
        self.stored =
            Some(InMemoryMatrix::new(&self.matrix, rows, self.values_per_call(), control)?);
        Ok(())
    }

    /// `Σ u·K(row, x)` over the terms `(row, u)`, for each training row `x` in `at`.
    #[doc(hidden)]
    pub fn product(&self, at: &[usize], terms: &[(usize, f64)]) -> Vec<f64> {
        let (columns, weights): (Vec<usize>, Vec<f64>) = terms.iter().copied().unzip();
        let mut sums = vec![0.0; at.len()];
        self.matrix.pack::<f64>(at).add_product(&columns, &weights, &mut sums);
        sums
    }

    /// Like [`product`](Self::product), but checks the limits at intervals.
    #[doc(hidden)]
    pub fn interruptible_product(
        &self,
        at: &[usize],
        terms: &[(usize, f64)],
        control: Control<'_>,
    ) -> Result<Vec<f64>, Stop> {
        let part = |rows| control.poll(&Progress::default()).map(|()| self.product(rows, terms));
        let parts = at.chunks(self.values_per_call().div_ceil(terms.len().max(1))).map(part);
        Ok(parts.collect::<Result<Vec<_>, _>>()?.concat())
    }

    pub(crate) fn values_per_call(&self) -> usize {
        let work = WORK_PER_CALL as f64 / self.matrix.near_share().max(tuning::MIN_NEAR_SHARE);
        let in_blocks = self.matrix.gains_from_batches();
        let custom = if in_blocks {
            tuning::CUSTOM_BLOCK_VALUES_PER_CALL
        } else {
            tuning::CUSTOM_VALUES_PER_CALL
        };
        self.cost.map_or(custom, |cost| (work as usize).div_ceil(cost))
    }
}

impl fmt::Debug for Gram<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Gram({} rows)", self.matrix.rows())
    }
}
