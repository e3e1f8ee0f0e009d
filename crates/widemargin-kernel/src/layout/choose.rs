//! Chooses how samples are laid out for computing, from their values alone.

use rayon::prelude::*;
use widemargin_core::memory::{self, OutOfMemory};
use widemargin_core::{Features, Row};

use crate::Error;
use crate::compute::dense;
use crate::compute::engine::{PANEL, WIDEST_PADDED};
use crate::formula::Formula;
use crate::layout::sparse::SparseRows;

/// Up to this many columns, RBF can afford differences, which take twice the arithmetic of dot products.
pub(crate) const NARROW: usize = 64;
/// Narrow rows still take dot products if they have this many columns, and if `γ‖x‖²` is so small, on average
/// and at most, that cancellation costs `f32` about one digit.
const FEWEST_FOR_DOTS: usize = 6;
const MILD_CANCELLATION: [f64; 2] = [8.0, 100.0];
/// Data is sparse when fewer than one value in this many is non-zero.
const SPARSITY: usize = 4;
/// With fewer rows or columns than this, a panel would be several times as large as the samples that it serves.
const FEWEST_FOR_PANELS: usize = PANEL / 4;
/// `‖x‖² + ‖z‖² − 2x·z` cancels. Past this `γ‖x‖²` it would cost an `f64` kernel 5 of its digits.
const CANCELLATION_LIMIT: f64 = 1e5;
/// Room to sum and square what the kernel returns.
const LARGEST_VALUE: f64 = 1e290;

/// The matrix's row samples, followed by its column samples if those are others.
#[derive(Clone, Copy)]
pub(crate) struct Samples<'a> {
    pub(crate) rows: Features<'a>,
    pub(crate) columns: Option<Features<'a>>,
}

impl<'a> Samples<'a> {
    pub(crate) fn len(&self) -> usize {
        self.rows.rows() + self.columns.map_or(0, Features::rows)
    }

    pub(crate) fn width(&self) -> usize {
        self.rows.columns().max(self.columns.map_or(0, Features::columns))
    }

    /// The sample behind column `j`. Row `i` is sample `i`.
    pub(crate) fn of_column(&self, j: usize) -> usize {
        if self.columns.is_some() { self.rows.rows() + j } else { j }
    }

    #[inline(always)]
    pub(crate) fn get(&self, sample: usize) -> Row<'a> {
        match (self.columns, sample.checked_sub(self.rows.rows())) {
            (Some(columns), Some(j)) => columns.row(j),
            _ => self.rows.row(sample),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Row<'a>> {
        (0..self.len()).map(|sample| self.get(sample))
    }

    /// How many are worth another thread's while to read.
    pub(crate) fn per_task(&self) -> usize {
        (1 << 16) / self.width().clamp(8, 1 << 10)
    }

    /// Maps every sample, with a buffer to work in.
    fn survey<R: Send>(
        &self,
        measure: impl Fn(Row<'_>, &mut Vec<f64>) -> R + Sync,
    ) -> Result<Vec<R>, OutOfMemory> {
        let mut all = memory::with_capacity(self.len())?;
        let samples = (0..self.len()).into_par_iter().with_min_len(self.per_task());
        samples
            .map_init(Vec::new, |buffer, sample| measure(self.get(sample), buffer))
            .collect_into_vec(&mut all);
        Ok(all)
    }
}

/// What the first stage computes for a pair of samples.
pub(crate) enum Method {
    /// `‖x − z‖²`
    Differences,
    /// `x·z`
    Dots,
    /// `x·z` over non-zeros.
    SparseDots(SparseRows),
}

pub(crate) struct Layout {
    pub(crate) formula: Formula,
    pub(crate) method: Method,
    /// Subtracted from dense samples: RBF ignores a shift, and small numbers round less.
    pub(crate) centre: Option<Vec<f64>>,
    /// `‖x − centre‖²` of each sample.
    pub(crate) squared_norms: Vec<f64>,
    pub(crate) width: usize,
    /// The [copy](dense::singles) of a dense Gram matrix's samples.
    pub(crate) singles: Option<Vec<f32>>,
}

impl Layout {
    /// `None` if no vectorised method is both accurate and proportionate in memory.
    pub(crate) fn choose(formula: Formula, samples: Samples<'_>) -> Result<Option<Self>, Error> {
        let figures = samples.survey(|row, _| count_and_square(row))?;
        let non_zeros: usize = figures.iter().map(|&(count, _)| count).sum();
        let mut squared_norms = memory::collect(figures.into_iter().map(|(_, norm)| norm))?;
        if !squared_norms.iter().all(|norm| norm.is_finite()) {
            samples.rows.check_finite()?;
            samples.columns.map_or(Ok(()), Features::check_finite)?;
        }
        if formula.magnitude(largest(&squared_norms)) > LARGEST_VALUE {
            return Err(Error::Overflow);
        }

        let width = samples.width();
        let is_sparse = width > 16 && non_zeros * SPARSITY < width.saturating_mul(samples.len());
        let fewest = samples.rows.rows().min(samples.columns.map_or(usize::MAX, Features::rows));
        if !is_sparse && fewest < FEWEST_FOR_PANELS && width > WIDEST_PADDED {
            return Ok(None);
        }
        let rbf_gamma = if let Formula::Rbf { gamma } = formula { Some(gamma) } else { None };
        // So few narrow rows take differences, which need no centre, and are done before one is found.
        let is_tiny = samples.len() <= PANEL && width <= NARROW;
        let centre = rbf_gamma.filter(|_| !is_sparse && !is_tiny).map(|_| mean(samples));
        if let Some(centre) = &centre {
            squared_norms = samples.survey(|row, buffer| squared_distance(row, centre, buffer))?;
        }
        let [typical, worst] =
            [squared_norms.iter().sum::<f64>() / samples.len() as f64, largest(&squared_norms)]
                .map(|norm| rbf_gamma.map_or(0.0, |gamma| gamma * norm));
        let is_mild = typical <= MILD_CANCELLATION[0] && worst <= MILD_CANCELLATION[1];
        let cancels = worst > CANCELLATION_LIMIT;

        let method = match (is_sparse, cancels) {
            (true, false) => Method::SparseDots(SparseRows::new(samples, non_zeros)?),
            (true, true) if width > NARROW => return Ok(None),
            (_, true) => Method::Differences,
            _ if width > NARROW || rbf_gamma.is_none() => Method::Dots,
            _ if width < FEWEST_FOR_DOTS || !is_mild || is_tiny => Method::Differences,
            _ => Method::Dots,
        };
        let layout = Self { formula, method, centre, squared_norms, width, singles: None };
        let keeps_copy = samples.columns.is_none() && !is_sparse && samples.len() > PANEL;
        let singles = keeps_copy.then(|| dense::singles(&layout, samples)).transpose()?;
        Ok(Some(Self { singles, ..layout }))
    }

    pub(crate) fn takes_differences(&self) -> bool {
        matches!(self.method, Method::Differences)
    }

    /// Roughly the multiply-adds that one kernel value takes.
    pub(crate) fn cost(&self) -> usize {
        const TRANSFORM: usize = 12;
        TRANSFORM
            + if let Method::SparseDots(rows) = &self.method { rows.cost() } else { self.width }
    }
}

pub(crate) fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

fn count_and_square(row: Row<'_>) -> (usize, f64) {
    let (mut non_zeros, mut squared_norm) = (0, 0.0);
    row.for_each(|_, x| {
        non_zeros += usize::from(x != 0.0);
        squared_norm += x * x;
    });
    (non_zeros, squared_norm)
}

/// The mean of an even spread of samples: a centre need only be central.
fn mean(samples: Samples<'_>) -> Vec<f64> {
    let spread = (0..samples.len()).step_by(samples.len() / 1024 + 1);
    let share = 1.0 / spread.len() as f64;
    let mut mean = vec![0.0; samples.width()];
    spread.for_each(|sample| samples.get(sample).for_each(|j, x| mean[j] += share * x));
    mean
}

fn squared_distance(row: Row<'_>, centre: &[f64], centred: &mut Vec<f64>) -> f64 {
    centre.clone_into(centred);
    row.for_each(|j, x| centred[j] -= x);
    Row::dense(centred).dot(Row::dense(centred))
}
