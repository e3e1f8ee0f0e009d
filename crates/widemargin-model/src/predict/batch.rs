//! Predictions for many rows. Each kernel value is computed once, however many machines use it.
//!
//! Decision values are computed in `f64`. A label needs only their signs or their order, which `f32` and a bound
//! on its error settle for most rows in half of the time. The other rows are computed again.

use rayon::prelude::*;
use widemargin_core::{Column, Element, Features, IndexBase, memory};
use widemargin_kernel::{Family, KernelMatrix};

use crate::Error;
use crate::parts::trained::Trained;
use crate::predict::f32_bounds::SingleErrors;
use crate::predict::likely_class::Favourites;
use crate::predict::scores::Scorer;

/// Decision values are computed for as many rows at a time as make this many.
const VALUES_AT_ONCE: usize = 1 << 22;
const ROWS_AT_ONCE: usize = 16_384;
/// The most values in a scaled or packed copy of rows.
const COPIED_AT_ONCE: usize = 1 << 24;
/// Fewer rows than this do not repay packing.
const SMALLEST_BATCH: usize = 16;
/// The decision values that are worth another thread's while to score.
const TASK_VALUES: usize = 1 << 13;

impl Trained {
    pub(crate) fn decision_values(&self, x: Features<'_>) -> Result<Vec<f64>, Error> {
        let mut all = memory::with_capacity(x.rows().saturating_mul(self.fits.len()))?;
        self.decide(x, &mut |values| all.extend(values))?;
        Ok(all)
    }

    /// Hands each row's decision values to `visit`, in order.
    pub fn decide(&self, x: Features<'_>, visit: &mut dyn FnMut(&[f64])) -> Result<(), Error> {
        self.for_each_batch(x, &mut |batch| {
            let values = batch.values::<f64>(batch.rows)?;
            (0..batch.rows.len()).for_each(|k| visit(self.of_row(&values, k)));
            Ok(())
        })
    }

    /// Each row's class, as its decision values in `f64` would give it.
    pub(crate) fn classify(
        &self,
        x: Features<'_>,
        scorer: &Scorer<'_>,
    ) -> Result<Vec<usize>, Error> {
        let (mut classes, mut tries_single) =
            (memory::with_capacity(x.rows())?, scorer.can_be_sure());
        let per_task = TASK_VALUES / self.fits.len().max(1);
        self.for_each_batch(x, &mut |batch| {
            let found = tries_single.then(|| batch.sure_classes(scorer)).flatten();
            let found = found.unwrap_or_else(|| vec![None; batch.rows.len()]);
            let doubtful = batch.rows.iter().zip(&found).filter(|(_, class)| class.is_none());
            let doubtful: Vec<usize> = doubtful.map(|(&row, _)| row).collect();
            tries_single &= 2 * doubtful.len() <= found.len();
            let values = batch.values::<f64>(&doubtful)?;
            let again = (0..doubtful.len()).into_par_iter().with_min_len(per_task);
            let again: Vec<usize> = again.map(|k| scorer.winner(self.of_row(&values, k))).collect();
            let mut again = again.into_iter();
            classes.extend(found.into_iter().filter_map(|class| class.or_else(|| again.next())));
            Ok(())
        })?;
        Ok(classes)
    }

    fn of_row<'a>(&self, values: &'a [f64], k: usize) -> &'a [f64] {
        &values[k * self.fits.len()..][..self.fits.len()]
    }

    /// Checks the rows, scales them, and hands them on in order.
    fn for_each_batch(&self, x: Features<'_>, visit: &mut Visit<'_>) -> Result<(), Error> {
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
        let Some(scaling) = &self.scaling else { return self.for_each_scaled_batch(x, visit) };
        // Scaling may fill in the zeros, so its copy is of a few rows at a time.
        let at_once = (COPIED_AT_ONCE / scaling.row_len().max(1)).max(1);
        (0..x.rows()).step_by(at_once).try_for_each(|first| {
            let rows = memory::collect(first..x.rows().min(first + at_once))?;
            let part = x.select(&rows);
            scaling.bytes(part, usize::MAX)?;
            let part = scaling.apply(part, self.unlisted);
            part.check()?;
            self.for_each_scaled_batch(part.view(), visit)
        })
    }

    fn for_each_scaled_batch(&self, x: Features<'_>, visit: &mut Visit<'_>) -> Result<(), Error> {
        // The shape is checked, and vectors that come from a file suit rows of any width.
        let vectors = self.support.view().map(|vectors| vectors.indexed_from(IndexBase::One));
        let at_once = (VALUES_AT_ONCE / self.fits.len().max(1)).clamp(1, ROWS_AT_ONCE);
        let batched = vectors.as_ref().filter(|_| at_once.min(x.rows()) >= SMALLEST_BATCH);
        let matrix =
            batched.map(|vectors| KernelMatrix::between(&self.kernel, &x, vectors)).transpose()?;
        let packed_len = matrix.as_ref().map_or(0, KernelMatrix::packed_len);
        let batches =
            x.rows().div_ceil(at_once.min(COPIED_AT_ONCE / (1 + packed_len) + SMALLEST_BATCH));
        let all = memory::collect(0..x.rows())?;
        let mut equal_parts = all.chunks(x.rows().div_ceil(batches.max(1)).max(1));
        equal_parts
            .try_for_each(|rows| visit(&Batch { model: self, x, matrix: matrix.as_ref(), rows }))
    }
}

type Visit<'a> = dyn FnMut(&Batch<'_>) -> Result<(), Error> + 'a;

/// Some rows of `x`, which is checked and scaled.
struct Batch<'a> {
    model: &'a Trained,
    x: Features<'a>,
    /// Between `x` and the support vectors, if that pays.
    matrix: Option<&'a KernelMatrix<'a>>,
    rows: &'a [usize],
}

impl Batch<'_> {
    /// These rows' decision values, row after row, from kernel values in `T`.
    fn values<T: Element>(&self, rows: &[usize]) -> Result<Vec<f64>, Error> {
        let (model, machines) = (self.model, self.model.fits.len());
        let mut values = memory::zeros(rows.len() * machines)?;
        if values.is_empty() {
            return Ok(values);
        }
        match self.matrix {
            Some(matrix) => {
                // The packed rows, and their sums before those are copied out.
                let packed = matrix.packed_peak(rows.len()) * size_of::<T>();
                memory::probe(packed + size_of_val(&values[..]))?;
                matrix.pack::<T>(rows).multiply(model.support.by_vector.view(machines), &mut values)
            }
            None => {
                let jobs = rows.par_iter().zip(values.par_chunks_mut(machines));
                jobs.try_for_each(|(&i, sums)| model.add_terms(self.x.row(i), sums))?;
            }
        }
        values.chunks_mut(machines).try_for_each(|sums| model.add_biases(sums))?;
        Ok(values)
    }

    /// Each row's class, where `f32` settles it.
    fn sure_classes(&self, scorer: &Scorer<'_>) -> Option<Vec<Option<usize>>> {
        let (model, errors) = (self.model, SingleErrors::new(self.model, self.matrix?)?);
        if let Some(favourites) =
            Favourites::new(model, (scorer.sides, scorer.classes), errors.matrix, self.rows.len())
        {
            return Some(favourites.sure_winners(self.rows, &errors));
        }
        let values = self.values::<f32>(self.rows).ok()?;
        let rows =
            self.rows.par_iter().enumerate().with_min_len(TASK_VALUES / model.fits.len().max(1));
        Some(
            rows.map(|(k, &row)| scorer.sure_winner(model.of_row(&values, k), errors.of_row(row)))
                .collect(),
        )
    }
}

fn name<'a>((column, value): (&'a Column, Option<&'a str>)) -> (&'a str, Option<&'a str>) {
    (column.name(), value)
}
