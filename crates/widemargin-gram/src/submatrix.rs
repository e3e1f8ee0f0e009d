//! The rows and columns of one machine, which are the optimiser's `Q`.

use widemargin_core::Element;
use widemargin_kernel::Packed;
use widemargin_qp::{Matrix, RoughMatrix, Rows};

use crate::gram::Gram;
use crate::svr_pairs::{self, PairedRows};
use crate::tuning;

/// Some rows of a [`Gram`] matrix and the same columns, as a [`Matrix`] with a [rough](Matrix::rough) copy in `f32`.
#[derive(Clone, Copy, Debug)]
pub struct Submatrix<'a> {
    #[doc(hidden)]
    pub gram: &'a Gram<'a>,
    #[doc(hidden)]
    pub rows: &'a [usize],
    /// If not, the optimiser works in `f64` throughout.
    offers_f32: bool,
}

impl<'a> Gram<'a> {
    /// The matrix whose variable `k` is row `rows[k]`. A row may occur more than once, best in adjacent places.
    ///
    /// # Panics
    /// If there is no such row, or if the kernel matrix is between two sets of rows.
    pub fn submatrix(&'a self, rows: &'a [usize]) -> Submatrix<'a> {
        assert!(self.matrix.is_gram(), "the kernel matrix is between two sets of rows");
        assert!(rows.iter().all(|&row| row < self.matrix.rows()), "a row is out of range");
        Submatrix { gram: self, rows, offers_f32: self.stored.is_none() }
    }
}

impl Submatrix<'_> {
    #[doc(hidden)]
    #[must_use]
    pub fn without_f32(self) -> Self {
        Self { offers_f32: false, ..self }
    }

    fn pack<T: Element>(&self, variables: &[usize]) -> Box<dyn Rows<T> + '_> {
        match &self.gram.stored {
            Some(stored) => Box::new(stored.rows(&self.rows_of(variables), self.rows)),
            None => self.pack_for(variables, Packed::add_product),
        }
    }

    fn pack_for<'s, T: Element>(
        &'s self,
        variables: &[usize],
        product: Product<'s, T>,
    ) -> Box<dyn Rows<T> + 's> {
        let mut rows = self.rows_of(variables);
        let positions = svr_pairs::merge(&mut rows);
        let batch = self.gram.values_per_call() / rows.len().max(1);
        let (packed, row_of) = (self.gram.matrix.pack(&rows), self.rows);
        let distinct = Box::new(PackedRows { packed, product, row_of, columns: Vec::new(), batch });
        let Some(positions) = positions else { return distinct };
        Box::new(PairedRows { distinct, len: rows.len(), positions, values: Vec::new() })
    }

    fn rows_of(&self, variables: &[usize]) -> Vec<usize> {
        variables.iter().map(|&k| self.rows[k]).collect()
    }

    /// A cautious estimate of the rounding error of each `(Kx)ᵢ` in `f64`. Its terms round
    /// independently, each in proportion to `√(KᵢᵢKⱼⱼ)·|xⱼ|` and to a polynomial's degree.
    #[doc(hidden)]
    pub fn product_error(&self, x: &[f64], degree: u32) -> impl Fn(usize) -> f64 {
        const SAFETY_FACTOR: f64 = 2.0;
        let length = |i: usize| self.entry(i, i).abs().sqrt();
        let terms = (0..x.len()).filter(|&j| x[j] != 0.0).map(|j| x[j] * length(j));
        let unit = SAFETY_FACTOR * f64::from(degree) * f64::EPSILON * terms.fold(0.0, f64::hypot);
        move |i| unit * length(i)
    }

    /// The most that cutting tiny values to zero changes each `(Kx)ᵢ`.
    #[doc(hidden)]
    pub fn truncation_of_product(&self, x: &[f64]) -> f64 {
        x.iter().map(|x| self.truncation_error() * x.abs()).sum()
    }

    /// Half the median distance in feature space from a typical row to the others. A few far rows
    /// cannot inflate it, and it is at most the radius of the smallest ball around the data.
    #[doc(hidden)]
    pub fn radius(&self) -> f64 {
        let median_from = |j: usize| {
            let column = match self.gram.stored {
                Some(_) => (0..self.size()).map(|i| self.entry(j, i)).collect(),
                None => self.gram.matrix.entries(self.rows, self.rows[j]),
            };
            let squared_distance =
                |i| (self.entry(i, i) + self.entry(j, j) - 2.0 * column[i]).max(0.0);
            let distances = (0..self.size()).map(|i| (squared_distance(i), i));
            let mut others: Vec<_> = distances.filter(|&(distance, _)| distance > 0.0).collect();
            let middle = others.len().checked_sub(1)? / 2;
            Some(*others.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0)).1)
        };
        let from_typical = median_from(0).and_then(|(_, typical)| median_from(typical));
        from_typical.map_or(0.0, |(square, _)| square.sqrt() / 2.0)
    }
}

impl Matrix for Submatrix<'_> {
    fn size(&self) -> usize {
        self.rows.len()
    }

    fn entry(&self, i: usize, j: usize) -> f64 {
        let (i, j) = (self.rows[i], self.rows[j]);
        let stored = self.gram.stored.as_ref();
        stored.map_or_else(|| self.gram.matrix.entry(i, j), |stored| stored.entry(i, j))
    }

    fn rows(&self, rows: &[usize]) -> Box<dyn Rows<f64> + '_> {
        self.pack(rows)
    }

    fn rough(&self) -> Option<&dyn RoughMatrix> {
        self.gram
            .matrix
            .f32_error(*self.rows.first()?)
            .filter(|_| self.offers_f32)
            .map(|_| self as _)
    }

    fn is_costly(&self) -> bool {
        self.gram.is_costly()
    }

    fn repeats(&self, i: usize) -> bool {
        i > 0 && self.rows[i] == self.rows[i - 1]
    }

    fn truncation_error(&self) -> f64 {
        self.gram.truncation_error
    }

    fn density(&self) -> f64 {
        self.gram.matrix.near_share()
    }

    fn value_time(&self) -> f64 {
        let rows_per_variable = if self.size() > 1 && self.repeats(1) { 0.5 } else { 1.0 };
        let cost =
            self.gram.stored.as_ref().map_or(self.gram.mean_cost(), |_| Some(tuning::STORED_COST));
        rows_per_variable * tuning::MULTIPLY_ADD_TIME * cost.unwrap_or(tuning::CUSTOM_COST)
    }

    fn rows_at_once(&self) -> usize {
        tuning::rows_at_once(self.gram.matrix.packed_len(), self.density())
    }

    fn needs_batches(&self) -> bool {
        self.gram.needs_batches()
    }

    fn extra_f64_bytes(&self) -> usize {
        self.gram.packed_bytes::<f64>(self.size()).saturating_sub(self.gram.row_bytes(self.size()))
    }
}

impl RoughMatrix for Submatrix<'_> {
    fn rows(&self, rows: &[usize]) -> Box<dyn Rows<f32> + '_> {
        self.pack(rows)
    }

    fn error(&self, i: usize) -> f64 {
        self.gram.matrix.f32_error(self.rows[i]).unwrap_or(f64::INFINITY)
    }

    fn summing_error(&self, i: usize) -> f64 {
        self.gram.matrix.f32_summing_error(self.rows[i]).unwrap_or(f64::INFINITY)
    }

    fn error_shares(&self, rows: &[usize]) -> Option<Box<dyn Rows<f32> + '_>> {
        Some(self.pack_for(rows, Packed::add_error_shares))
    }
}

/// A method that adds the product with some columns and their weights.
type Product<'a, T> = fn(&mut Packed<'a, T>, &[usize], &[f64], &mut [f64]);

/// Rows whose values are computed on demand. Column `k` is training row `row_of[k]`.
struct PackedRows<'a, T> {
    packed: Packed<'a, T>,
    product: Product<'a, T>,
    row_of: &'a [usize],
    columns: Vec<usize>,
    batch: usize,
}

impl<T: Element> Rows<T> for PackedRows<'_, T> {
    fn fill(&mut self, columns: &[usize], out: &mut [T]) {
        self.columns.clear();
        self.columns.extend(columns.iter().map(|&k| self.row_of[k]));
        self.packed.fill(&self.columns, out);
    }

    fn add_product(&mut self, columns: &[usize], weights: &[f64], out: &mut [f64]) {
        let terms = columns.iter().map(|&k| self.row_of[k]).zip(weights.iter().copied());
        let (columns, weights) = svr_pairs::net_terms(terms);
        (self.product)(&mut self.packed, &columns, &weights, out);
    }

    fn batch(&self) -> usize {
        self.batch
    }

    fn strongest(&mut self, columns: &[usize]) -> Option<Vec<(T, u32)>> {
        Some(self.packed.strongest(&Vec::from_iter(columns.iter().map(|&k| self.row_of[k]))))
    }
}
