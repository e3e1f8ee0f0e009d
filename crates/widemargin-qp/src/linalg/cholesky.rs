//! A Cholesky factorisation `A = LLᵀ` that can add or remove a row and column of `A` in `O(n²)`.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{cholesky_in_place, cholesky_in_place_scratch};
use faer::{Mat, Par};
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
        let (no_ridge, params) = Default::default();
        let mut scratch = MemBuffer::new(cholesky_in_place_scratch::<f64>(size, Par::Seq, params));
        let stack = MemStack::new(&mut scratch);
        cholesky_in_place(lower.as_mut(), no_ridge, Par::Seq, stack, params).ok()?;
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
        let mut rotations = Vec::with_capacity(removed.len());
        rotate(self.level, &mut self.columns[index..], &mut removed[1..], &mut rotations);
        for solved in &mut self.solved {
            let mut removed = solved.remove(index);
            for (value, &(cos, sin)) in solved[index..].iter_mut().zip(&rotations) {
                (*value, removed) = (cos * *value + sin * removed, cos * removed - sin * *value);
            }
        }
    }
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
    /// Rotates each column against `removed`, which zeroes that, and records each cosine and sine.
    fn rotate<S: Simd>(
        _simd: S,
        columns: &mut [Vec<f64>],
        removed: &mut [f64],
        rotations: &mut Vec<(f64, f64)>,
    ) {
        for (j, column) in columns.iter_mut().enumerate() {
            let radius = (column[0] * column[0] + removed[j] * removed[j]).sqrt();
            let (cos, sin) = (column[0] / radius, removed[j] / radius);
            for (l, s) in column.iter_mut().zip(&mut removed[j..]) {
                (*l, *s) = (cos * *l + sin * *s, cos * *s - sin * *l);
            }
            rotations.push((cos, sin));
        }
    }
);
