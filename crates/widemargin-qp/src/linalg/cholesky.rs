//! A Cholesky factorisation `A = LLᵀ` that can add or remove a row and column of `A` in `O(n²)`.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::traits::RealField;
use faer::{Mat, MatMut, Par};
use widemargin_core::lanes::{Lanes, Simd};
use widemargin_core::{SimdLevel, vectorized};

use super::dot;

pub(crate) struct Cholesky {
    level: SimdLevel,
    /// The columns of `L`, each from its diagonal down.
    columns: Vec<Vec<f64>>,
    /// `L⁻¹b` for some right-hand sides `b`. Every update of the factor updates these too.
    pub(crate) solved: Vec<Vec<f64>>,
}

impl Cholesky {
    /// Factors a matrix, given its lower triangle. Returns `None` unless it is positive definite.
    pub(crate) fn new(level: SimdLevel, mut lower: Mat<f64>) -> Option<Self> {
        let size = lower.nrows();
        factor_in_place(lower.as_mut()).then_some(())?;
        let columns = (0..size).map(|j| lower.col_as_slice(j)[j..].to_vec()).collect();
        Some(Self { level, columns, solved: Vec::new() })
    }

    /// `L⁻¹b`
    pub(crate) fn forward(&self, mut b: Vec<f64>) -> Vec<f64> {
        forward(self.level, &self.columns, &mut b);
        b
    }

    /// `L⁻ᵀb`
    pub(crate) fn backward(&self, mut b: Vec<f64>) -> Vec<f64> {
        backward(self.level, &self.columns, &mut b);
        b
    }

    /// Appends a row and column to `A`, and one of `entries` to each right-hand side. If the
    /// squared pivot would be below `floor`, the diagonal is raised to make up the difference.
    pub(crate) fn push(
        &mut self,
        column: Vec<f64>,
        diagonal: f64,
        floor: f64,
        entries: impl Iterator<Item = f64>,
    ) {
        let row = self.forward(column);
        let pivot = (diagonal - dot(&row, &row)).max(floor).sqrt();
        for (solved, entry) in self.solved.iter_mut().zip(entries) {
            solved.push((entry - dot(&row, solved)) / pivot);
        }
        self.columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        self.columns.push(vec![pivot]);
    }

    /// Removes a row and column of `A`. Givens rotations merge that column of `L` into the later ones.
    pub(crate) fn remove(&mut self, index: usize) {
        let mut removed = self.columns.remove(index);
        for (j, column) in self.columns[..index].iter_mut().enumerate() {
            column.remove(index - j);
        }
        let rotations = rotate(self.level, &mut self.columns[index..], &mut removed[1..]);
        for solved in &mut self.solved {
            let mut removed = solved.remove(index);
            for (value, &(cos, sin)) in solved[index..].iter_mut().zip(&rotations) {
                (*value, removed) = (cos * *value + sin * removed, cos * removed - sin * *value);
            }
        }
    }
}

/// Replaces the lower triangle of a matrix by its factor. Returns whether it was positive definite.
pub(super) fn factor_in_place<T: RealField>(matrix: MatMut<'_, T>) -> bool {
    let (no_ridge, params) = Default::default();
    let mut scratch =
        MemBuffer::new(cholesky_in_place_scratch::<T>(matrix.nrows(), Par::Seq, params));
    cholesky_in_place(matrix, no_ridge, Par::Seq, MemStack::new(&mut scratch), params).is_ok()
}

vectorized!(
    fn forward<S: Simd>(_simd: S, columns: &[Vec<f64>], b: &mut [f64]) {
        for (j, column) in columns.iter().enumerate() {
            let solved = b[j] / column[0];
            b[j] = solved;
            for (b, l) in b[j + 1..].iter_mut().zip(&column[1..]) {
                *b -= solved * l;
            }
        }
    }
);

vectorized!(
    fn backward<S: Simd>(simd: S, columns: &[Vec<f64>], b: &mut [f64]) {
        let step = Lanes::<f64, S, 1>::LEN;
        for (j, column) in columns.iter().enumerate().rev() {
            let (solved, lower) = (b[j + 1..].rchunks_exact(step), column[1..].rchunks_exact(step));
            let mut rest = 0.0;
            for (x, l) in solved.remainder().iter().zip(lower.remainder()).rev() {
                rest += x * l;
            }
            let mut sum = Lanes::<f64, S, 1>::splat(simd, 0.0);
            for (x, l) in solved.zip(lower) {
                sum = Lanes::load(simd, x).mul_add(Lanes::load(simd, l), sum);
            }
            b[j] = (b[j] - sum.sum() - rest) * column[0].recip();
        }
    }
);

vectorized!(
    /// Rotates each column against `removed`, which zeroes that, and returns each cosine and sine.
    fn rotate<S: Simd>(_simd: S, columns: &mut [Vec<f64>], removed: &mut [f64]) -> Vec<(f64, f64)> {
        let mut rotations = Vec::with_capacity(columns.len());
        for (j, column) in columns.iter_mut().enumerate() {
            let radius = (column[0] * column[0] + removed[j] * removed[j]).sqrt();
            let (cos, sin) = (column[0] / radius, removed[j] / radius);
            for (l, s) in column.iter_mut().zip(&mut removed[j..]) {
                (*l, *s) = (cos * *l + sin * *s, cos * *s - sin * *l);
            }
            rotations.push((cos, sin));
        }
        rotations
    }
);

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use widemargin_testkit::kernels::linear as plain_dot;
    use widemargin_testkit::strategies::{qps, seeded};

    use super::*;

    /// Cholesky's method and Givens rotations are backward stable, so this bound on the relative
    /// residuals holds however ill-conditioned the matrix is.
    const TOLERANCE: f64 = 1e-13;

    fn factor(level: SimdLevel, size: usize, a: impl Fn(usize, usize) -> f64) -> Option<Cholesky> {
        Cholesky::new(level, Mat::from_fn(size, size, |i, j| if i >= j { a(i, j) } else { 0.0 }))
    }

    /// Row `i` of `L`, with its zeros.
    fn row(factor: &Cholesky, i: usize) -> Vec<f64> {
        let entry = |(j, column): (usize, &Vec<f64>)| if j <= i { column[i - j] } else { 0.0 };
        factor.columns.iter().enumerate().map(entry).collect()
    }

    fn assert_close(found: f64, expected: f64, scale: f64, what: &str) {
        assert!((found - expected).abs() <= TOLERANCE * scale, "{what}: {found} for {expected}");
    }

    /// Checks `LLᵀ = A`, and that the two triangular solves give an `x` with `Ax = b`.
    fn assert_factors(factor: &Cholesky, a: impl Fn(usize, usize) -> f64, b: &[f64]) {
        let size = b.len();
        assert!(factor.columns.iter().map(Vec::len).eq((1..=size).rev()));
        assert!(factor.columns.iter().all(|column| column[0] > 0.0));
        let rows: Vec<_> = (0..size).map(|i| row(factor, i)).collect();
        let x = factor.backward(factor.forward(b.to_vec()));
        for i in 0..size {
            let (mut product, mut product_scale) = (0.0, 0.0);
            for j in 0..size {
                let scale = (a(i, i) * a(j, j)).sqrt();
                assert_close(plain_dot(&rows[i], &rows[j]), a(i, j), scale, "LLᵀ");
                product += a(i, j) * x[j];
                product_scale += scale * x[j].abs();
            }
            assert_close(product, b[i], product_scale, "Ax");
        }
    }

    proptest! {
        #![proptest_config(seeded(64))]

        /// Most shapes of `Q` are singular, so with the smaller ridge `A` is nearly so.
        #[test]
        fn any_sequence_of_updates_keeps_the_factor_and_its_solves(
            random in qps(1..=40, 0..=0),
            ridge in prop::sample::select(&[1e-11, 1e-2][..]),
            initial: Index,
            toggles in prop::collection::vec(any::<Index>(), 0..80),
        ) {
            let (q, p) = (random.as_qp().q, random.as_qp().p);
            let a = |i: usize, j: usize| q[i * p.len() + j] * if i == j { 1.0 + ridge } else { 1.0 };
            let sides = [p, &vec![1.0; p.len()]];
            for level in SimdLevel::available() {
                let mut members: Vec<usize> = (0..initial.index(p.len() + 1)).collect();
                let mut factor = factor(level, members.len(), a).unwrap();
                factor.solved = sides.map(|b| factor.forward(b[..members.len()].to_vec())).into();
                // A removal can shorten a solved vector, but not the rounding error already in it.
                let mut longest = 0.0_f64;
                for toggle in toggles.iter().map(|toggle| Some(toggle.index(p.len()))).chain([None]) {
                    let b: Vec<f64> = members.iter().map(|&i| p[i]).collect();
                    assert_factors(&factor, |i, j| a(members[i], members[j]), &b);
                    for (solved, side) in factor.solved.iter().zip(sides) {
                        longest = longest.max(plain_dot(solved, solved).sqrt());
                        for (k, &i) in members.iter().enumerate() {
                            let found = plain_dot(&row(&factor, k), solved);
                            assert_close(found, side[i], longest * a(i, i).sqrt(), "L(L⁻¹b)");
                        }
                    }

                    let Some(j) = toggle else { break };
                    if let Some(k) = members.iter().position(|&i| i == j) {
                        factor.remove(k);
                        members.remove(k);
                    } else {
                        let column = members.iter().map(|&i| a(i, j)).collect();
                        factor.push(column, a(j, j), 0.0, sides.iter().map(|b| b[j]));
                        members.push(j);
                    }
                }
            }
        }
    }

    #[test]
    fn a_dependent_or_indefinite_column_has_its_diagonal_raised_to_the_floor() {
        const FLOOR: f64 = 1e-10;
        // The last row repeats the first, but for its diagonal.
        let raised = [[4.0, 2.0, 4.0], [2.0, 3.0, 2.0], [4.0, 2.0, 4.0 + FLOOR]];
        for (level, diagonal) in SimdLevel::available().flat_map(|l| [(l, 4.0), (l, 1.0)]) {
            let mut factor = factor(level, 2, |i, j| raised[i][j]).unwrap();
            factor.push(vec![4.0, 2.0], diagonal, FLOOR, std::iter::empty());
            assert_factors(&factor, |i, j| raised[i][j], &[1.0, 2.0, 3.0]);
            factor.remove(0);
            assert_factors(&factor, |i, j| raised[i + 1][j + 1], &[2.0, 3.0]);
        }
    }

    #[test]
    fn a_matrix_that_is_not_positive_definite_is_refused() {
        for off_diagonal in [1.0, 2.0, f64::NAN] {
            let a = |i, j| if i == j { 1.0 } else { off_diagonal };
            assert!(factor(SimdLevel::default(), 2, a).is_none(), "{off_diagonal}");
        }
    }
}
