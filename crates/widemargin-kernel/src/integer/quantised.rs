//! Rounds the samples to integer levels, in the fastest form that is accurate enough.

use rayon::prelude::*;
use widemargin_core::lanes::{Lanes, Simd};
use widemargin_core::{SimdLevel, memory, vectorized};

use super::grid::Grid;
use super::instructions::Instructions;
use super::multiplier::Word;
use crate::samples::Samples;
use crate::tuning::samples_per_task;

/// The most that `‖k‖` may be for every dot product to fit in an `i32`. Half of it does the same for distances.
const MAX_LENGTH: f64 = 46_340.0;
/// A residual within this share of a sample's length is no more than centring it in `f64` leaves.
const EXACT_RESIDUAL: f64 = 4.0 * f64::EPSILON;
/// Keeps the product of two steps a normal `f32`.
const MIN_STEP: f32 = 1e-18;
/// A sample is padded to whole vectors of any SIMD level while it is rounded.
const PADDING: usize = 32;
/// The words after a sample's levels. With a common step, they are what it adds to a distance as a row and
/// as a query, in squared steps. Otherwise they are the bits of `‖x̃ − origin‖²` and of its step, in `f32`.
pub(super) const TAIL: usize = 2;

pub(crate) struct Quantised {
    pub(super) instructions: Instructions,
    pub(super) word: Word,
    /// That of a grid. Without one, each sample has its own step, the finest that its length allows.
    pub(super) common_step: Option<f64>,
    /// Sample after sample, each with its [`TAIL`]. A byte of [`Word::FourBytes`] holds `k − 128`.
    words: Vec<i32>,
    stride: usize,
    /// An upper bound on each sample's `‖x − x̃‖`.
    pub(crate) residuals: Vec<f64>,
    /// Whether the residuals are within the rounding of `f64`.
    pub(crate) is_exact: bool,
}

/// The samples, and what a rounded copy of them must achieve.
pub(crate) struct Wanted<'a> {
    pub(crate) samples: Samples<'a>,
    /// Each sample's squared distance from the `centre`, or from zero.
    pub(crate) norms: &'a [f64],
    pub(crate) centre: Option<&'a [f64]>,
    /// A sample must take no more words than this.
    pub(crate) max_words: usize,
    /// The residual that a sample may have on a grid, if it need not be exact.
    pub(crate) max_residual: &'a (dyn Fn(usize) -> f64 + Sync),
    /// The residual that an average sample may have off any grid.
    pub(crate) max_mean_residual: f64,
}

impl Quantised {
    /// `None` if no form will do, or if there is no memory for it.
    pub(crate) fn new(wanted: &Wanted<'_>, level: SimdLevel) -> Option<Self> {
        Self::with(Instructions::of(level)?, wanted, level)
    }

    pub(super) fn with(
        instructions: Instructions,
        wanted: &Wanted<'_>,
        level: SimdLevel,
    ) -> Option<Self> {
        let width = wanted.samples.width();
        let is_short = |word: &Word| width.div_ceil(word.levels()) <= wanted.max_words;
        let mut words = instructions.words().iter().copied().filter(is_short).peekable();
        let grid = words.peek().and_then(|_| Grid::guess(wanted.samples));
        let mean_norm = wanted.norms.iter().sum::<f64>() / wanted.norms.len() as f64;
        let rounding = Rounding { wanted, level, instructions, mean_length: mean_norm.sqrt() };
        let on_grid = words.find_map(|word| rounding.to_grid(grid?, word));
        on_grid
            .or_else(|| Some(Word::TwoHalves).filter(is_short).and_then(|_| rounding.by_length()))
    }

    /// The words of one sample, without its tail.
    pub(crate) fn width(&self) -> usize {
        self.stride - TAIL
    }

    pub(crate) fn has_common_step(&self) -> bool {
        self.common_step.is_some()
    }

    /// A sample's levels and its tail.
    #[inline(always)]
    pub(super) fn sample(&self, sample: usize) -> &[i32] {
        &self.words[sample * self.stride..][..self.stride]
    }
}

struct Rounding<'a> {
    wanted: &'a Wanted<'a>,
    level: SimdLevel,
    instructions: Instructions,
    mean_length: f64,
}

impl Rounding<'_> {
    fn to_grid(&self, Grid { least, step, steps }: Grid, word: Word) -> Option<Quantised> {
        let Wanted { samples, norms, max_residual, .. } = self.wanted;
        // Rounding may move a sample by half a step.
        let longest = norms.iter().copied().fold(0.0, f64::max).sqrt() / step + 0.5;
        let fits = steps <= word.least_and_greatest_level().1 && 2.0 * longest <= MAX_LENGTH;
        let is_allowed = |sample: usize, residual: f64| {
            residual <= step / 2.0
                && (self.is_exact(sample, residual) || residual <= max_residual(sample))
        };
        fits.then(|| self.round(word, &vec![least; samples.width()], Some(step), is_allowed))?
    }

    /// A rounding error is spread evenly over a step, and so has a variance of a twelfth.
    fn by_length(&self) -> Option<Quantised> {
        let Wanted { samples, centre, max_mean_residual, .. } = *self.wanted;
        let likely = self.own_step(self.mean_length, &[]) * (samples.width() as f64 / 12.0).sqrt();
        let centre = centre.filter(|_| likely <= max_mean_residual)?;
        self.round(Word::TwoHalves, centre, None, |_, _| true)
    }

    /// A step at which both the sample's length and each of its values are within range.
    fn own_step(&self, length: f64, values: &[f64]) -> f64 {
        let room = MAX_LENGTH - 1.0 - (self.wanted.samples.width() as f64).sqrt() / 2.0;
        let (step, greatest_level) =
            (length / room, Word::TwoHalves.least_and_greatest_level().1 - 1.0);
        let has_spike = values.iter().fold(false, |any, x| any | (x.abs() > step * greatest_level));
        ((if has_spike { length / greatest_level } else { step }) as f32).max(MIN_STEP).into()
    }

    fn is_exact(&self, sample: usize, residual: f64) -> bool {
        residual <= EXACT_RESIDUAL * (self.wanted.norms[sample].sqrt() + self.mean_length)
    }

    /// Gives up at the first sample whose residual is not allowed, or whose products might not fit the word.
    fn round(
        &self,
        word: Word,
        origin: &[f64],
        common_step: Option<f64>,
        is_allowed: impl Fn(usize, f64) -> bool + Sync,
    ) -> Option<Quantised> {
        let (&Wanted { samples, norms, .. }, width) = (self.wanted, origin.len());
        let stride = width.div_ceil(word.levels()) + TAIL;
        let mut words = memory::zeros::<i32>(samples.len() * stride).ok()?;
        let mut residuals = memory::zeros::<f64>(samples.len()).ok()?;
        let mut zero = Vec::from_iter(origin.iter().map(|origin| -origin));
        zero.resize(width.next_multiple_of(PADDING), 0.0);

        let round_one =
            |values: &mut Vec<f64>, (sample, (words, residual)): (_, (&mut [i32], &mut f64))| {
                values.clone_from(&zero);
                let values = &mut values[..];
                samples.get(sample).for_each(|j, x| values[j] += x);
                let step =
                    common_step.unwrap_or_else(|| self.own_step(norms[sample].sqrt(), values));
                let (levels, tail) = words.split_at_mut(stride - TAIL);
                let [sum, square, squared_residual] =
                    to_levels(self.level, word, step, values, levels);
                // A query's bytes are signed, and so 128 too low. That takes 128·Σk from each of this row's products.
                let as_row = square - if word == Word::FourBytes { 256.0 * sum } else { 0.0 };
                tail.copy_from_slice(&match common_step {
                    Some(_) => [as_row, square].map(|term| term as i64 as i32),
                    None => [square * step * step, step].map(|value| bytemuck::cast(value as f32)),
                });
                let found = squared_residual.sqrt();
                // What was found is itself rounded, as is `x − origin`.
                *residual = found + 2.0 * f64::EPSILON * step * square.sqrt();
                let fits = word != Word::FourSmallBytes || square <= f64::from(i16::MAX);
                (fits && is_allowed(sample, found)).then(|| self.is_exact(sample, found))
            };
        let all = words.par_chunks_mut(stride).zip(&mut residuals).enumerate();
        let is_exact = all
            .with_min_len(samples_per_task(width))
            .map_init(Vec::new, round_one)
            .try_reduce(|| true, |a, b| Some(a && b))?;
        let (instructions, is_exact) = (self.instructions, is_exact && common_step.is_some());
        Some(Quantised { instructions, word, common_step, words, stride, residuals, is_exact })
    }
}

vectorized!(
    /// Writes the nearest levels of `values`, which it overwrites. Returns `Σk`, `Σk²` and the squared residual.
    fn to_levels<S: Simd>(
        simd: S,
        word: Word,
        step: f64,
        values: &mut [f64],
        levels: &mut [i32],
    ) -> [f64; 3] {
        let zero = Lanes::<f64, S, 4>::splat(simd, 0.0);
        let (low, high) = word.least_and_greatest_level();
        // Adding this rounds a number to an integer, and leaves that in the lowest bits.
        let rounder = zero.constant(1.5 / f64::EPSILON);
        let [mut sum, mut square, mut residual] = [zero; 3];
        for values in values.chunks_exact_mut(Lanes::<f64, S, 4>::LEN) {
            let x = Lanes::load(simd, values);
            let in_range = (x * x.constant(1.0 / step)).max(x.constant(low)).min(x.constant(high));
            (in_range + rounder).store(values);
            let k = (in_range + rounder) - rounder;
            let error = k.mul_add(x.constant(-step), x);
            (sum, square, residual) =
                (sum + k, k.mul_add(k, square), error.mul_add(error, residual));
        }
        if word.levels() == 4 {
            let flip = if word == Word::FourBytes { i8::MIN } else { 0 };
            for (level, value) in bytemuck::cast_slice_mut::<_, i8>(levels).iter_mut().zip(values) {
                *level = value.to_bits() as i8 ^ flip;
            }
        } else {
            for (level, value) in bytemuck::cast_slice_mut::<_, i16>(levels).iter_mut().zip(values)
            {
                *level = value.to_bits() as i16;
            }
        }
        [sum.sum(), square.sum(), residual.sum()]
    }
);
