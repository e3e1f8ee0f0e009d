//! Presents some rows of a kernel matrix as the optimiser's `Q`.

use widemargin_core::{Control, Element, Progress, Stop};
use widemargin_kernel::{KernelMatrix, Packed};
use widemargin_qp::{Matrix, RoughMatrix, Rows};

use crate::dual::gram::in_memory::Stored;
use crate::dual::gram::svr_pairs::{self, Twins};

/// From this cost on, reading a value back from memory beats computing it again.
const WORTH_CACHING: usize = 100;
/// Up to this cost, all of a small problem's columns together take no longer than one call may.
const SLOWEST_ALONE: usize = 1000;
/// The multiply-adds of one call, between which limits are looked at: a tenth of a second or so.
const WORK_PER_CALL: usize = 4_000_000_000;
/// The values that one call may ask of the user's own kernel, whose speed is unknown.
const OWN_VALUES_PER_CALL: usize = 4096;

/// The kernel matrix of a whole training set.
pub(crate) struct Gram<'a> {
    matrix: KernelMatrix<'a>,
    cost: Option<usize>,
    stored: Option<Stored>,
}

impl<'a> Gram<'a> {
    pub(crate) fn new(matrix: KernelMatrix<'a>) -> Self {
        Self { cost: matrix.cost(), matrix, stored: None }
    }

    pub(crate) fn is_costly(&self) -> bool {
        self.stored.is_none() && self.cost.is_none_or(|cost| cost >= WORTH_CACHING)
    }

    pub(crate) fn stored_bytes(rows: usize) -> usize {
        rows.saturating_mul(rows).saturating_mul(size_of::<f64>())
    }

    /// Keeps all values among these rows. No others may then be [trained on](Self::restricted).
    pub(crate) fn store(&mut self, rows: &[usize], control: Control<'_>) -> Result<(), Stop> {
        self.stored = Some(Stored::new(&self.matrix, rows, self.values_per_call(), control)?);
        Ok(())
    }

    /// The bytes that a problem on this many rows takes for its vectors and its copy of them, and the most that it
    /// could put to use for kernel values.
    pub(crate) fn appetite(&self, rows: usize) -> (usize, usize) {
        const VECTORS: usize = 200;
        const BLOCK: usize = 96 << 20;
        let whole = Self::stored_bytes(rows);
        let block = whole.saturating_mul(3).min(BLOCK);
        let cache = if self.is_costly() { whole.saturating_mul(2) } else { 0 };
        let packed = if self.stored.is_some() { 0 } else { self.matrix.packed_len() };
        (rows * (VECTORS + packed * size_of::<f64>()), block.saturating_add(cache))
    }

    /// The matrix whose variable `k` is training row `rows[k]`. Neighbours may be the same row.
    pub(crate) fn restricted(&'a self, rows: &'a [usize]) -> Restricted<'a> {
        Restricted { gram: self, rows, offers_rough: self.stored.is_none() }
    }

    /// `Σ u·K(row, x)` over `(row, u)`, for each of the rows `at`.
    pub(crate) fn product(&self, at: &[usize], terms: &[(usize, f64)]) -> Vec<f64> {
        let (columns, weights): (Vec<usize>, Vec<f64>) = terms.iter().copied().unzip();
        let mut sums = vec![0.0; at.len()];
        self.matrix.pack::<f64>(at).add_product(&columns, &weights, &mut sums);
        sums
    }

    /// Like [`product`](Self::product), with a look at the limits now and then.
    pub(crate) fn product_within(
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
        self.cost.map_or(OWN_VALUES_PER_CALL, |cost| WORK_PER_CALL.div_ceil(cost))
    }
}

pub(crate) struct Restricted<'a> {
    gram: &'a Gram<'a>,
    rows: &'a [usize],
    offers_rough: bool,
}

impl Restricted<'_> {
    /// The same matrix, in `f64` alone.
    pub(crate) fn without_rough(self) -> Self {
        Self { offers_rough: false, ..self }
    }

    fn pack<T: Element>(&self, variables: &[usize]) -> Box<dyn Rows<T> + '_> {
        let mut rows: Vec<usize> = variables.iter().map(|&k| self.rows[k]).collect();
        if let Some(stored) = &self.gram.stored {
            return Box::new(stored.rows(&rows, self.rows));
        }
        let places = svr_pairs::merge(&mut rows);
        let batch = self.gram.values_per_call() / rows.len().max(1);
        let packed = self.gram.matrix.pack(&rows);
        let distinct = PackedRows { packed, row_of: self.rows, columns: Vec::new(), batch };
        match places {
            Some(places) => Box::new(Twins::new(Box::new(distinct), places)),
            None => Box::new(distinct),
        }
    }
}

impl Matrix for Restricted<'_> {
    fn size(&self) -> usize {
        self.rows.len()
    }

    fn entry(&self, i: usize, j: usize) -> f64 {
        let (i, j) = (self.rows[i], self.rows[j]);
        self.gram
            .stored
            .as_ref()
            .map_or_else(|| self.gram.matrix.entry(i, j), |stored| stored.entry(i, j))
    }

    fn rows(&self, rows: &[usize]) -> Box<dyn Rows<f64> + '_> {
        self.pack(rows)
    }

    fn rough(&self) -> Option<&dyn RoughMatrix> {
        self.gram.matrix.f32_error(0).filter(|_| self.offers_rough).map(|_| self as _)
    }

    fn is_costly(&self) -> bool {
        self.gram.is_costly()
    }

    fn repeats(&self, i: usize) -> bool {
        i > 0 && self.rows[i] == self.rows[i - 1]
    }

    fn needs_batches(&self) -> bool {
        self.gram.matrix.gains_from_batches()
            || self.gram.cost.is_none_or(|cost| cost > SLOWEST_ALONE)
    }
}

impl RoughMatrix for Restricted<'_> {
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
        let (columns, weights) = svr_pairs::net(terms);
        self.packed.add_product(&columns, &weights, out);
    }

    fn batch(&self) -> usize {
        self.batch
    }
}

/// A cautious estimate of how far each variable's `(Kx)ᵢ` is off in `f64`. Its terms round independently, each in
/// proportion to `√(KᵢᵢKⱼⱼ)·|xⱼ|` and to a polynomial's degree.
pub(crate) fn rounding(matrix: &impl Matrix, x: &[f64], degree: u32) -> impl Fn(usize) -> f64 {
    const CAUTION: f64 = 2.0;
    let length = |i: usize| matrix.entry(i, i).abs().sqrt();
    let terms = (0..x.len()).filter(|&j| x[j] != 0.0).map(|j| x[j] * length(j));
    let unit = CAUTION * f64::from(degree) * f64::EPSILON * terms.fold(0.0, f64::hypot);
    move |i| unit * length(i)
}

fn squared_distance(matrix: &impl Matrix, i: usize, j: usize) -> f64 {
    (matrix.entry(i, i) + matrix.entry(j, j) - 2.0 * matrix.entry(j, i)).max(0.0)
}

/// Half the median distance of the other rows from a typical one. A few far rows cannot inflate it, and it
/// is at most the radius of the smallest ball around the data.
pub(crate) fn radius(matrix: &impl Matrix) -> f64 {
    let median_from = |j: usize| {
        let distances = (0..matrix.size()).map(|i| (squared_distance(matrix, i, j), i));
        let mut others: Vec<_> = distances.filter(|&(distance, _)| distance > 0.0).collect();
        let middle = others.len().checked_sub(1)? / 2;
        Some(*others.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0)).1)
    };
    median_from(0)
        .and_then(|(_, typical)| median_from(typical))
        .map_or(0.0, |(square, _)| square.sqrt() / 2.0)
}

#[cfg(test)]
mod tests {
    use widemargin_kernel::Kernel;
    use widemargin_qp::{Audit, Problem, Solution, Solver};
    use widemargin_testkit::strategies::{Dataset, Shape};

    use super::*;
    use crate::dual::formulation::Formulation;

    /// The sizes and budgets are those of the property tests, so this also shows what they reach.
    #[test]
    fn the_partial_check_equals_a_full_recomputation() {
        for (columns, density) in [(3, 1.0), (120, 1.0), (40, 0.12), (400, 0.04)] {
            let mut data = Dataset::generate(Shape::Separable, 250, columns, 2, density, 1);
            data.x.iter_mut().for_each(|row| row[0] *= 4.0);
            let (y, rows) = (data.signs(), (0..250).collect::<Vec<_>>());
            let gram = Gram::new(KernelMatrix::new(&Kernel::rbf(0.05), &data.x).unwrap());
            let matrix = gram.restricted(&rows);
            let each = |value: fn(f64) -> f64| y.iter().copied().map(value).collect::<Vec<_>>();
            let problem = Problem::new(&matrix)
                .linear(each(|y| -y))
                .bounds(each(|y| y.min(0.0)), each(|y| y.max(0.0)))
                .sum(0.0);

            let solution = Solver::new().tolerance(1e-11).memory(24_000).solve(&problem).unwrap();
            let work = solution.work();
            assert!(work.shrinks > 0 && work.restores > 0 && work.rough_rounds > 1, "{work:?}");
            assert!(work.checks > 1 && work.checked_rows < 200 * work.checks, "{work:?}");

            assert_equals_full(&problem, &solution, 1e-12);
        }
    }

    /// These are large enough for sampled working sets, a check by triangles, and twins that share their gradient.
    #[test]
    fn so_it_does_in_a_large_regression() {
        for (columns, density) in [(2, 1.0), (9, 1.0), (40, 0.12)] {
            let data = Dataset::generate(Shape::Overlapping, 2500, columns, 2, density, 1);
            let rows: Vec<usize> = (0..5000).map(|k| k / 2).collect();
            let gram = Gram::new(KernelMatrix::new(&Kernel::rbf(0.02), &data.x).unwrap());
            let matrix = gram.restricted(&rows);
            let problem =
                Formulation::Svr { epsilon: 0.4 }.on(&data.signs(), &[3.0; 2500]).problem(&matrix);
            let solution = Solver::new().solve(&problem).unwrap();
            let work = solution.work();
            assert!(
                work.rough_rounds > 3 && (1000..5000).contains(&(work.checked_rows / work.checks)),
                "{work:?}"
            );
            assert_equals_full(&problem, &solution, 1e-8);
        }
    }

    fn assert_equals_full(problem: &Problem<'_>, solution: &Solution, within: f64) {
        let figures = |audit: &Audit| {
            [audit.objective(), audit.gap().unwrap(), audit.kkt_violation(), audit.multipliers()[0]]
        };
        let (partial, full) =
            (figures(solution.audit().unwrap()), figures(&problem.audit(solution.x()).unwrap()));
        assert!(
            partial.iter().zip(full).all(|(a, b)| (a - b).abs() < within),
            "{partial:?} against {full:?}"
        );
    }
}
