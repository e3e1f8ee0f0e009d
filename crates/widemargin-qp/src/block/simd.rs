//! The branch-free SIMD passes over a block: two for an SMO step, and one after a Newton step.
//!
//! They work on the residual `λ − g`, which is positive where a variable should increase. A mask is
//! 0 where a variable can move that way and −∞ where it cannot, so adding it replaces a branch.

use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::vectorized;

type Vector<T, S> = Lanes<T, S, 2>;

/// The length of the longest [`Vector`]. That of every slice given to a pass is a multiple of it.
pub(super) const fn padding<T>() -> usize {
    128 / size_of::<T>()
}
/// Keeps a division by a curvature of zero finite, even in `f32`.
pub(super) const MIN_CURVATURE: f64 = 1e-30;

/// The greatest score so far in each lane, and its position.
struct ArgMax<T: Real, S: Simd> {
    best: Vector<T, S>,
    position: Vector<T, S>,
    next: Vector<T, S>,
}

impl<T: Real, S: Simd> ArgMax<T, S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let mut positions = [T::ZERO; padding::<f32>()];
        for (k, position) in positions.iter_mut().enumerate() {
            *position = T::from_f64(k as f64);
        }
        let next = Vector::load(simd, &positions);
        Self { best: next.constant(f64::NEG_INFINITY), position: next, next }
    }

    #[inline(always)]
    fn push(&mut self, scores: Vector<T, S>) {
        self.position = self.best.if_less(scores, self.next, self.position);
        self.best = self.best.max(scores);
        self.next = self.next + scores.constant(Vector::<T, S>::LEN as f64);
    }

    #[inline(always)]
    fn finish(self, simd: S) -> BestVariable {
        let score = self.best.greatest();
        let position =
            self.best.if_less(Vector::splat(simd, score), self.best.constant(0.0), self.position);
        BestVariable { position: position.greatest().to_f64() as usize, score: score.to_f64() }
    }
}

/// The variable with the greatest score in a pass.
#[derive(Clone, Copy, Default)]
pub(super) struct BestVariable {
    pub(super) position: usize,
    pub(super) score: f64,
}

vectorized!(
    /// `residual −= step · (up − down)`. Returns the greatest residual of a variable that can increase.
    pub(super) fn update_and_select_up<T: Real, S: Simd>(
        simd: S,
        residual: &mut [T],
        step: T,
        columns: [&[T]; 2],
        up_mask: &[T],
    ) -> BestVariable {
        let (step, mut best) = (Vector::splat(simd, step), ArgMax::new(simd));
        let len = Vector::<T, S>::LEN;
        let columns = columns[0].chunks_exact(len).zip(columns[1].chunks_exact(len));
        let operands = columns.zip(up_mask.chunks_exact(len));
        for (residual, ((up, down), mask)) in residual.chunks_exact_mut(len).zip(operands) {
            let change = Vector::load(simd, down) - Vector::load(simd, up);
            let updated = change.mul_add(step, Vector::load(simd, residual));
            updated.store(residual);
            best.push(updated + Vector::load(simd, mask));
        }
        best.finish(simd)
    }
);

vectorized!(
    /// Second-order selection (Fan, Chen and Lin 2005). Given the variable that is to increase, returns
    /// the partner with about the greatest `slope² / curvature`, and the steepest slope of any partner.
    pub(super) fn select_down<T: Real, S: Simd>(
        simd: S,
        up_residual: f64,
        up_diagonal: f64,
        up_column: &[T],
        residual: &[T],
        diagonal: &[T],
        down_mask: &[T],
    ) -> (BestVariable, f64) {
        let zero = Vector::splat(simd, T::ZERO);
        let min_curvature = zero.constant(T::ROUNDOFF * up_diagonal.abs() + MIN_CURVATURE);
        let (up_residual, up_diagonal) = (zero.constant(up_residual), zero.constant(up_diagonal));
        let (mut best, mut steepest) = (ArgMax::new(simd), zero);
        let len = Vector::<T, S>::LEN;
        let slopes = residual.chunks_exact(len).zip(down_mask.chunks_exact(len));
        let curvatures = diagonal.chunks_exact(len).zip(up_column.chunks_exact(len));
        for ((residual, mask), (diagonal, column)) in slopes.zip(curvatures) {
            let slope =
                (up_residual - Vector::load(simd, residual) + Vector::load(simd, mask)).max(zero);
            let diagonals = up_diagonal + Vector::load(simd, diagonal);
            let curvature = Vector::load(simd, column).mul_add(zero.constant(-2.0), diagonals);
            steepest = steepest.max(slope);
            best.push(slope * slope * curvature.max(min_curvature).rough_reciprocal());
        }
        (best.finish(simd), steepest.greatest().to_f64())
    }
);

vectorized!(
    /// `residual −= Σ weight · column`
    pub(super) fn subtract_columns<T: Real, S: Simd>(
        simd: S,
        residual: &mut [T],
        terms: &[(&[T], T)],
    ) {
        let len = Vector::<T, S>::LEN;
        let (fours, rest) = terms.as_chunks::<4>();
        for (first, residual) in (0..).step_by(len).zip(residual.chunks_exact_mut(len)) {
            let mut sums = [Vector::splat(simd, T::ZERO); 4];
            for terms in fours {
                for (sum, &(column, weight)) in sums.iter_mut().zip(terms) {
                    let values = Vector::load(simd, &column[first..]);
                    *sum = values.mul_add(Vector::splat(simd, weight), *sum);
                }
            }
            let mut total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
            for &(column, weight) in rest {
                let values = Vector::load(simd, &column[first..]);
                total = values.mul_add(Vector::splat(simd, weight), total);
            }
            (Vector::load(simd, residual) - total).store(residual);
        }
    }
);
