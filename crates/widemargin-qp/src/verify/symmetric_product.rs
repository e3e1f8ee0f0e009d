//! `Q[S,S]·x` from one triangle, where `S` holds the non-zero variables. It is most of the check in `f64`.
//!
//! The rows are cut into strips. A value to the right of a strip's diagonal block adds to the sums
//! of both its row and its column.

use rayon::prelude::*;
use widemargin_core::lanes::{Lanes, Simd};
use widemargin_core::{Monitor, SimdLevel, Stop, vectorized};

use crate::Matrix;
use crate::linalg::SparseVector;
use crate::tuning::{MAX_STRIP_ROWS, MAX_STRIP_TASKS, MAX_STRIP_VALUES, MIN_STRIPS_PER_TASK};

/// A strip's height is a multiple of this, and so of every SIMD vector's length.
const ALIGNMENT: usize = 64;

pub(super) fn symmetric_product(
    matrix: &dyn Matrix,
    vector: &SparseVector,
    level: SimdLevel,
    monitor: &Monitor<'_>,
) -> Result<Vec<f64>, Stop> {
    let (set, x, len) = (&vector.indices, &vector.values, vector.indices.len());
    // Tall strips waste half of their diagonal block, and short ones prepare each column too often.
    let height =
        (ALIGNMENT * len).isqrt().next_multiple_of(ALIGNMENT).clamp(ALIGNMENT, MAX_STRIP_ROWS);
    let add_strip = |top: usize, sums: &mut [f64], values: &mut Vec<f64>| {
        let strip = top..len.min(top + height);
        let (strip_set, strip_x) = (&set[strip.clone()], &x[strip.clone()]);
        let mut rows = matrix.rows(strip_set);
        let batch = rows.batch().clamp(1, MAX_STRIP_VALUES / height);
        let (strip_sums, later_sums) = sums[top..].split_at_mut(strip.len());
        for (columns, weights) in strip_set.chunks(batch).zip(strip_x.chunks(batch)) {
            monitor.poll()?;
            rows.add_product(columns, weights, strip_sums);
        }
        for (left, column_sums) in (strip.end..).step_by(batch).zip(later_sums.chunks_mut(batch)) {
            monitor.poll()?;
            let columns = left..left + column_sums.len();
            values.resize(height * columns.len(), 0.0);
            rows.fill(&set[columns.clone()], values);
            // A batch is summed by itself first, which rounds less than adding each term to the total.
            let row_sums = &mut [0.0; MAX_STRIP_ROWS][..height];
            add_both_ways(level, values, (strip_x, row_sums), (&x[columns], column_sums));
            strip_sums.iter_mut().zip(row_sums).for_each(|(total, sum)| *total += *sum);
        }
        Ok(())
    };

    // The number of tasks does not depend on the threads, so neither does the order of the additions.
    let tasks = (len / height / MIN_STRIPS_PER_TASK).clamp(1, MAX_STRIP_TASKS);
    let task_sums = |task: usize| {
        let (mut sums, mut values) = (vec![0.0; len], Vec::new());
        let mut tops = (task * height..len).step_by(tasks * height);
        tops.try_for_each(|top| add_strip(top, &mut sums, &mut values)).map(|()| sums)
    };
    let mut all: Vec<_> = (0..tasks).into_par_iter().map(task_sums).collect::<Result<_, Stop>>()?;
    let mut total = all.pop().unwrap_or_default();
    all.iter().for_each(|sums| total.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum));
    Ok(total)
}

vectorized!(
    /// `rows` and `columns` each hold weights and sums. Adds `values · column weights` to the row
    /// sums, and `valuesᵀ · row weights` to the column sums.
    fn add_both_ways<S: Simd>(
        simd: S,
        values: &[f64],
        rows: (&[f64], &mut [f64]),
        columns: (&[f64], &mut [f64]),
    ) {
        let ((row_weights, row_sums), step) = (rows, Lanes::<f64, S, 4>::LEN);
        let columns = values.chunks_exact(row_sums.len()).zip(columns.0).zip(columns.1);
        for ((values, &weight), sum) in columns {
            let weight = Lanes::<f64, S, 4>::splat(simd, weight);
            let mut dot = Lanes::splat(simd, 0.0);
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
