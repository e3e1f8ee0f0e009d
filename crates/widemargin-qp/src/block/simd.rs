//! The branch-free passes over a block: two for an SMO step, and sums of columns.
//!
//! They work on the *descent* `d = −g`. A barrier is 0 where a variable can move that way and −∞
//! where it cannot, so that adding it takes the place of a test.

use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::vectorized;

type Vector<T, S> = Lanes<T, S, 2>;

/// Every slice given to a pass is a multiple of this long: the longest [`Vector`].
pub(crate) const PADDING: usize = 32;

/// The greatest key seen in each lane, and where.
struct ArgMax<T: Real, S: Simd> {
    best: Vector<T, S>,
    position: Vector<T, S>,
    next: Vector<T, S>,
}

impl<T: Real, S: Simd> ArgMax<T, S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let mut positions = [T::ZERO; PADDING];
        for (k, position) in positions.iter_mut().enumerate() {
            *position = T::from_f64(k as f64);
        }
        let next = Vector::load(simd, &positions);
        Self { best: next.constant(f64::NEG_INFINITY), position: next, next }
    }

    #[inline(always)]
    fn see(&mut self, keys: Vector<T, S>) {
        self.position = self.best.if_less(keys, self.next, self.position);
        self.best = self.best.max(keys);
        self.next = self.next + keys.constant(Vector::<T, S>::LEN as f64);
    }

    #[inline(always)]
    fn finish(self, simd: S) -> Choice {
        let key = self.best.greatest();
        let position =
            self.best.if_less(Vector::splat(simd, key), self.best.constant(0.0), self.position);
        Choice { position: position.greatest().to_f64() as usize, key: key.to_f64() }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Choice {
    pub(crate) position: usize,
    pub(crate) key: f64,
}

vectorized!(
    /// `descent −= step · (up − down)`, then the variable that most wants to rise.
    pub(crate) fn update_and_find_riser<T: Real, S: Simd>(
        simd: S,
        descent: &mut [T],
        step: T,
        columns: [&[T]; 2],
        rise_barrier: &[T],
    ) -> Choice {
        let (step, mut riser) = (Vector::splat(simd, step), ArgMax::new(simd));
        let len = Vector::<T, S>::LEN;
        let [up, down] = columns;
        let operands =
            up.chunks_exact(len).zip(down.chunks_exact(len)).zip(rise_barrier.chunks_exact(len));
        for (descent, ((up, down), barrier)) in descent.chunks_exact_mut(len).zip(operands) {
            let change = Vector::load(simd, down) - Vector::load(simd, up);
            let updated = change.mul_add(step, Vector::load(simd, descent));
            updated.store(descent);
            riser.see(updated + Vector::load(simd, barrier));
        }
        riser.finish(simd)
    }
);

/// The variable that is to rise.
pub(crate) struct Riser<'a, T> {
    pub(crate) descent: f64,
    pub(crate) diagonal: f64,
    pub(crate) column: &'a [T],
}

vectorized!(
    /// The partner whose fall gains about the most, by `slope² / curvature` (Fan, Chen and Lin 2005),
    /// and the steepest slope of any.
    pub(crate) fn find_faller<T: Real, S: Simd>(
        simd: S,
        riser: Riser<'_, T>,
        descent: &[T],
        diagonal: &[T],
        fall_barrier: &[T],
    ) -> (Choice, f64) {
        let zero = Vector::splat(simd, T::ZERO);
        let (own_descent, own_diagonal) =
            (zero.constant(riser.descent), zero.constant(riser.diagonal));
        let flattest = zero.constant(T::ROUNDOFF * riser.diagonal.abs() + 1e-30);
        let (mut faller, mut steepest) = (ArgMax::new(simd), zero);
        let len = Vector::<T, S>::LEN;
        let slopes = descent.chunks_exact(len).zip(fall_barrier.chunks_exact(len));
        let curvatures = diagonal.chunks_exact(len).zip(riser.column.chunks_exact(len));
        for ((descent, barrier), (diagonal, column)) in slopes.zip(curvatures) {
            let slope =
                (own_descent - Vector::load(simd, descent) + Vector::load(simd, barrier)).max(zero);
            let diagonals = own_diagonal + Vector::load(simd, diagonal);
            let curvature = Vector::load(simd, column).mul_add(zero.constant(-2.0), diagonals);
            steepest = steepest.max(slope);
            faller.see(slope * slope * curvature.max(flattest).rough_reciprocal());
        }
        (faller.finish(simd), steepest.greatest().to_f64())
    }
);

vectorized!(
    /// `descent −= Σ weight · column`
    pub(crate) fn subtract_columns<T: Real, S: Simd>(
        simd: S,
        descent: &mut [T],
        terms: &[(&[T], T)],
    ) {
        let len = Vector::<T, S>::LEN;
        let (fours, rest) = terms.as_chunks::<4>();
        for (first, descent) in (0..).step_by(len).zip(descent.chunks_exact_mut(len)) {
            let mut sums = [Vector::splat(simd, T::ZERO); 4];
            for terms in fours {
                for (sum, &(column, weight)) in sums.iter_mut().zip(terms) {
                    *sum = Vector::load(simd, &column[first..])
                        .mul_add(Vector::splat(simd, weight), *sum);
                }
            }
            let mut total = (sums[0] + sums[1]) + (sums[2] + sums[3]);
            for &(column, weight) in rest {
                total = Vector::load(simd, &column[first..])
                    .mul_add(Vector::splat(simd, weight), total);
            }
            (Vector::load(simd, descent) - total).store(descent);
        }
    }
);

vectorized!(
    /// Adds each weighted column, from row `first` on. The compiler vectorises this as it stands.
    pub(crate) fn add_columns<T: Real, S: Simd>(
        _simd: S,
        terms: &[(&[T], f64)],
        first: usize,
        sums: &mut [f64],
    ) {
        let len = sums.len();
        let (fours, rest) = terms.as_chunks::<4>();
        for terms in fours {
            let [a, b, c, d] = terms.map(|(column, weight)| (&column[first..][..len], weight));
            for (k, sum) in sums.iter_mut().enumerate() {
                let term = |(column, weight): (&[T], f64)| weight * column[k].to_f64();
                *sum += (term(a) + term(b)) + (term(c) + term(d));
            }
        }
        for (column, weight) in rest {
            for (sum, value) in sums.iter_mut().zip(&column[first..]) {
                *sum += weight * value.to_f64();
            }
        }
    }
);
