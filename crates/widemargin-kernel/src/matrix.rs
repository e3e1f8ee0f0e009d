//! A kernel matrix that is computed on demand, with its error bounds and cost estimates.

use std::fmt;
use std::sync::OnceLock;

use widemargin_core::{AsFeatures, Element, Features, SimdLevel};

use crate::compute::engine::{Engine, MatrixInputs};
use crate::evaluator::Evaluator;
use crate::function::cutoff::Cutoff;
use crate::layout::{
    choose::{largest, prepare},
    dense::copy_to_f32,
    locality::Locality,
    prepared::PreparedSamples,
};
use crate::precision::{f32_error, quantise::quantise};
use crate::samples::Samples;
use crate::tile::{BIT_PANEL, PACK_ROWS, PANEL};
use crate::tuning::{FILL_ROWS, GATHERED_QUERIES, SCALAR_FEATURE_COST};
use crate::{Error, Kernel, Packed};

/// A precomputed matrix may differ from its transpose by this fraction of its largest diagonal value.
/// One that was computed in `f32` has errors of that scale, even in values that centring made small.
const MAX_ASYMMETRY: f64 = 1e-4;

/// The matrix of a kernel's values between two sets of samples. It borrows the samples and stores
/// none of the values.
pub struct KernelMatrix<'a> {
    inputs: MatrixInputs<'a>,
    shortcuts: Shortcuts,
    f32_is_safe: bool,
}

/// What a caller allows a matrix for the sake of speed.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct Shortcuts {
    /// Values that decay with a distance to this size may be zero.
    pub negligible: f64,
    /// Whether to skip them, where most are. Rows should then be packed in order of [rank](KernelMatrix::ranks).
    pub may_skip: bool,
    /// What an average sample may add to its [error in `f32`](KernelMatrix::f32_error). `None` if only `f64` is to be fast.
    pub extra_f32_error: Option<f64>,
    pub level: SimdLevel,
}

impl Default for Shortcuts {
    fn default() -> Self {
        let level = SimdLevel::default();
        Self { negligible: 0.0, may_skip: false, extra_f32_error: Some(0.0), level }
    }
}

impl<'a> KernelMatrix<'a> {
    /// The Gram matrix of `x`. An automatic γ is taken from `x`.
    pub fn new(kernel: &Kernel, x: &'a (impl AsFeatures + ?Sized)) -> Result<Self, Error> {
        Self::build(
            kernel,
            Samples { rows: x.as_features()?, columns: None },
            Cutoff::DEEPEST,
            Shortcuts::default(),
        )
    }

    /// The matrix with a row for each sample of `x` and a column for each sample of `z`.
    /// An automatic γ is taken from `z`.
    pub fn between(
        kernel: &Kernel,
        x: &'a (impl AsFeatures + ?Sized),
        z: &'a (impl AsFeatures + ?Sized),
    ) -> Result<Self, Error> {
        Self::build(
            kernel,
            Samples { rows: x.as_features()?, columns: Some(z.as_features()?) },
            Cutoff::DEEPEST,
            Shortcuts::default(),
        )
    }

    /// A Gram matrix, or one between `x` and `z`.
    #[doc(hidden)]
    pub fn with_shortcuts(
        kernel: &Kernel,
        x: Features<'a>,
        z: Option<Features<'a>>,
        shortcuts: Shortcuts,
    ) -> Result<Self, Error> {
        Self::build(
            kernel,
            Samples { rows: x, columns: z },
            Cutoff::below(shortcuts.negligible),
            shortcuts,
        )
    }

    fn build(
        kernel: &Kernel,
        samples: Samples<'a>,
        cutoff: Cutoff,
        shortcuts: Shortcuts,
    ) -> Result<Self, Error> {
        let (x, z) = (samples.rows, samples.columns);
        if let Some(z) = z {
            x.check_width(z.columns())
                .or_else(|error| z.check_width(x.columns()).or(Err(error)))?;
        }
        let evaluator = kernel.fitted(&z.unwrap_or(x), None)?.evaluator(cutoff)?;
        [Some(x), z].into_iter().flatten().try_for_each(|rows| kernel.check_features(rows))?;
        let prepared = match evaluator {
            Evaluator::Formula(formula) => prepare(formula, samples, |is_sparse| {
                let Some(gamma) = formula.rbf_gamma().filter(|_| shortcuts.may_skip) else {
                    return Ok(None);
                };
                Locality::new(samples, cutoff.squared_reach::<f32>(gamma), is_sparse)
            })?,
            Evaluator::Custom(_) => samples.check_finite().map(|()| None)?,
            Evaluator::Precomputed if z.is_some() => return Err(Error::NoFormula),
            Evaluator::Precomputed => check_precomputed(x).map(|()| None)?,
        };
        let mut inputs = MatrixInputs { samples, evaluator, prepared, diagonal: OnceLock::new() };
        inputs.settle_locality(shortcuts.level)?;
        let mut matrix = Self { inputs, shortcuts, f32_is_safe: false };
        matrix.copy_samples();
        Ok(matrix)
    }

    /// Makes the copy that suits the instruction set: in integers, or else in `f32`. Either only saves time.
    fn copy_samples(&mut self) {
        let Some(prepared) = &mut self.inputs.prepared else { return };
        (prepared.quantised, prepared.f32_copy) = (None, None);
        prepared.quantised =
            quantise(prepared, self.shortcuts.extra_f32_error, self.shortcuts.level);
        prepared.f32_copy = copy_to_f32(prepared);
        self.f32_is_safe = f32_error::is_safe(prepared);
    }

    fn engine<T: Element>(&self) -> Engine<'_> {
        Engine {
            inputs: &self.inputs,
            vectorised: self.vectorised::<T>(),
            level: self.shortcuts.level,
        }
    }

    fn locality(&self) -> Option<&Locality> {
        self.inputs.prepared.as_ref()?.locality.as_ref()
    }

    /// The prepared samples, if vectorised arithmetic in `T` is accurate enough for them.
    fn vectorised<T: Element>(&self) -> Option<&PreparedSamples<'a>> {
        self.inputs.prepared.as_ref().filter(|_| self.f32_is_safe || !T::IS_SINGLE)
    }

    /// Computes on this instruction set instead of the fastest.
    #[must_use]
    pub fn simd(mut self, level: SimdLevel) -> Self {
        if std::mem::replace(&mut self.shortcuts.level, level).name() != level.name() {
            self.copy_samples();
        }
        self
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.inputs.samples.shape().0
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.inputs.samples.shape().1
    }

    /// Whether it is the matrix of one set of samples with itself.
    #[doc(hidden)]
    pub fn is_gram(&self) -> bool {
        self.inputs.samples.columns.is_none()
    }

    /// One value, in plain `f64`.
    ///
    /// # Panics
    /// If an index is out of range.
    pub fn entry(&self, i: usize, j: usize) -> f64 {
        self.inputs.entry(i, j)
    }

    /// The [entries](Self::entry) of these rows in column `j`.
    #[doc(hidden)]
    pub fn entries(&self, rows: &[usize], j: usize) -> Vec<f64> {
        let mut values = vec![0.0; rows.len()];
        self.inputs.fill_plainly((rows, &[j]), rows.len().max(1), &mut values);
        values
    }

    /// Prepares these rows for blocks and products computed in `T`. Packing costs about as much as
    /// a few dozen columns, so keep the result.
    ///
    /// Where `f32` lacks the range or the precision, values are computed in `f64` and then rounded.
    ///
    /// # Panics
    /// If a row is out of range.
    pub fn pack<T: Element>(&self, rows: &[usize]) -> Packed<'_, T> {
        let count = self.rows();
        assert!(rows.iter().all(|&i| i < count), "a row is out of range");
        Packed::new(self.engine::<T>(), rows)
    }

    /// Writes the whole matrix, row after row. A Gram matrix comes out exactly symmetric.
    ///
    /// # Panics
    /// If `out` does not have `rows × columns` values.
    pub fn fill<T: Element>(&self, out: &mut [T]) {
        let (rows, columns) = (self.rows(), self.columns());
        assert_eq!(out.len(), rows * columns, "the buffer does not fit the matrix");
        let is_gram = self.is_gram();
        let (indices, mut strip): (Vec<usize>, _) = ((0..rows.max(columns)).collect(), Vec::new());
        for strip_rows in indices[..rows].chunks(FILL_ROWS) {
            let strip_columns = &indices[if is_gram { strip_rows[0] } else { 0 }..columns];
            strip.resize(strip_rows.len() * strip_columns.len(), T::ZERO);
            self.pack(strip_rows).fill(strip_columns, &mut strip);
            for (&j, values) in strip_columns.iter().zip(strip.chunks(strip_rows.len())) {
                for (&i, &value) in strip_rows.iter().zip(values) {
                    out[i * columns + j] = value;
                    if is_gram {
                        out[j * columns + i] = value;
                    }
                }
            }
        }
    }

    /// Sample `i`'s share `e(i)` of the rounding error in `f32`. A value is within `e(i) + e(j)` of
    /// the true one, and a product within `Σⱼ |vⱼ| (e(i) + e(j))`. In a matrix
    /// [between](Self::between) two sets, column `j` is sample `rows + j`. The result is `None`, for
    /// every sample, if this matrix never computes in `f32`.
    pub fn f32_error(&self, i: usize) -> Option<f64> {
        self.vectorised::<f32>().map(|prepared| f32_error::total(prepared, i))
    }

    /// The part of that [error](Self::f32_error) that comes from summing a product. The rest is in
    /// the kernel values, each of which is the same in every block and product.
    #[doc(hidden)]
    pub fn f32_summing_error(&self, i: usize) -> Option<f64> {
        self.vectorised::<f32>().map(|prepared| f32_error::of_summing(prepared, i))
    }

    /// The most that cutting changes a value in `f64`. It is zero if no two samples are far enough apart.
    #[doc(hidden)]
    pub fn truncation_error(&self) -> f64 {
        let Evaluator::Formula(formula) = self.inputs.evaluator else { return 0.0 };
        let largest_norm = self.inputs.prepared.as_ref().map(|it| largest(&it.norms));
        // No distance exceeds twice the sum of two norms.
        let (error, norms) = (formula.cut::<f64>(), 2.0 * largest_norm.unwrap_or(f64::INFINITY));
        if error > 0.0 && formula.value(2.0 * norms, norms) < error { error } else { 0.0 }
    }

    /// If far tiles are skipped, each row's place in an order that keeps near rows together.
    #[doc(hidden)]
    pub fn ranks(&self) -> Option<&[u32]> {
        self.locality().map(|locality| &locality.ranks[..self.rows()])
    }

    /// Roughly the share of values that is not skipped.
    #[doc(hidden)]
    pub fn near_share(&self) -> f64 {
        self.locality().map_or(1.0, |locality| locality.near_share)
    }

    /// Whether computing many columns together is far faster than computing them one by one.
    #[doc(hidden)]
    pub fn gains_from_batches(&self) -> bool {
        self.inputs.prepared.as_ref().is_some_and(PreparedSamples::gains_from_batches)
            || self.inputs.block_function().is_some()
    }

    /// Roughly what one value costs, in multiply-adds of one SIMD lane: a guide to caching and to
    /// batch sizes. `None` if the caller's own code computes the values.
    #[doc(hidden)]
    pub fn cost(&self) -> Option<usize> {
        let MatrixInputs { samples, evaluator, prepared, .. } = &self.inputs;
        match (evaluator, prepared) {
            (_, Some(prepared)) => Some(prepared.cost::<f32>()),
            (Evaluator::Formula(_), None) => {
                Some(SCALAR_FEATURE_COST * (1 + samples.iter().map(|row| row.stored()).max()?))
            }
            (Evaluator::Precomputed, None) if !samples.rows.is_computed() => Some(1),
            _ => None,
        }
    }

    /// Roughly how many values of `T` one row takes when it is [packed](Self::pack).
    #[doc(hidden)]
    pub fn packed_len(&self) -> usize {
        self.inputs.packed_len()
    }

    /// The same in bytes, which are fewer if the rows are packed as integers.
    #[doc(hidden)]
    pub fn packed_bytes<T: Element>(&self) -> usize {
        let integers = self.vectorised::<T>().and_then(PreparedSamples::integers::<T>);
        integers.map_or(self.packed_len() * size_of::<T>(), |it| it.width() * size_of::<i32>())
    }

    /// Roughly the peak memory of a product with this many packed rows, in values of `T`. It includes
    /// their padding and the gathered columns.
    #[doc(hidden)]
    pub fn packed_peak(&self, rows: usize) -> usize {
        let padding = rows.next_multiple_of(PANEL) - rows;
        let extra = self.inputs.prepared.as_ref().map_or(0, |prepared| match prepared.sparse() {
            Some(sparse) => {
                (padding + BIT_PANEL * usize::from(sparse.has_bit_panels)) * sparse.panel_len()
            }
            None => (padding + PACK_ROWS) * prepared.width,
        });
        let queries = match &self.inputs.prepared {
            Some(local) if local.locality.is_some() => {
                3 * local.queries_at_once() * local.panel_width()
            }
            _ => self.columns().min(GATHERED_QUERIES) * self.packed_len(),
        };
        extra + rows * self.packed_len() + queries
    }
}

impl fmt::Debug for KernelMatrix<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "KernelMatrix({} × {})", self.rows(), self.columns())
    }
}

fn check_precomputed(gram: Features<'_>) -> Result<(), Error> {
    let (rows, columns) = (gram.rows(), gram.columns());
    if rows != columns {
        return Err(Error::NotSquare { rows, columns });
    }
    // Checking a matrix that is computed on demand would compute all of it.
    if gram.is_computed() {
        return Ok(());
    }
    gram.check_finite()?;
    let diagonal = (0..rows).map(|i| gram.row(i).get(i).abs()).fold(0.0, f64::max);
    for row in 0..rows {
        for (column, value) in gram.row(row).iter() {
            let scale = diagonal.max(value.abs());
            if (value - gram.row(column).get(row)).abs() > MAX_ASYMMETRY * scale {
                return Err(Error::NotSymmetric { row, column });
            }
        }
    }
    Ok(())
}
