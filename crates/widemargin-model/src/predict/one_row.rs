//! The decision values of one row, with no set-up and no allocation.

use widemargin_core::Row;
use widemargin_core::scratch::with_zeros;
use widemargin_kernel::Family;

use super::scores::Scorer;
use super::tournament::Tournament;
use crate::parts::Trained;
use crate::{Error, Scale};

impl Trained {
    /// Computes one row's decision values, and returns the result of `read` on them.
    pub(crate) fn decide_one<T>(
        &self,
        row: Row<'_>,
        read: impl FnOnce(&[f64]) -> T,
    ) -> Result<T, Error> {
        with_zeros(self.fits.len(), |sums| {
            self.with_scaled_row(row, |row| self.add_terms(row, sums))?;
            self.add_biases(sums).map(|()| read(sums))
        })
    }

    pub(crate) fn classify_one(&self, row: Row<'_>, scorer: &Scorer<'_>) -> Result<usize, Error> {
        match Tournament::new(self, scorer) {
            Some(tournament) => self.with_scaled_row(row, |row| self.play_one(row, &tournament)),
            None => self.decide_one(row, |values| scorer.winner(values)),
        }
    }

    pub(super) fn play_one(
        &self,
        row: Row<'_>,
        tournament: &Tournament<'_>,
    ) -> Result<usize, Error> {
        with_zeros(self.support.rows.len(), |values| {
            self.for_each_kernel_value(row, |k, value| values[k] = value)?;
            tournament.winner(values)
        })
    }

    /// Checks and scales a row, and hands it to `work`.
    fn with_scaled_row<T>(
        &self,
        row: Row<'_>,
        work: impl FnOnce(Row<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.check_shape(row)?;
        if self.kernel.family() != Family::Precomputed {
            row.check_finite()?;
        }
        if self.keeps_signs() {
            self.kernel.check_row(row, 0, self.schema.as_ref())?;
        }
        match &self.scaling {
            Some(scaling) => scaling.with_row(row, self.unlisted, work),
            None => work(row),
        }
    }

    /// If so, the kernel's check of a row can come before the scaling, where the columns still have their names.
    pub(super) fn keeps_signs(&self) -> bool {
        self.scaling.as_ref().is_none_or(|scaling| scaling.scale() == Scale::MaxAbs)
    }

    pub(super) fn check_shape(&self, row: Row<'_>) -> Result<(), Error> {
        Error::require_index_base(self.index_base, row.index_base())?;
        let width = if self.is_open_ended { row.width() } else { 0 };
        Ok(row.check_width(width.max(self.support.width))?)
    }

    /// Adds each machine's `f(x) − b` to its sum.
    pub(super) fn add_terms(&self, row: Row<'_>, sums: &mut [f64]) -> Result<(), Error> {
        if let Some(weights) = self.support.weights() {
            weights.add_products(row, sums);
            return Ok(());
        }
        self.for_each_kernel_value(row, |k, value| {
            self.support.by_vector.row(k).for_each(|(machine, u)| sums[machine] += u * value);
        })
    }

    /// Calls `visit(k, K(row, vector k))` for each support vector.
    fn for_each_kernel_value(
        &self,
        row: Row<'_>,
        mut visit: impl FnMut(usize, f64),
    ) -> Result<(), Error> {
        let panels = self.support.panels.as_ref();
        match self.support.view() {
            Some(vectors) => self.kernel.evaluate_each(row, (vectors, panels), visit)?,
            // Under a precomputed kernel the row holds the kernel values themselves.
            None => self.support.rows.iter().enumerate().for_each(|(k, &i)| visit(k, row.get(i))),
        }
        Ok(())
    }

    /// Completes the decision values, and fails if one is not finite.
    pub(super) fn add_biases(&self, sums: &mut [f64]) -> Result<(), Error> {
        sums.iter_mut().zip(&self.fits).for_each(|(sum, fit)| *sum += fit.bias);
        if sums.iter().all(|sum| sum.is_finite()) { Ok(()) } else { Err(Error::NotFinite) }
    }
}
