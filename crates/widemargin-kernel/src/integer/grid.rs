//! Guesses, from some of the values, whether all lie on or very near `least + step · k` for integers `k`.
//! Rounding the samples then shows whether the guess was right.

use crate::samples::Samples;
use crate::tuning::{GRID_PROBE_SAMPLES, GRID_PROBE_VALUES};

/// Values that differ by this share of the range are taken for one level, written twice.
const SAME_LEVEL: f64 = 2e-6;
/// A value must be within this many steps of a level.
const MAX_OFFSET: f64 = 0.05;

#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    pub(super) least: f64,
    pub(super) step: f64,
    /// The steps from the least value to the greatest that was seen.
    pub(super) steps: f64,
}

impl Grid {
    pub(super) fn guess(samples: Samples<'_>) -> Option<Self> {
        let mut values = Vec::new();
        for sample in (0..samples.len()).step_by(samples.len().div_ceil(GRID_PROBE_SAMPLES)) {
            let (row, mut non_zeros) = (samples.get(sample), 0);
            row.for_each(|_, x| {
                non_zeros += usize::from(x != 0.0);
                values.extend((x != 0.0 && non_zeros <= GRID_PROBE_VALUES).then_some(x));
            });
            values.extend((non_zeros < samples.width()).then_some(0.0));
        }
        Self::through(values)
    }

    /// The step starts as the least gap, and each farther value makes it more precise.
    fn through(mut values: Vec<f64>) -> Option<Self> {
        values.sort_unstable_by(f64::total_cmp);
        values.dedup();
        let (least, greatest) = (*values.first()?, *values.last()?);
        values.dedup_by(|next, kept| *next - *kept <= SAME_LEVEL * (greatest - least));
        let mut step = values.windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::min)?;
        let mut steps = 0.0;
        for distance in values[1..].iter().map(|value| value - least) {
            steps = (distance / step).round();
            ((distance / step - steps).abs() <= MAX_OFFSET).then_some(())?;
            step = distance / steps;
        }
        Some(Self { least, step, steps })
    }
}
