//! Predictions for many rows. Each kernel value is computed once, however many machines use it.
//!
//! Decision values are computed in `f64`. A label needs only their signs or their order. For most rows `f32`, with
//! a bound on its error, proves those in half of the time, and only the other rows are computed again in `f64`.

use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;
use widemargin_core::{DataError, Element, Features, IndexBase, Schema, SimdLevel, memory};
use widemargin_kernel::{Family, KernelMatrix, Shortcuts};

use super::f32_bounds::{F32Bounds, affordable_error};
use super::likely_class::LikelyClassSearch;
use super::product::multiply;
use super::scores::Scorer;
use super::tournament::Tournament;
use crate::parts::Trained;
use crate::types::Fit;
use crate::{Error, Report, tuning};

impl Trained {
    pub(crate) fn decision_values(&self, x: Features<'_>) -> Result<Vec<f64>, Error> {
        let mut all = memory::with_capacity(x.rows().saturating_mul(self.fits.len()))?;
        self.decide(x, &mut |values| all.extend(values))?;
        Ok(all)
    }

    /// Hands each row's decision values to `visit`, in order.
    pub fn decide(&self, x: Features<'_>, visit: &mut dyn FnMut(&[f64])) -> Result<(), Error> {
        self.for_each_batch(x, self.need(false), &mut |batch| {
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
        let mut classes = memory::with_capacity(x.rows())?;
        if let Some(tournament) = Tournament::new(self, scorer) {
            let values_per_row = self.support.rows.len() / tuning::TOURNAMENT_BATCH_FACTOR;
            let need = Need { values_per_row, uses_f32: false };
            self.for_each_batch(x, need, &mut |batch| {
                batch.play(&tournament).map(|it| classes.extend(it))
            })?;
            return Ok(classes);
        }
        let mut tries_f32 = scorer.can_prove_winner();
        self.for_each_batch(x, self.need(tries_f32), &mut |batch| {
            let proven = tries_f32.then(|| batch.classes_from_f32(scorer)).flatten();
            let proven = proven.unwrap_or_else(|| vec![None; batch.rows.len()]);
            let unproven = batch.rows.iter().zip(&proven).filter(|(_, class)| class.is_none());
            let unproven: Vec<usize> = unproven.map(|(&row, _)| row).collect();
            // Once most rows of a batch need `f64` anyway, `f32` only adds time.
            tries_f32 &= 2 * unproven.len() <= proven.len();
            let values = batch.values::<f64>(&unproven)?;
            let rest = (0..unproven.len()).into_par_iter().with_min_len(self.rows_per_task());
            let rest: Vec<usize> = rest.map(|k| scorer.winner(self.of_row(&values, k))).collect();
            let mut rest = rest.into_iter();
            classes.extend(proven.into_iter().filter_map(|class| class.or_else(|| rest.next())));
            Ok(())
        })?;
        Ok(classes)
    }

    /// Kernel values up to this size change no decision value by more than adding the bias rounds it.
    pub(crate) fn negligible(&self) -> f64 {
        let of_machine = |(machine, fit): (usize, &Fit)| {
            f64::EPSILON / 2.0 * fit.bias.abs() / self.support.coefficient_norm(machine)
        };
        self.fits.iter().enumerate().map(of_machine).fold(f64::EPSILON, f64::min)
    }

    fn need(&self, uses_f32: bool) -> Need {
        Need { values_per_row: self.fits.len(), uses_f32 }
    }

    fn rows_per_task(&self) -> usize {
        tuning::MIN_TASK_VALUES / self.fits.len().max(1)
    }

    /// The decision values of a batch's row `k`.
    fn of_row<'a>(&self, values: &'a [f64], k: usize) -> &'a [f64] {
        &values[k * self.fits.len()..][..self.fits.len()]
    }

    /// Checks and scales the rows, and hands them to `visit` in order, a batch at a time.
    fn for_each_batch(
        &self,
        x: Features<'_>,
        need: Need,
        visit: &mut Visit<'_>,
    ) -> Result<(), Error> {
        x.iter().next().map_or(Ok(()), |row| self.check_shape(row))?;
        if let (Some(own), Some(given)) = (&self.schema, x.schema())
            && !feature_names(own).eq(feature_names(given))
        {
            return Err(Error::Schema);
        }
        if self.kernel.family() != Family::Precomputed || !x.is_computed() {
            check_finite(x)?;
        }
        if self.keeps_signs() {
            self.kernel.check_rows(x, self.schema.as_ref())?;
        }
        let Some(scaling) = &self.scaling else {
            return self.for_each_scaled_batch(x, need, visit);
        };
        // Scaling may fill in the zeros of sparse rows, so only a limited number are copied at a time.
        let at_once = (tuning::MAX_COPIED_VALUES / scaling.fill_in().max(1)).max(1);
        (0..x.rows()).step_by(at_once).try_for_each(|first| {
            let rows = memory::collect(first..x.rows().min(first + at_once))?;
            let part = x.select(&rows);
            scaling.checked_copy_bytes(part, usize::MAX)?;
            let part = scaling.apply(part, self.unlisted);
            // A row far outside the training range can overflow.
            part.view().check_finite().map_err(|_| Error::NotFinite)?;
            self.for_each_scaled_batch(part.view(), need, visit)
        })
    }

    fn for_each_scaled_batch(
        &self,
        x: Features<'_>,
        need: Need,
        visit: &mut Visit<'_>,
    ) -> Result<(), Error> {
        // The width is already checked. Declaring an index base makes the kernel matrix accept any width.
        let vectors = self.support.view().map(|vectors| vectors.indexed_from(IndexBase::One));
        let at_once = (tuning::MAX_BATCH_VALUES / need.values_per_row.max(1)).max(1);
        let batched = vectors.as_ref().filter(|_| at_once.min(x.rows()) >= tuning::MIN_PACKED_ROWS);
        let between = |&vectors| {
            let (negligible, level) = (self.negligible(), SimdLevel::default());
            let extra_f32_error = need.uses_f32.then(|| affordable_error(self));
            let shortcuts = Shortcuts { negligible, may_skip: true, extra_f32_error, level };
            KernelMatrix::with_shortcuts(&self.kernel, x, Some(vectors), shortcuts)
        };
        let matrix = batched.map(between).transpose()?;
        let packed_len = matrix.as_ref().map_or(0, KernelMatrix::packed_len);
        let near_share = matrix.as_ref().map_or(1.0, KernelMatrix::near_share);
        let at_once = at_once.min(tuning::max_batch_rows(near_share));
        let cost =
            matrix.as_ref().and_then(KernelMatrix::cost).filter(|_| self.is_cancelled.is_some());
        let cost_per_row = cost.unwrap_or(0) as f64 * self.support.rows.len() as f64 * near_share;
        let at_once = at_once.min(tuning::max_cancellable_rows(cost_per_row));
        // The fewest batches that respect the limits, all of about the same size.
        let max_rows =
            at_once.min(tuning::MAX_COPIED_VALUES / (1 + packed_len) + tuning::MIN_PACKED_ROWS);
        let batches = x.rows().div_ceil(max_rows);
        let all = memory::collect(0..x.rows())?;
        let batch_len = x.rows().div_ceil(batches.max(1)).max(1);
        let matrix = matrix.as_ref();
        all.chunks(batch_len).try_for_each(|rows| {
            if self.is_cancelled.as_ref().is_some_and(|it| it.load(Relaxed)) {
                return Err(Error::Unfinished(Report::cancelled()));
            }
            visit(&Batch { model: self, x, matrix, rows })
        })
    }
}

/// What will be computed for each batch.
#[derive(Clone, Copy)]
struct Need {
    values_per_row: usize,
    uses_f32: bool,
}

type Visit<'a> = dyn FnMut(&Batch<'_>) -> Result<(), Error> + 'a;

/// Some rows of `x`, which is already checked and scaled.
struct Batch<'a> {
    model: &'a Trained,
    x: Features<'a>,
    /// The kernel matrix between `x` and the support vectors; `None` if the rows are evaluated one by one.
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
                // `multiply` needs memory for the packed rows, and for its own copy of the sums.
                let packed = matrix.packed_peak(rows.len()) * size_of::<T>();
                memory::probe(packed + size_of_val(&values[..]))?;
                multiply::<T>(matrix, rows, model.support.by_vector.view(machines), &mut values);
            }
            None => {
                let jobs = rows.par_iter().zip(values.par_chunks_mut(machines));
                jobs.try_for_each(|(&i, sums)| model.add_terms(self.x.row(i), sums))?;
            }
        }
        values.chunks_mut(machines).try_for_each(|sums| model.add_biases(sums))?;
        Ok(values)
    }

    /// Each row's class.
    fn play(&self, tournament: &Tournament<'_>) -> Result<Vec<usize>, Error> {
        let Some(matrix) = self.matrix else {
            return self
                .rows
                .par_iter()
                .map(|&i| self.model.play_one(self.x.row(i), tournament))
                .collect();
        };
        let columns = memory::collect(0..matrix.columns())?;
        let play_rows = |rows: &[usize]| -> Result<Vec<usize>, Error> {
            let mut block = memory::zeros(rows.len() * columns.len())?;
            matrix.pack::<f64>(rows).fill(&columns, &mut block);
            let of_row = |k| Vec::from_iter(block.iter().skip(k).step_by(rows.len()).copied());
            (0..rows.len()).map(|k| tournament.winner(&of_row(k))).collect()
        };
        let parts = self.rows.par_chunks(tuning::TOURNAMENT_ROWS).map(play_rows);
        Ok(parts.collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// Each row's class, where `f32` is accurate enough to prove it. `None` if `f32` cannot be used.
    fn classes_from_f32(&self, scorer: &Scorer<'_>) -> Option<Vec<Option<usize>>> {
        let (model, bounds) = (self.model, F32Bounds::new(self.model, self.matrix?)?);
        if let Some(search) = LikelyClassSearch::new(model, scorer, &bounds, self.rows.len()) {
            return Some(search.proven_winners(self.rows));
        }
        let values = self.values::<f32>(self.rows).ok()?;
        let winner = |(k, &row)| scorer.proven_winner(model.of_row(&values, k), bounds.of_row(row));
        let rows = self.rows.par_iter().enumerate().with_min_len(model.rows_per_task());
        Some(rows.map(winner).collect())
    }
}

/// Looks on all threads, and on one again if there is a first fault to find.
fn check_finite(x: Features<'_>) -> Result<(), DataError> {
    let rows = (0..x.rows()).into_par_iter().with_min_len(tuning::MIN_TASK_ROWS);
    if rows.all(|i| x.row(i).check_finite().is_ok()) { Ok(()) } else { x.check_finite() }
}

/// Each feature's column name and, for a text column, the value that it indicates.
fn feature_names(schema: &Schema) -> impl Iterator<Item = (&str, Option<&str>)> {
    schema.features().map(|(column, value)| (column.name(), value))
}
