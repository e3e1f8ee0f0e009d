//! The Cholesky factor `A = LLᵀ` of a large matrix, in `f32`. It stores only a triangle, and can be interrupted.
//!
//! The rows are cut into strips. One column of tiles is computed at a time, with a task for each strip,
//! so the arithmetic does not depend on the threads.

use faer::linalg::matmul::matmul;
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::{Accum, MatMut, MatRef, Par, unzip, zip};
use rayon::prelude::*;
use widemargin_core::{Monitor, SimdLevel, Stop};

use super::cholesky::factor_in_place;
use super::triangular::{backward, forward, product, subtract_dots};
use crate::tuning::FACTOR_TILE as TILE;

/// Zero in place of a value that is negligible beside a diagonal of about 1. Products of a few such values would
/// be subnormal, which is very slow on some processors.
pub(super) fn flushed(value: f32) -> f32 {
    if value.abs() < 1e-10 { 0.0 } else { value }
}

pub(super) struct TiledCholesky {
    strips: Vec<Strip>,
}

/// Up to [`TILE`] rows of a symmetric matrix, column after column to the end of their diagonal tile.
pub(super) struct Strip {
    pub(super) height: usize,
    pub(super) values: Vec<f32>,
}

impl Strip {
    /// The columns before the diagonal tile, and that tile.
    fn parts(&self) -> (&[f32], &[f32]) {
        self.values.split_at(self.values.len() - self.height * self.height)
    }

    fn factor_diagonal_tile(&mut self) -> bool {
        let (start, size) = (self.parts().0.len(), self.height);
        factor_in_place(MatMut::from_column_major_slice_mut(&mut self.values[start..], size, size))
    }

    /// Computes the tile below a finished strip's diagonal, and subtracts its square from the own diagonal tile.
    fn eliminate(&mut self, finished: &Self) {
        let ((their_left, their_diagonal), height) = (finished.parts(), self.height);
        let (done, width) = (their_left.len() / TILE, self.values.len() / height);
        let all = MatMut::from_column_major_slice_mut(&mut self.values, height, width);
        let (left, rest) = all.split_at_col_mut(done);
        let (mut tile, rest) = rest.split_at_col_mut(TILE);

        let their_left = MatRef::from_column_major_slice(their_left, TILE, done);
        matmul(tile.as_mut(), Accum::Add, left, their_left.transpose(), -1.0, Par::Seq);
        let their_diagonal = MatRef::from_column_major_slice(their_diagonal, TILE, TILE);
        solve_lower_triangular_in_place(their_diagonal, tile.as_mut().transpose_mut(), Par::Seq);
        zip!(tile.as_mut()).for_each(|unzip!(value)| *value = flushed(*value));
        let diagonal = rest.subcols_mut(width - done - TILE - height, height);
        matmul(diagonal, Accum::Add, tile.as_ref(), tile.as_ref().transpose(), -1.0, Par::Seq);
    }
}

impl TiledCholesky {
    /// Returns `None` unless the matrix is positive definite.
    pub(super) fn new(mut strips: Vec<Strip>, monitor: &Monitor<'_>) -> Result<Option<Self>, Stop> {
        for k in 0..strips.len() {
            let (earlier, later) = strips.split_at_mut(k + 1);
            if !earlier[k].factor_diagonal_tile() {
                return Ok(None);
            }
            let eliminate =
                |strip: &mut Strip| monitor.poll().map(|()| strip.eliminate(&earlier[k]));
            later.par_iter_mut().with_max_len(1).try_for_each(eliminate)?;
        }
        Ok(Some(Self { strips }))
    }

    /// Replaces `b` by `A⁻¹b`.
    pub(super) fn solve(&self, level: SimdLevel, b: &mut [f64]) {
        for (k, strip) in self.strips.iter().enumerate() {
            let ((left, diagonal), (solved, rest)) = (strip.parts(), b.split_at_mut(k * TILE));
            let tiles = left.par_chunks(TILE * strip.height).zip(solved.par_chunks(TILE));
            for sums in tiles.map(|(tile, x)| product(level, tile, x)).collect::<Vec<_>>() {
                rest.iter_mut().zip(sums).for_each(|(b, sum)| *b -= sum);
            }
            forward(level, diagonal, &mut rest[..strip.height]);
        }
        for (k, strip) in self.strips.iter().enumerate().rev() {
            let (left, diagonal) = strip.parts();
            let (unsolved, own) = b[..k * TILE + strip.height].split_at_mut(k * TILE);
            backward(level, diagonal, own);
            let tiles = left.par_chunks(TILE * strip.height).zip(unsolved.par_chunks_mut(TILE));
            tiles.for_each(|(tile, out)| subtract_dots(level, tile, own, out));
        }
    }
}
