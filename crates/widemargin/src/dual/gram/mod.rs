//! A training set's kernel matrix, and the submatrix of one machine, which is the optimiser's `Q`.

mod in_memory;
mod svr_pairs;

use rayon::prelude::*;
use widemargin_core::{Control, Element, Progress, Stop};
use widemargin_kernel::{KernelMatrix, Packed};
use widemargin_qp::{Matrix, RoughMatrix, Rows};

use self::in_memory::InMemoryMatrix;
use self::svr_pairs::PairedRows;
use crate::problem::{MemoryNeed, Subproblem};
use crate::tuning::{self, CUSTOM_VALUES_PER_CALL, WORK_PER_CALL};

/// The kernel matrix of a whole training set.
pub(crate) struct Gram<'a> {
    matrix: KernelMatrix<'a>,
    /// The multiply-adds of one value, or `None` if the user's own code computes it.
    cost: Option<usize>,
    stored: Option<InMemoryMatrix>,
}

impl<'a> Gram<'a> {
    pub(crate) fn new(matrix: KernelMatrix<'a>) -> Self {
        Self { cost: matrix.cost(), matrix, stored: None }
    }

    pub(crate) fn is_costly(&self) -> bool {
        self.stored.is_none() && self.cost.is_none_or(|cost| cost >= tuning::MIN_COST_TO_CACHE)
    }

    pub(crate) fn stored_bytes(rows: usize) -> usize {
        rows.saturating_mul(rows).saturating_mul(size_of::<f64>())
    }

    /// Stores all values among these rows. A [submatrix](Self::submatrix) may then have no others.
    pub(crate) fn store(&mut self, rows: &[usize], control: Control<'_>) -> Result<(), Stop> {
        self.stored =
            Some(InMemoryMatrix::new(&self.matrix, rows, self.values_per_call(), control)?);
        Ok(())
    }

    /// The memory that SMO needs for a problem with this many variables.
    pub(crate) fn memory_need(&self, variables: usize) -> MemoryNeed {
        let whole = Self::stored_bytes(variables);
        let working_set = whole.saturating_mul(3).min(tuning::MAX_WORKING_SET_BYTES);
        let cache = if self.is_costly() { whole.saturating_mul(2) } else { 0 };
        let packed = if self.stored.is_some() { 0 } else { self.matrix.packed_len() };
        let fixed = variables * (tuning::SMO_BYTES_PER_VARIABLE + packed * size_of::<f64>());
        MemoryNeed { fixed, useful: working_set.saturating_add(cache) }
    }

    /// The same subproblem, with near rows together if that lets the matrix skip far ones.
    pub(crate) fn arrange(&self, subproblem: Subproblem) -> Subproblem {
        let Some(ranks) = self.matrix.ranks() else { return subproblem };
        let mut order = Vec::from_iter(0..subproblem.rows.len());
        order.par_sort_unstable_by_key(|&k| ranks[subproblem.rows[k]]);
        subproblem.select(&order)
    }

    /// The matrix whose variable `k` is training row `rows[k]`. Adjacent ones may be the same row.
    pub(crate) fn submatrix(&'a self, rows: &'a [usize]) -> Submatrix<'a> {
        Submatrix { gram: self, rows, offers_f32: self.stored.is_none() }
    }

    /// `Σ u·K(row, x)` over the terms `(row, u)`, for each training row `x` in `at`.
    pub(crate) fn product(&self, at: &[usize], terms: &[(usize, f64)]) -> Vec<f64> {
        let (columns, weights): (Vec<usize>, Vec<f64>) = terms.iter().copied().unzip();
        let mut sums = vec![0.0; at.len()];
        self.matrix.pack::<f64>(at).add_product(&columns, &weights, &mut sums);
        sums
    }

    /// Like [`product`](Self::product), but checks the limits at intervals.
    pub(crate) fn interruptible_product(
        &self,
        at: &[usize],
        terms: &[(usize, f64)],
        control: Control<'_>,
    ) -> Result<Vec<f64>, Stop> {
        let part = |rows| control.poll(&Progress::default()).map(|()| self.product(rows, terms));
        let parts = at.chunks(self.values_per_call().div_ceil(terms.len().max(1))).map(part);
        Ok(parts.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn values_per_call(&self) -> usize {
        let work = WORK_PER_CALL as f64 / self.matrix.near_share().max(tuning::MIN_NEAR_SHARE);
        self.cost.map_or(CUSTOM_VALUES_PER_CALL, |cost| (work as usize).div_ceil(cost))
    }
}

pub(crate) struct Submatrix<'a> {
    pub(crate) gram: &'a Gram<'a>,
    pub(crate) rows: &'a [usize],
    /// If not, the optimiser works in `f64` throughout.
    pub(super) offers_f32: bool,
}

impl Submatrix<'_> {
    fn pack<T: Element>(&self, variables: &[usize]) -> Box<dyn Rows<T> + '_> {
        let mut rows: Vec<usize> = variables.iter().map(|&k| self.rows[k]).collect();
        if let Some(stored) = &self.gram.stored {
            return Box::new(stored.rows(&rows, self.rows));
        }
        let positions = svr_pairs::merge(&mut rows);
        let batch = self.gram.values_per_call() / rows.len().max(1);
        let packed = self.gram.matrix.pack(&rows);
        let distinct =
            Box::new(PackedRows { packed, row_of: self.rows, columns: Vec::new(), batch });
        let Some(positions) = positions else { return distinct };
        Box::new(PairedRows { distinct, len: rows.len(), positions, values: Vec::new() })
    }

    /// A cautious estimate of the rounding error of each `(Kx)ᵢ` in `f64`. Its terms round
    /// independently, each in proportion to `√(KᵢᵢKⱼⱼ)·|xⱼ|` and to a polynomial's degree.
    pub(crate) fn product_error(&self, x: &[f64], degree: u32) -> impl Fn(usize) -> f64 {
        const SAFETY_FACTOR: f64 = 2.0;
        let length = |i: usize| self.entry(i, i).abs().sqrt();
        let terms = (0..x.len()).filter(|&j| x[j] != 0.0).map(|j| x[j] * length(j));
        let unit = SAFETY_FACTOR * f64::from(degree) * f64::EPSILON * terms.fold(0.0, f64::hypot);
        move |i| unit * length(i)
    }

    /// Half the median distance in feature space from a typical row to the others. A few far rows
    /// cannot inflate it, and it is at most the radius of the smallest ball around the data.
    pub(crate) fn radius(&self) -> f64 {
        let squared_distance =
            |i, j| (self.entry(i, i) + self.entry(j, j) - 2.0 * self.entry(j, i)).max(0.0);
        let median_from = |j: usize| {
            let distances = (0..self.size()).map(|i| (squared_distance(i, j), i));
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
        self.gram.matrix.f32_error(0).filter(|_| self.offers_f32).map(|_| self as _)
    }

    fn is_costly(&self) -> bool {
        self.gram.is_costly()
    }

    fn repeats(&self, i: usize) -> bool {
        i > 0 && self.rows[i] == self.rows[i - 1]
    }

    fn needs_batches(&self) -> bool {
        self.gram.matrix.gains_from_batches()
            || self.gram.cost.is_none_or(|cost| cost > tuning::MAX_UNBATCHED_COST)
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
}

/// Rows whose values are computed on demand. Column `k` is training row `row_of[k]`.
struct PackedRows<'a, T> {
    packed: Packed<'a, T>,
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
        self.packed.add_product(&columns, &weights, out);
    }

    fn batch(&self) -> usize {
        self.batch
    }
}

#[cfg(test)]
mod tests {
    use widemargin_kernel::Kernel;
    use widemargin_qp::{Audit, Problem, Solution, Solver};
    use widemargin_testkit::strategies::{Dataset, Shape};

    use super::*;
    use crate::dual::Formulation;

    /// The sizes and budgets are those of the property tests, so this shows that those reach
    /// shrinking, rounds in `f32` and partial checks.
    #[test]
    fn the_partial_check_equals_a_full_recomputation() {
        for (columns, density) in [(3, 1.0), (120, 1.0), (40, 0.12), (400, 0.04)] {
            let mut data = Dataset::generate(Shape::Separable, 250, columns, 2, density, 1);
            data.x.iter_mut().for_each(|row| row[0] *= 4.0);
            let (y, rows) = (data.signs(), (0..250).collect::<Vec<_>>());
            let gram = Gram::new(KernelMatrix::new(&Kernel::rbf(0.05), &data.x).unwrap());
            let matrix = gram.submatrix(&rows);
            let problem = Formulation::Svc { has_bias: true }.on(&y, &[1.0; 250]).to_qp(&matrix);

            let solution = Solver::new().tolerance(1e-11).memory(24_000).solve(&problem).unwrap();
            let work = solution.work();
            assert!(work.shrinks > 0 && work.restores > 0 && work.rough_rounds > 1, "{work:?}");
            assert!(work.checks > 1 && work.checked_rows < 200 * work.checks, "{work:?}");

            assert_equals_full(&problem, &solution, 1e-12);
        }
    }

    /// These problems are large enough for sampled working sets, a check that computes only one
    /// triangle, and pairs of variables that share their kernel values.
    #[test]
    fn the_partial_check_equals_a_full_recomputation_in_a_large_regression() {
        for (columns, density) in [(2, 1.0), (9, 1.0), (40, 0.12)] {
            let data = Dataset::generate(Shape::Overlapping, 2500, columns, 2, density, 1);
            let rows: Vec<usize> = (0..5000).map(|k| k / 2).collect();
            let gram = Gram::new(KernelMatrix::new(&Kernel::rbf(0.02), &data.x).unwrap());
            let matrix = gram.submatrix(&rows);
            let problem =
                Formulation::Svr { epsilon: 0.4 }.on(&data.signs(), &[3.0; 2500]).to_qp(&matrix);
            let solution = Solver::new().solve(&problem).unwrap();
            let work = solution.work();
            let rows_per_check = work.checked_rows / work.checks;
            assert!(work.rough_rounds > 3 && (1000..5000).contains(&rows_per_check), "{work:?}");
            assert_equals_full(&problem, &solution, 1e-8);
        }
    }

    fn assert_equals_full(problem: &Problem<'_>, solution: &Solution, within: f64) {
        let figures = |audit: &Audit| {
            [audit.objective(), audit.gap().unwrap(), audit.kkt_violation(), audit.multipliers()[0]]
        };
        let partial = figures(solution.audit().unwrap());
        let full = figures(&problem.audit(solution.x()).unwrap());
        let is_close = partial.iter().zip(full).all(|(a, b)| (a - b).abs() < within);
        assert!(is_close, "{partial:?} against {full:?}");
    }
}
