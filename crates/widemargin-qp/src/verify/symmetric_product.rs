//! `Q[S,S]·w` from one triangle: the bulk of the check in `f64`, where `S` holds the non-zero variables.
//!
//! `S` is cut into strips. A value to the right of a strip's diagonal block adds to both its row and its column.

use rayon::prelude::*;
use widemargin_core::lanes::{Lanes, Simd};
use widemargin_core::{Monitor, SimdLevel, Stop, vectorized};

use crate::Matrix;

/// The rows of a strip are a multiple of this.
const GRAIN: usize = 64;
/// The most rows in a strip, and the most of its values that are held at once.
const TALLEST: usize = 512;
const VALUES_AT_ONCE: usize = 1 << 15;
/// Strips are dealt to this many sums, whatever the number of threads, or to one for so many of them.
const SUMS: usize = 32;
const STRIPS_PER_SUM: usize = 2;

pub(crate) fn product(
    matrix: &dyn Matrix,
    (set, weights): (&[usize], &[f64]),
    level: SimdLevel,
    monitor: &Monitor<'_>,
) -> Result<Vec<f64>, Stop> {
    // Tall strips waste half of their diagonal block, and short ones prepare each column too often.
    let height = (GRAIN * set.len()).isqrt().next_multiple_of(GRAIN).clamp(GRAIN, TALLEST);
    let add_strip = |top: usize, sums: &mut [f64], values: &mut Vec<f64>| {
        let bottom = set.len().min(top + height);
        let mut rows = matrix.rows(&set[top..bottom]);
        let batch = rows.batch().clamp(1, VALUES_AT_ONCE / height);
        let (own, others) = sums[top..].split_at_mut(bottom - top);
        for (columns, weights) in
            set[top..bottom].chunks(batch).zip(weights[top..bottom].chunks(batch))
        {
            monitor.poll()?;
            rows.add_product(columns, weights, own);
        }
        for (left, others) in (bottom..).step_by(batch).zip(others.chunks_mut(batch)) {
            monitor.poll()?;
            let columns = left..left + others.len();
            values.resize(height * others.len(), 0.0);
            rows.fill(&set[columns.clone()], values);
            // Adding each term to a long sum would round it that much more.
            let partial = &mut [0.0; TALLEST][..height];
            add_both_ways(
                level,
                values,
                (&weights[top..bottom], partial),
                (&weights[columns], others),
            );
            own.iter_mut().zip(partial).for_each(|(sum, partial)| *sum += *partial);
        }
        Ok(())
    };

    let parts = (set.len() / height / STRIPS_PER_SUM).clamp(1, SUMS);
    let partial_sums = |part: usize| {
        let (mut sums, mut values) = (vec![0.0; set.len()], Vec::new());
        let mut tops = (part * height..set.len()).step_by(parts * height);
        tops.try_for_each(|top| add_strip(top, &mut sums, &mut values)).map(|()| sums)
    };
    let mut all: Vec<_> =
        (0..parts).into_par_iter().map(partial_sums).collect::<Result<_, Stop>>()?;
    let mut total = all.pop().unwrap_or_default();
    all.iter().for_each(|sums| total.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum));
    Ok(total)
}

vectorized!(
    /// `row sums += values · column weights` and `column sums += valuesᵀ · row weights`
    fn add_both_ways<S: Simd>(
        simd: S,
        values: &[f64],
        rows: (&[f64], &mut [f64]),
        columns: (&[f64], &mut [f64]),
    ) {
        let ((row_weights, row_sums), step) = (rows, Lanes::<f64, S, 4>::LEN);
        for ((values, &weight), sum) in
            values.chunks_exact(row_sums.len()).zip(columns.0).zip(columns.1)
        {
            let (weight, mut dot) =
                (Lanes::<f64, S, 4>::splat(simd, weight), Lanes::splat(simd, 0.0));
            let rows = row_weights.chunks_exact(step).zip(row_sums.chunks_exact_mut(step));
            for (values, (weights, sums)) in values.chunks_exact(step).zip(rows) {
                let values = Lanes::load(simd, values);
                dot = values.mul_add(Lanes::load(simd, weights), dot);
                values.mul_add(weight, Lanes::load(simd, sums)).store(sums);
            }
            *sum += dot.sum();
        }
    }
);
