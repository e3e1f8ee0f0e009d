//! Packs the operands of a block and runs its stages, on the path that was chosen for the data.

use aligned_vec::AVec;
use widemargin_core::SimdLevel;
use widemargin_core::lanes::Real;

use super::apply_formula::{self, Rbf};
use super::{dense, fused_rbf, sparse, weighted_sum};
use crate::cutoff::Cutoff;
use crate::formula::{Evaluator, Formula};
use crate::layout::{self, bounds, prepared::PreparedSamples};
use crate::samples::Samples;
use crate::tile::{Queries, Tile};
use crate::tuning::{
    ENTRYWISE_BLOCK, LOCAL_BLOCK, MIN_LOCAL_SPARSE_ROWS, NARROW_BLOCK, SPARSE_BLOCK_QUERIES,
    WIDE_BLOCK,
};

/// Everything that a matrix's values are computed from.
pub(crate) struct MatrixInputs<'a> {
    pub(crate) samples: Samples<'a>,
    pub(crate) evaluator: Evaluator,
    pub(crate) cutoff: Cutoff,
    /// `None` if the values cannot be vectorised.
    pub(crate) prepared: Option<PreparedSamples<'a>>,
}

impl MatrixInputs<'_> {
    /// One value in plain `f64`, which serves every kernel and all data.
    pub(crate) fn entry(&self, i: usize, j: usize) -> f64 {
        if let Some(prepared) =
            self.prepared.as_ref().filter(|_| i == j && self.samples.columns.is_none())
        {
            return prepared.formula.diagonal(prepared.squared_norms[i]);
        }
        let (x, z) = (self.samples.rows.row(i), self.samples.get(self.samples.of_column(j)));
        match &self.evaluator {
            Evaluator::Formula(formula) => formula.evaluate(x, z),
            Evaluator::Custom(function) => function(x, z),
            // Blocks run down a column. The matrix is symmetric, so read the row, which is contiguous.
            Evaluator::Precomputed => z.get(i),
        }
    }

    /// Roughly how many values one packed row takes.
    pub(crate) fn packed_len(&self) -> usize {
        let Some(prepared) = &self.prepared else { return 0 };
        prepared.sparse().map_or(prepared.working_width(), |rows| rows.packed_len())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Engine<'a> {
    pub(crate) inputs: &'a MatrixInputs<'a>,
    /// `None` computes one value at a time, in `f64`.
    pub(crate) vectorised: Option<&'a PreparedSamples<'a>>,
    pub(crate) level: SimdLevel,
}

impl Engine<'_> {
    /// The rows of a tile, and the queries of a block.
    pub(crate) fn block_shape(self) -> (usize, usize) {
        let Some(prepared) = self.vectorised else { return ENTRYWISE_BLOCK };
        match prepared.sparse() {
            Some(rows) if prepared.locality.is_some() => {
                (rows.tile_rows.max(MIN_LOCAL_SPARSE_ROWS), SPARSE_BLOCK_QUERIES)
            }
            Some(rows) => (rows.tile_rows, SPARSE_BLOCK_QUERIES),
            None if prepared.is_dense_and_wide() => WIDE_BLOCK,
            None if prepared.drops_constant_features() => LOCAL_BLOCK,
            None => NARROW_BLOCK,
        }
    }

    /// Cuts rows that would fit in one tile, where it is better to have several.
    pub(crate) fn cut_into_tiles(self, rows: &[usize]) -> Vec<&[usize]> {
        let local = self.vectorised.filter(|prepared| prepared.drops_constant_features());
        local.map_or_else(|| vec![rows], |prepared| bounds::split_at_jumps(prepared, rows))
    }

    pub(crate) fn pack<T: Real>(self, rows: &[usize]) -> Tile<T> {
        let mut tile = Tile { rows: rows.to_vec(), ..Tile::default() };
        let Some(prepared) = self.vectorised else { return tile };
        match prepared.sparse() {
            Some(sparse) => sparse.pack(&mut tile),
            None => layout::dense::pack(self.level, prepared, &mut tile),
        }
        let offset = |lane| rows.get(lane).map_or(T::ZERO, |&i| prepared.rbf_offset(i));
        tile.offsets = AVec::from_iter(0, (0..tile.lanes()).map(offset));
        if prepared.locality.is_some() {
            bounds::bound_tile(&mut tile, prepared.panel_width());
        }
        if prepared.locality.is_some() && prepared.sparse().is_some() {
            bounds::bound_sparse_tile(&mut tile, prepared.panel_width());
        }
        if prepared.drops_constant_features() {
            bounds::drop_constant_features(&mut tile, prepared.width);
        }
        tile
    }

    /// Replaces `queries` by the samples of these columns.
    pub(crate) fn gather<T: Real>(self, columns: &[usize], queries: &mut Queries<T>) {
        columns.clone_into(&mut queries.columns);
        let Some(prepared) = self.vectorised else { return };
        let samples = columns.iter().map(|&j| prepared.samples.of_column(j));
        queries.offsets.clear();
        queries.offsets.extend(samples.clone().map(|sample| prepared.rbf_offset::<T>(sample)));
        match prepared.sparse() {
            Some(sparse) => sparse.gather(samples, queries),
            None => layout::dense::gather(prepared, samples, &mut queries.dense),
        }
        if prepared.locality.is_some() {
            bounds::bound_queries(queries, prepared.panel_width());
        }
    }

    /// Passes each block of a tile to `consume`, with the number of its first query.
    pub(crate) fn for_each_block<T: Real>(
        self,
        tile: &Tile<T>,
        queries: &Queries<T>,
        block: &mut AVec<T>,
        mut consume: impl FnMut(usize, &[T]),
    ) {
        let (count, per_block) = (queries.columns.len(), self.block_shape().1);
        for first in (0..count).step_by(per_block) {
            let len = tile.lanes() * per_block.min(count - first);
            if block.len() < len {
                block.resize(len, T::ZERO);
            }
            self.compute(tile, queries, first, &mut block[..len]);
            consume(first, &block[..len]);
        }
    }

    /// `out += scale · K[tile, queries] · weights`
    pub(crate) fn add_product<T: Real>(
        self,
        tile: &Tile<T>,
        queries: &Queries<T>,
        block: &mut AVec<T>,
        scale: f64,
        out: &mut [f64],
    ) {
        let weights = &queries.weights;
        if let Some(prepared) = self.vectorised
            && let Formula::Rbf { gamma } = prepared.formula
            && prepared.sparse().is_none()
            && !prepared.is_dense_and_wide()
        {
            let (offsets, queries) = (&queries.offsets[..], &queries.dense[..]);
            let rbf = Rbf::new(gamma, prepared.cutoff);
            let terms = fused_rbf::Terms { rbf, queries, offsets, weights, scale };
            let differences = prepared.takes_differences();
            return fused_rbf::add_product(self.level, differences, tile, terms, out);
        }
        self.for_each_block(tile, queries, block, |first, block| {
            let weights = &weights[first..][..block.len() / tile.lanes()];
            weighted_sum::add_product(self.level, block, weights, scale, out);
        });
    }

    /// Fills `block` with the kernel values of the queries from `first` on.
    fn compute<T: Real>(self, tile: &Tile<T>, queries: &Queries<T>, first: usize, block: &mut [T]) {
        let end = first + block.len() / tile.lanes();
        let Some(prepared) = self.vectorised else {
            let is_rbf = matches!(self.inputs.evaluator, Evaluator::Formula(Formula::Rbf { .. }));
            let least = if is_rbf { self.inputs.cutoff.error::<T>() } else { 0.0 };
            for (values, &j) in block.chunks_mut(tile.lanes()).zip(&queries.columns[first..end]) {
                for (value, &i) in values.iter_mut().zip(&tile.rows) {
                    let entry = self.inputs.entry(i, j);
                    *value = T::from_f64(if entry.abs() < least { 0.0 } else { entry });
                }
            }
            return;
        };
        let (level, differences) = (self.level, prepared.takes_differences());
        if prepared.sparse().is_some() {
            sparse::dots(level, tile, queries, first, block);
        } else {
            let width = tile.panels.len() / tile.lanes();
            let features = &queries.dense[first * width..end * width];
            dense::first_stage(level, differences, &tile.panels, tile.rows.len(), features, block);
        }
        apply_formula::apply(level, prepared, tile, &queries.offsets[first..end], block);
    }
}
