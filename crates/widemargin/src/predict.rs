//! Decision values, in `f64`. Each kernel value is computed once, however many machines use it.

use rayon::prelude::*;
use widemargin_core::{Column, Features, IndexBase, Row};
use widemargin_kernel::{Family, KernelMatrix};

use crate::Error;
use crate::scaling::Scaled;
use crate::trained::Trained;

/// Decision values are computed for as many rows at a time as make this many.
const VALUES_AT_ONCE: usize = 1 << 22;
const ROWS_AT_ONCE: usize = 8192;
const SCALED_AT_ONCE: usize = 1 << 24;
/// Fewer rows than this do not repay packing.
const SMALLEST_BATCH: usize = 16;

impl Trained {
    pub(crate) fn decision_values(&self, x: Features<'_>) -> Result<Vec<f64>, Error> {
        let mut all = Vec::new();
        self.decide(x, &mut |values| all.extend(values))?;
        Ok(all)
    }

    /// Hands each row's decision values to `visit`, in order.
    pub(crate) fn decide(
        &self,
        x: Features<'_>,
        visit: &mut dyn FnMut(&[f64]),
    ) -> Result<(), Error> {
        x.iter().next().map_or(Ok(()), |row| self.check_shape(row))?;
        if self
            .schema
            .as_ref()
            .zip(x.schema())
            .is_some_and(|(own, other)| !own.features().map(name).eq(other.features().map(name)))
        {
            return Err(Error::Schema);
        }
        if self.kernel.family() != Family::Precomputed || !x.is_computed() {
            x.check_finite()?;
        }
        let Some(scaling) = &self.scaling else { return self.decide_scaled(x, visit) };
        // Scaling may fill in the zeros, so its copy is of a few rows at a time.
        let at_once = (SCALED_AT_ONCE / scaling.row_len().max(1)).max(SMALLEST_BATCH);
        (0..x.rows()).step_by(at_once).try_for_each(|first| {
            let part = scaling.apply((first..x.rows().min(first + at_once)).map(|i| x.row(i)));
            part.check()?;
            self.decide_scaled(part.view(), visit)
        })
    }

    fn decide_scaled(&self, x: Features<'_>, visit: &mut dyn FnMut(&[f64])) -> Result<(), Error> {
        // The shape is checked, and vectors that come from a file suit rows of any width.
        let vectors = self.support.view().map(|vectors| vectors.indexed_from(IndexBase::One));
        let machines = self.fits.len();
        if machines == 0 {
            (0..x.rows()).for_each(|_| visit(&[]));
            return Ok(());
        }
        let at_once = (VALUES_AT_ONCE / machines).clamp(1, ROWS_AT_ONCE);
        let batched = vectors.as_ref().filter(|_| at_once.min(x.rows()) >= SMALLEST_BATCH);
        let matrix =
            batched.map(|vectors| KernelMatrix::between(&self.kernel, &x, vectors)).transpose()?;
        let coefficients = self.support.by_vector.view(machines);

        let mut values = Vec::new();
        for rows in (0..x.rows()).collect::<Vec<_>>().chunks(at_once) {
            values.clear();
            values.resize(rows.len() * machines, 0.0);
            match &matrix {
                Some(matrix) => matrix.pack(rows).multiply(coefficients, &mut values),
                None => {
                    let jobs = rows.par_iter().zip(values.par_chunks_mut(machines));
                    jobs.try_for_each(|(&i, sums)| self.add_terms(x.row(i), vectors, sums))?;
                }
            }
            for values in values.chunks_mut(machines) {
                self.add_biases(values)?;
                visit(values);
            }
        }
        Ok(())
    }

    pub(crate) fn decide_one(&self, row: Row<'_>) -> Result<Vec<f64>, Error> {
        self.check_shape(row)?;
        let vectors = self.support.view();
        if self.kernel.family() != Family::Precomputed {
            row.check_finite()?;
        }
        let scaled = self.scaling.as_ref().map(|scaling| scaling.apply([row].into_iter()));
        let row = scaled.as_ref().map_or(row, |scaled| scaled.view().row(0));
        scaled.iter().try_for_each(Scaled::check)?;
        let mut values = vec![0.0; self.fits.len()];
        self.add_terms(row, vectors, &mut values)?;
        self.add_biases(&mut values)?;
        Ok(values)
    }

    fn check_shape(&self, row: Row<'_>) -> Result<(), Error> {
        Error::require_base(self.index_base, row.index_base())?;
        let width = if self.is_open_ended { row.width() } else { 0 };
        Ok(row.check_width(width.max(self.support.width))?)
    }

    fn add_terms(
        &self,
        row: Row<'_>,
        vectors: Option<Features<'_>>,
        sums: &mut [f64],
    ) -> Result<(), Error> {
        if let Some(weights) = self.support.weights() {
            weights.add_products(row, sums);
            return Ok(());
        }
        for (k, &training_row) in self.support.rows.iter().enumerate() {
            let value = match vectors {
                Some(vectors) => self.kernel.evaluate(&row, &vectors.row(k))?,
                None => row.get(training_row),
            };
            self.support
                .by_vector
                .row(k)
                .for_each(|(machine, coefficient)| sums[machine] += coefficient * value);
        }
        Ok(())
    }

    fn add_biases(&self, sums: &mut [f64]) -> Result<(), Error> {
        sums.iter_mut().zip(&self.fits).for_each(|(sum, fit)| *sum += fit.bias);
        if sums.iter().all(|sum| sum.is_finite()) { Ok(()) } else { Err(Error::NotFinite) }
    }
}

fn name<'a>((column, value): (&'a Column, Option<&'a str>)) -> (&'a str, Option<&'a str>) {
    (column.name(), value)
}
