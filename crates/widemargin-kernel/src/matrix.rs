use std::fmt;

use widemargin_core::{AsFeatures, Element, Features, SimdLevel};

use crate::compute::dense::GROUP;
use crate::compute::engine::{Engine, PANEL};
use crate::kernel::Rule;
use crate::layout::choose::{Layout, Method, NARROW, Samples};
use crate::packed::GATHER;
use crate::{Error, Kernel, Packed, f32_error};

/// A precomputed matrix may differ from its transpose by this share of its largest diagonal value. A product in
/// `f32` does, and centring leaves that error in values that are much smaller.
const ASYMMETRY: f64 = 1e-4;

/// The matrix of a kernel's values between two sets of samples. It borrows the samples and stores
/// none of the values.
pub struct KernelMatrix<'a> {
    pub(crate) samples: Samples<'a>,
    pub(crate) level: SimdLevel,
    rule: Rule,
    layout: Option<Layout>,
    single_is_safe: bool,
}

impl<'a> KernelMatrix<'a> {
    /// The Gram matrix of `x`. An automatic γ is taken from `x`.
    pub fn new(kernel: &Kernel, x: &'a (impl AsFeatures + ?Sized)) -> Result<Self, Error> {
        let x = x.as_features()?;
        Self::build(kernel.fitted(&x, None)?.rule()?, Samples { rows: x, columns: None })
    }

    /// The matrix with a row for each sample of `x` and a column for each sample of `z`.
    /// An automatic γ is taken from `z`.
    pub fn between(
        kernel: &Kernel,
        x: &'a (impl AsFeatures + ?Sized),
        z: &'a (impl AsFeatures + ?Sized),
    ) -> Result<Self, Error> {
        let (x, z) = (x.as_features()?, z.as_features()?);
        x.check_width(z.columns()).or_else(|error| z.check_width(x.columns()).or(Err(error)))?;
        match kernel.fitted(&z, None)?.rule()? {
            Rule::Lookup => Err(Error::NoFormula),
            rule => Self::build(rule, Samples { rows: x, columns: Some(z) }),
        }
    }

    fn build(rule: Rule, samples: Samples<'a>) -> Result<Self, Error> {
        let layout = match rule {
            Rule::Formula(formula) => Layout::choose(formula, samples)?,
            Rule::Function(_) => {
                samples.rows.check_finite()?;
                samples.columns.map_or(Ok(()), Features::check_finite)?;
                None
            }
            Rule::Lookup => {
                check_precomputed(samples.rows)?;
                None
            }
        };
        let single_is_safe = layout.as_ref().is_some_and(f32_error::single_is_safe);
        Ok(Self { samples, level: SimdLevel::default(), rule, layout, single_is_safe })
    }

    /// Computes on this instruction set instead of the best.
    #[must_use]
    pub fn simd(self, level: SimdLevel) -> Self {
        Self { level, ..self }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.samples.rows.rows()
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.samples.columns.map_or(self.rows(), Features::rows)
    }

    /// One value, in plain `f64`.
    ///
    /// # Panics
    /// If an index is out of range.
    pub fn entry(&self, i: usize, j: usize) -> f64 {
        let (x, z) = (self.samples.rows.row(i), self.samples.get(self.samples.of_column(j)));
        if let Some(layout) =
            self.layout.as_ref().filter(|_| i == j && self.samples.columns.is_none())
        {
            return layout.formula.on_itself(layout.squared_norms[i]);
        }
        match &self.rule {
            Rule::Formula(formula) => formula.evaluate(x, z),
            Rule::Function(function) => function(x, z),
            // Blocks run down a column, which lies in memory as the symmetric row.
            Rule::Lookup => z.get(i),
        }
    }

    /// Prepares these rows for blocks and products computed in `T`. Packing costs about as much as
    /// a few dozen columns, so keep the result.
    ///
    /// Where `f32` would lose the values, they are computed in `f64` and rounded.
    ///
    /// # Panics
    /// If a row is out of range.
    pub fn pack<T: Element>(&self, rows: &[usize]) -> Packed<'_, T> {
        assert!(rows.iter().all(|&i| i < self.rows()), "a row is out of range");
        let engine = match &self.layout {
            Some(layout) if self.single_is_safe || !T::IS_SINGLE => {
                Engine::Vectorised(self, layout)
            }
            _ => Engine::Entrywise(self),
        };
        Packed::new(self, engine, rows)
    }

    /// Writes the whole matrix, row after row. A Gram matrix comes out exactly symmetric.
    ///
    /// # Panics
    /// If `out` does not have `rows × columns` values.
    pub fn fill<T: Element>(&self, out: &mut [T]) {
        const STRIP: usize = 256;
        let (rows, columns) = (self.rows(), self.columns());
        assert_eq!(out.len(), rows * columns, "the buffer does not fit the matrix");
        let is_gram = self.samples.columns.is_none();
        let (indices, mut strip): (Vec<usize>, _) = ((0..rows.max(columns)).collect(), Vec::new());
        for chosen in indices[..rows].chunks(STRIP) {
            let wanted = &indices[if is_gram { chosen[0] } else { 0 }..columns];
            strip.resize(chosen.len() * wanted.len(), T::ZERO);
            self.pack(chosen).fill(wanted, &mut strip);
            for (&j, values) in wanted.iter().zip(strip.chunks(chosen.len())) {
                for (&i, &value) in chosen.iter().zip(values) {
                    out[i * columns + j] = value;
                    if is_gram {
                        out[j * columns + i] = value;
                    }
                }
            }
        }
    }

    /// A number `e(i)` such that a value computed in `f32` is within `e(i) + e(j)` of the true one, and a
    /// product within `Σⱼ |vⱼ| (e(i) + e(j))`. In a matrix [between](Self::between) two sets, column `j`
    /// has the number `rows + j`. `None`, for every sample, if this matrix gains nothing from `f32`.
    pub fn f32_error(&self, i: usize) -> Option<f64> {
        let layout = self.layout.as_ref().filter(|_| self.single_is_safe);
        layout.map(|layout| f32_error::single_error(layout, i))
    }

    /// The part of that [error](Self::f32_error) that a product's sums add. The rest is in the values, each of which
    /// is the same however it is asked for.
    #[doc(hidden)]
    pub fn f32_summing_error(&self, i: usize) -> Option<f64> {
        let layout = self.layout.as_ref().filter(|_| self.single_is_safe);
        layout.map(|layout| f32_error::summing_error(layout, i))
    }

    /// Whether many columns together take far less time than one by one, as those of wide, dense rows do.
    #[doc(hidden)]
    pub fn gains_from_batches(&self) -> bool {
        let is_wide = |layout: &Layout| layout.width > NARROW;
        self.layout.as_ref().is_some_and(|layout| {
            is_wide(layout) && !matches!(layout.method, Method::SparseDots(_))
        })
    }

    /// Roughly what one value costs, in multiply-adds of one SIMD lane: a guide to caching and to
    /// batch sizes. `None` if the caller's own code computes the values.
    #[doc(hidden)]
    pub fn cost(&self) -> Option<usize> {
        const SCALAR: usize = 64;
        match (&self.rule, &self.layout) {
            (_, Some(layout)) => Some(layout.cost()),
            (Rule::Formula(_), None) => {
                Some(SCALAR * (1 + self.samples.iter().map(|row| row.stored()).max()?))
            }
            (Rule::Lookup, None) if !self.samples.rows.is_computed() => Some(1),
            _ => None,
        }
    }

    /// Roughly how many values of `T` one row takes when it is [packed](Self::pack).
    #[doc(hidden)]
    pub fn packed_len(&self) -> usize {
        self.layout.as_ref().map_or(0, |layout| match &layout.method {
            Method::SparseDots(rows) => rows.packed_len(),
            _ => layout.width,
        })
    }

    /// Roughly the most values of `T` that so many packed rows take while they multiply: with their padding, and the
    /// columns that are gathered against them.
    #[doc(hidden)]
    pub fn packed_peak(&self, rows: usize) -> usize {
        let padding = rows.next_multiple_of(PANEL) - rows;
        let padded = self.layout.as_ref().map_or(0, |layout| match &layout.method {
            Method::SparseDots(rows) => padding * rows.frequent(),
            _ => (padding + GROUP) * layout.width,
        });
        padded + (rows + self.columns().min(GATHER)) * self.packed_len()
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
    // Reading all of a matrix that is computed on demand would defeat it.
    if gram.is_computed() {
        return Ok(());
    }
    gram.check_finite()?;
    let diagonal = (0..rows).map(|i| gram.row(i).get(i).abs()).fold(0.0, f64::max);
    for row in 0..rows {
        for (column, value) in gram.row(row).iter() {
            let scale = diagonal.max(value.abs());
            if (value - gram.row(column).get(row)).abs() > ASYMMETRY * scale {
                return Err(Error::NotSymmetric { row, column });
            }
        }
    }
    Ok(())
}
