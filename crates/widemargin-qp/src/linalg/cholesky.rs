//! A Cholesky factor `LLᵀ` that gains and loses a variable in `O(f²)`.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor;
use faer::{Mat, Par};
use widemargin_core::lanes::{Lanes, Simd};
use widemargin_core::{SimdLevel, vectorized};

pub(crate) struct Factor {
    level: SimdLevel,
    /// Each from the diagonal down.
    columns: Vec<Vec<f64>>,
    /// Some vectors `L⁻¹b`, which are kept up to date as variables come and go.
    pub(crate) carried: Vec<Vec<f64>>,
}

impl Factor {
    /// From a matrix's lower triangle. `None` unless it is positive definite.
    pub(crate) fn new(level: SimdLevel, mut lower: Mat<f64>) -> Option<Self> {
        let size = lower.nrows();
        let mut scratch = MemBuffer::new(factor::cholesky_in_place_scratch::<f64>(
            size,
            Par::Seq,
            Default::default(),
        ));
        let stack = MemStack::new(&mut scratch);
        factor::cholesky_in_place(
            lower.as_mut(),
            Default::default(),
            Par::Seq,
            stack,
            Default::default(),
        )
        .ok()?;
        let columns = (0..size).map(|j| lower.col_as_slice(j)[j..].to_vec()).collect();
        Some(Self { level, columns, carried: Vec::new() })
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

    /// Adds a variable, by its column of the matrix and its entry in each carried `b`. If its pivot would fall
    /// below `least`, its diagonal is raised.
    pub(crate) fn push(
        &mut self,
        column: Vec<f64>,
        diagonal: f64,
        least: f64,
        entries: impl Iterator<Item = f64>,
    ) {
        let row = self.forward(column);
        let pivot = (diagonal - dot(&row, &row)).max(least).sqrt();
        for (carried, entry) in self.carried.iter_mut().zip(entries) {
            carried.push((entry - dot(&row, carried)) / pivot);
        }
        self.columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        self.columns.push(vec![pivot]);
    }

    /// Folds a variable's column into the later ones by plane rotations.
    pub(crate) fn remove(&mut self, variable: usize) {
        let mut spike = self.columns.remove(variable);
        for (j, column) in self.columns[..variable].iter_mut().enumerate() {
            column.remove(variable - j);
        }
        let mut rotations = Vec::with_capacity(spike.len());
        rotate(self.level, &mut self.columns[variable..], &mut spike[1..], &mut rotations);
        for carried in &mut self.carried {
            let mut spike = carried.remove(variable);
            for (value, &(cos, sin)) in carried[variable..].iter_mut().zip(&rotations) {
                (*value, spike) = (cos * *value + sin * spike, cos * spike - sin * *value);
            }
        }
    }
}

/// In four sums, which need not wait for each other.
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b.as_chunks::<4>());
    let sums = a
        .iter()
        .zip(b)
        .fold([0.0; 4], |sums, (a, b)| std::array::from_fn(|k| sums[k] + a[k] * b[k]));
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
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
    fn rotate<S: Simd>(
        _simd: S,
        columns: &mut [Vec<f64>],
        spike: &mut [f64],
        rotations: &mut Vec<(f64, f64)>,
    ) {
        for (j, column) in columns.iter_mut().enumerate() {
            let radius = (column[0] * column[0] + spike[j] * spike[j]).sqrt();
            let (cos, sin) = (column[0] / radius, spike[j] / radius);
            for (l, s) in column.iter_mut().zip(&mut spike[j..]) {
                (*l, *s) = (cos * *l + sin * *s, cos * *s - sin * *l);
            }
            rotations.push((cos, sin));
        }
    }
);
