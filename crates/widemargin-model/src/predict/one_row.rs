//! The decision values of one row, with no set-up and no allocation.

use widemargin_core::Row;
use widemargin_core::scratch::with_zeros;
use widemargin_kernel::Family;

use crate::parts::Trained;
use crate::{Error, Scale};

impl Trained {
    /// Computes one row's decision values, and returns the result of `read` on them.
    pub(crate) fn decide_one<T>(
        &self,
        row: Row<'_>,
        read: impl FnOnce(&[f64]) -> T,
    ) -> Result<T, Error> {
        self.check_shape(row)?;
        if self.kernel.family() != Family::Precomputed {
            row.check_finite()?;
        }
        if self.keeps_signs() {
            self.kernel.check_row(row, 0, self.schema.as_ref())?;
        }
        with_zeros(self.fits.len(), |sums| {
            let mut add_terms = |row: Row<'_>| self.add_terms(row, sums);
            match &self.scaling {
                Some(scaling) => scaling.with_row(row, self.unlisted, add_terms)?,
                None => add_terms(row)?,
            }
            self.add_biases(sums).map(|()| read(sums))
        })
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
        let mut add = |k: usize, value: f64| {
            self.support.by_vector.row(k).for_each(|(machine, u)| sums[machine] += u * value);
        };
        let panels = self.support.panels.as_ref();
        match self.support.view() {
            Some(vectors) => self.kernel.evaluate_each(row, (vectors, panels), add)?,
            // Under a precomputed kernel the row holds the kernel values themselves.
            None => self.support.rows.iter().enumerate().for_each(|(k, &i)| add(k, row.get(i))),
        }
        Ok(())
    }

    /// Completes the decision values, and fails if one is not finite.
    pub(super) fn add_biases(&self, sums: &mut [f64]) -> Result<(), Error> {
        sums.iter_mut().zip(&self.fits).for_each(|(sum, fit)| *sum += fit.bias);
        if sums.iter().all(|sum| sum.is_finite()) { Ok(()) } else { Err(Error::NotFinite) }
    }
}
