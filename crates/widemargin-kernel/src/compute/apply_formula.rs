//! Turns a block of statistics, or of overlaps, into kernel values, in place.

use std::f64::consts::LOG2_E;

use widemargin_core::lanes::{Lanes, Real, Simd};
use widemargin_core::vectorized;

use crate::families::Formula;
use crate::function::{cutoff::Cutoff, vectorised::exp2};
use crate::layout::prepared::PreparedSamples;
use crate::tile::Tile;

type Vector<T, S> = Lanes<T, S, 4>;

/// Replaces each vector `$x` of a block by `$result`, given the sum of its samples' offsets. A closure would lose the
/// target features. A tiny fit asks for one column at a time, which is mostly padding, so that is left out.
macro_rules! map_block {
    ($simd:ident, $tile:ident, $queries:ident, $block:ident, |$x:ident, $offsets:ident| $result:expr) => {{
        let step = Vector::<T, S>::LEN;
        let rows = &$tile.offsets[..$tile.rows.len().next_multiple_of(step)];
        for (values, &query) in $block.chunks_exact_mut($tile.offsets.len()).zip($queries) {
            for (chunk, rows) in values.chunks_exact_mut(step).zip(rows.chunks_exact(step)) {
                let $offsets = Vector::<T, S>::load($simd, rows) + Vector::splat($simd, query);
                let $x = Vector::<T, S>::load($simd, chunk);
                $result.store(chunk);
            }
        }
    }};
}

vectorized!(
    pub(crate) fn apply<T: Real, S: Simd>(
        simd: S,
        prepared: &PreparedSamples<'_>,
        tile: &Tile<T>,
        queries: &[T],
        block: &mut [T],
    ) {
        let (formula, is_expanded) = (prepared.formula, prepared.expands_distances());
        if let Some(rbf) = Rbf::new(formula).filter(|_| is_expanded) {
            map_block!(simd, tile, queries, block, |dot, offsets| rbf
                .exp2(rbf.of_dot(dot, offsets)));
        } else if !formula.is_linear() {
            map_block!(simd, tile, queries, block, |sum, norms| {
                // Cancellation can leave a distance slightly negative.
                let distance = sum.mul_add(sum.constant(-2.0), norms).max(sum.constant(0.0));
                formula.value(if is_expanded { distance } else { sum }, norms)
            });
        }
    }
);

vectorized!(
    /// Turns a block of squared distances into the values of an RBF kernel.
    pub(crate) fn apply_to_distances<T: Real, S: Simd>(simd: S, formula: Formula, block: &mut [T]) {
        let rbf = Rbf::new(formula).expect("only an RBF kernel takes distances from integers");
        for chunk in block.chunks_exact_mut(Vector::<T, S>::LEN) {
            rbf.exp2(rbf.of_distance(Vector::<T, S>::load(simd, chunk))).store(chunk);
        }
    }
);

vectorized!(
    /// Turns statistics into kernel values. Their number must be a multiple of `PANEL`.
    pub(crate) fn apply_to_row<S: Simd>(
        simd: S,
        formula: Formula,
        statistics: &mut [f64],
        norms: &[f64],
    ) {
        let step = Vector::<f64, S>::LEN;
        for (chunk, norms) in statistics.chunks_exact_mut(step).zip(norms.chunks_exact(step)) {
            let statistics = Vector::<f64, S>::load(simd, chunk);
            formula.value(statistics, Vector::load(simd, norms)).store(chunk);
        }
    }
);

/// The RBF kernel in two steps: its base-2 exponent, and then that power of two.
#[derive(Clone, Copy)]
pub(crate) struct Rbf {
    gamma: f64,
    cutoff: Cutoff,
}

impl Rbf {
    /// `None` for any other kernel.
    #[inline(always)]
    pub(crate) fn new(formula: Formula) -> Option<Self> {
        Some(Self { gamma: formula.rbf_gamma()?, cutoff: formula.parameters.cutoff })
    }

    /// The exponent for a squared distance.
    #[inline(always)]
    pub(crate) fn of_distance<T: Real, S: Simd, const N: usize>(
        self,
        squared: Lanes<T, S, N>,
    ) -> Lanes<T, S, N> {
        squared * squared.constant(-self.gamma * LOG2_E)
    }

    /// The same for a dot product. `offsets` is the sum of the samples' [own terms](PreparedSamples::offset).
    #[inline(always)]
    pub(crate) fn of_dot<T: Real, S: Simd, const N: usize>(
        self,
        dot: Lanes<T, S, N>,
        offsets: Lanes<T, S, N>,
    ) -> Lanes<T, S, N> {
        dot.mul_add(dot.constant(2.0 * self.gamma * LOG2_E), offsets).min(dot.constant(0.0))
    }

    #[inline(always)]
    pub(crate) fn exp2<T: Real, S: Simd, const N: usize>(
        self,
        exponent: Lanes<T, S, N>,
    ) -> Lanes<T, S, N> {
        exp2(exponent, self.cutoff)
    }
}
