//! The traits through which the solver reads `Q`, and a dense matrix that implements them.

use crate::Error;

/// A symmetric matrix. Two methods are enough; the others make a large one fast.
pub trait Matrix: Sync {
    /// The number of rows, and of columns.
    fn size(&self) -> usize;

    /// The value `Q[i, j]`.
    fn entry(&self, i: usize, j: usize) -> f64;

    /// Prepares `Q[rows, :]`. The solver keeps the result for many operations, so this is the
    /// place to pack data. The default reads [`entry`](Self::entry).
    fn rows(&self, rows: &[usize]) -> Box<dyn Rows<f64> + '_> {
        Box::new(Entrywise { matrix: self, rows: rows.to_vec() })
    }

    /// A faster, inexact copy to do most of the work on. The default is none.
    fn rough(&self) -> Option<&dyn RoughMatrix> {
        None
    }

    /// Whether a value takes much longer to compute than to read from memory. If so the solver
    /// caches columns within its budget. The default is no.
    fn is_costly(&self) -> bool {
        false
    }

    /// Whether row `i` is known to equal the row before it. The check in `f64` then computes only
    /// one of the two. The default is no.
    #[doc(hidden)]
    fn repeats(&self, _i: usize) -> bool {
        false
    }

    /// Whether a costly matrix must be asked for its columns in batches, with the limits polled between
    /// them. If not, a small problem asks for each column when a step needs it. The default is yes.
    #[doc(hidden)]
    fn needs_batches(&self) -> bool {
        true
    }

    /// What all [rows](Self::rows) take beyond the memory that a run on the rough copy needs for its own. It comes out of the
    /// budget if the run goes on in `f64`. The default is 0.
    #[doc(hidden)]
    fn extra_f64_bytes(&self) -> usize {
        0
    }

    /// The most that a value of [`rows`](Self::rows) may differ from the true one because it was cut to zero.
    /// The audit allows for it. The default is 0.
    #[doc(hidden)]
    fn truncation_error(&self) -> f64 {
        0.0
    }

    /// Roughly the share of values that a product computes, the others being known to be zero. The default is 1.
    #[doc(hidden)]
    fn density(&self) -> f64 {
        1.0
    }

    /// Roughly the nanoseconds that a product in `f32` takes for each value, skipped or not.
    #[doc(hidden)]
    fn value_time(&self) -> f64 {
        if self.is_costly() { 100.0 } else { 1.0 }
    }

    /// The most rows to [prepare](Self::rows) at a time for a single product, which bounds their memory.
    #[doc(hidden)]
    fn rows_at_once(&self) -> usize {
        crate::tuning::MAX_PACKED_ROWS
    }
}

/// An `f32` copy of a [`Matrix`], with a bound on its error.
pub trait RoughMatrix: Sync {
    /// Prepares `Q[rows, :]`, as [`Matrix::rows`] does.
    fn rows(&self, rows: &[usize]) -> Box<dyn Rows<f32> + '_>;

    /// A number `e(i)` such that value `(i, j)` is within `e(i) + e(j)` of the true one, and row
    /// `i` of a product within `Σⱼ |weightⱼ| (e(i) + e(j))`. The solver's proof rests on it.
    fn error(&self, i: usize) -> f64;

    /// The part of `e(i)` that comes from summing a product. If a value is the same whenever it is
    /// computed, the rest cancels when a variable moves back, and the check in `f64` can skip more
    /// rows. The default is all of `e(i)`.
    #[doc(hidden)]
    fn summing_error(&self, i: usize) -> f64 {
        self.error(i)
    }

    /// Rows of a matrix `d`, such that value `(i, j)` and its term of a product err by at most `dᵢⱼ` times the
    /// usual bound. Only its products are used, and only if the [density](Matrix::density) is below 1.
    /// The default is none.
    #[doc(hidden)]
    fn error_shares(&self, _rows: &[usize]) -> Option<Box<dyn Rows<f32> + '_>> {
        None
    }
}

/// Some rows `I` of a matrix, computed in `T`.
pub trait Rows<T>: Send {
    /// Writes `Q[I, columns]`, column after column.
    fn fill(&mut self, columns: &[usize], out: &mut [T]);

    /// `out += Q[I, columns] · weights`
    fn add_product(&mut self, columns: &[usize], weights: &[f64], out: &mut [f64]);

    /// The most columns to ask for in one call. The solver polls its limits between calls.
    fn batch(&self) -> usize {
        16
    }

    /// Each row's greatest value among these columns and that column's position, or zeros if none is
    /// positive. The default is `None`, and the solver then [fills](Self::fill) the columns.
    #[doc(hidden)]
    fn strongest(&mut self, _columns: &[usize]) -> Option<Vec<(T, u32)>> {
        None
    }
}

/// The default [`Rows`], which reads one entry at a time.
struct Entrywise<'a, M: ?Sized> {
    matrix: &'a M,
    rows: Vec<usize>,
}

// Both methods read row `j` in place of column `j`, since most matrices are stored row after row.
impl<M: Matrix + ?Sized> Rows<f64> for Entrywise<'_, M> {
    fn fill(&mut self, columns: &[usize], out: &mut [f64]) {
        let pairs = columns.iter().flat_map(|&j| self.rows.iter().map(move |&i| (j, i)));
        pairs.zip(out).for_each(|((j, i), out)| *out = self.matrix.entry(j, i));
    }

    fn add_product(&mut self, columns: &[usize], weights: &[f64], out: &mut [f64]) {
        for (&j, weight) in columns.iter().zip(weights) {
            for (&i, out) in self.rows.iter().zip(&mut *out) {
                *out += weight * self.matrix.entry(j, i);
            }
        }
    }
}

/// A borrowed square matrix, stored row after row.
///
/// It stands for its symmetric part `(A + Aᵀ)/2`, which has the same quadratic form.
#[derive(Clone, Copy, Debug)]
pub struct Dense<'a> {
    values: &'a [f64],
    size: usize,
    is_symmetric: bool,
}

impl<'a> Dense<'a> {
    /// Borrows `n²` finite values.
    pub fn new(values: &'a [f64]) -> Result<Self, Error> {
        let size = values.len().isqrt();
        if size * size != values.len() {
            return Err(Error::Invalid("a dense matrix must have a square number of values"));
        }
        if !values.iter().all(|value| value.is_finite()) {
            return Err(Error::NotFinite);
        }
        let is_symmetric =
            (0..size).all(|i| (0..i).all(|j| values[i * size + j] == values[j * size + i]));
        Ok(Self { values, size, is_symmetric })
    }
}

impl Matrix for Dense<'_> {
    fn size(&self) -> usize {
        self.size
    }

    fn entry(&self, i: usize, j: usize) -> f64 {
        let value = self.values[i * self.size + j];
        if self.is_symmetric { value } else { value.midpoint(self.values[j * self.size + i]) }
    }
}
