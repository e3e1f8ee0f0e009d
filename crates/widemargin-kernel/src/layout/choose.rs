//! Chooses how a matrix is computed, from the samples' values and not from their container.
//!
//! An [expanded](crate::function::statistic) distance, such as `‖x‖² + ‖z‖² − 2x·z`, cancels as γ times the norms grows.
//! Differences do not cancel, but need dense rows, and for the squared distance they are slower.

use widemargin_core::Row;
use widemargin_core::memory::OutOfMemory;

use super::locality::Locality;
use super::prepared::{FirstStage, PreparedSamples};
use super::sparse::SparseRows;
use crate::families::Formula;
use crate::function::statistic::{Statistic, specialised};
use crate::samples::Samples;
use crate::tile::{PANEL, SLICE_WIDTH};
use crate::{Error, tuning};

/// Up to this mean and this largest γ times a norm, cancellation costs `f32` about one digit.
const MILD_CANCELLATION: [f64; 2] = [8.0, 100.0];
/// Past this γ times a norm, cancellation would cost an `f64` kernel value 5 of its digits.
const SEVERE_CANCELLATION: f64 = 1e5;
/// The largest kernel value that is accepted, which leaves room for the solvers' arithmetic on it.
const MAX_KERNEL_VALUE: f64 = 1e290;

/// Returns `None` if every vectorised method would be inaccurate or take too much memory.
/// `locality` is told whether the samples are sparse.
pub(crate) fn prepare(
    formula: Formula,
    samples: Samples<'_>,
    locality: impl FnOnce(bool) -> Result<Option<Locality>, OutOfMemory>,
) -> Result<Option<PreparedSamples<'_>>, Error> {
    let statistic = formula.statistic();
    let counts = samples.par_map(|row, _| count_non_zeros(row))?;
    let non_zeros = match counts.into_iter().sum() {
        Some(non_zeros) => non_zeros,
        None => samples.check_finite().map(|()| 0)?,
    };

    let (width, (rows, columns)) = (samples.width(), samples.shape());
    let is_sparse = width > tuning::MAX_ALWAYS_DENSE_WIDTH
        && non_zeros * tuning::SPARSE_RATIO < width.saturating_mul(samples.len());
    // A kernel that ignores shifts is bounded, so its norms can wait for the centre.
    let plain_norms = || samples.par_map(|row, _| specialised!(statistic, norm(statistic, row)));
    let early_norms = (!statistic.ignores_shift()).then(plain_norms).transpose()?;
    if early_norms
        .as_ref()
        .is_some_and(|it| formula.magnitudes(largest(it)).intermediate > MAX_KERNEL_VALUE)
    {
        return Err(Error::Overflow);
    }
    let is_mostly_padding = rows.min(columns) < tuning::MIN_WIDE_PANEL_SAMPLES;
    if !is_sparse && is_mostly_padding && width > tuning::MAX_PADDED_WIDTH {
        return Ok(None);
    }

    let locality = locality(is_sparse)?;
    let has_few_varying = locality.as_ref().is_some_and(|locality| {
        width <= SLICE_WIDTH && locality.varying_features <= tuning::MAX_VARYING_FEATURES
    });
    let is_wide = width > tuning::MAX_NARROW_WIDTH;
    // One panel of narrow rows takes differences: finding a centre would cost more than it saves.
    let is_tiny = samples.len() <= PANEL && !is_wide;
    let centres = statistic.ignores_shift() && (!is_sparse || has_few_varying) && !is_tiny;
    let centre = centres.then(|| approximate_mean(samples));
    let norms = match &centre {
        Some(centre) => {
            samples.par_map(|row, buffer| centred_norm(statistic, row, centre, buffer))?
        }
        None => early_norms.map_or_else(plain_norms, Ok)?,
    };
    let gamma = statistic.is_distance().then_some(formula.parameters.gamma);
    let times_gamma = |norm: f64| gamma.map_or(0.0, |gamma| gamma * norm);
    let mean = times_gamma(norms.iter().sum::<f64>() / samples.len() as f64);
    let worst = times_gamma(largest(&norms));
    let is_mild = mean <= MILD_CANCELLATION[0] && worst <= MILD_CANCELLATION[1];

    let first_stage = match (is_sparse, worst > SEVERE_CANCELLATION) {
        _ if has_few_varying => FirstStage::Differences,
        (true, false) => {
            FirstStage::SparseOverlaps(SparseRows::new(samples, non_zeros, locality.is_some())?)
        }
        (true, true) if is_wide => return Ok(None),
        (_, true) => FirstStage::Differences,
        _ if statistic == Statistic::Dot => FirstStage::Dots,
        _ if statistic != Statistic::SquaredDistance => FirstStage::Differences,
        _ if is_wide => FirstStage::Dots,
        _ if width < tuning::MIN_RBF_DOTS_WIDTH || !is_mild || is_tiny => FirstStage::Differences,
        _ => FirstStage::Dots,
    };
    Ok(Some(PreparedSamples {
        samples,
        formula,
        first_stage,
        locality,
        centre,
        norms,
        width,
        f32_copy: None,
        quantised: None,
    }))
}

pub(crate) fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

/// `None` if a value is not finite.
fn count_non_zeros(row: Row<'_>) -> Option<usize> {
    let (mut non_zeros, mut is_finite) = (0, true);
    row.for_each(|_, x| {
        non_zeros += usize::from(x != 0.0);
        is_finite &= x.is_finite();
    });
    is_finite.then_some(non_zeros)
}

#[inline(always)]
fn norm(statistic: Statistic, row: Row<'_>) -> f64 {
    let mut norm = 0.0;
    row.for_each(|_, x| norm += statistic.norm_term(x));
    norm
}

/// The mean of evenly spaced samples.
fn approximate_mean(samples: Samples<'_>) -> Vec<f64> {
    let chosen = (0..samples.len()).step_by(samples.len() / tuning::CENTRE_SAMPLES + 1);
    let weight = 1.0 / chosen.len() as f64;
    let mut mean = vec![0.0; samples.width()];
    for sample in chosen {
        let sums = &mut mean[..];
        samples.get(sample).for_each(move |j, x| sums[j] += weight * x);
    }
    mean
}

#[inline(always)]
fn centred_norm(statistic: Statistic, row: Row<'_>, centre: &[f64], centred: &mut Vec<f64>) -> f64 {
    centre.clone_into(centred);
    let centred = &mut centred[..];
    row.for_each(|j, x| centred[j] -= x);
    statistic.norm(Row::dense(centred))
}
