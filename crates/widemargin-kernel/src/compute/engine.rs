//! Packs the operands of a block and runs its stages, on the path that was chosen for the data.

use std::sync::OnceLock;

use aligned_vec::AVec;
use widemargin_core::SimdLevel;
use widemargin_core::lanes::Real;

use super::apply_formula::{self, Rbf};
use super::{dense, fused_rbf, sparse, weighted_sum};
use crate::evaluator::{Custom, Evaluator};
use crate::function::statistic::Statistic;
use crate::layout::{self, bounds, prepared::PreparedSamples};
use crate::samples::Samples;
use crate::tile::{PANEL, Queries, Tile};
use crate::tuning::{
    CUSTOM_BLOCK, CUSTOM_DIAGONAL_ROWS, ENTRYWISE_BLOCK, LOCAL_BLOCK, MIN_LOCAL_SPARSE_ROWS,
    NARROW_BLOCK, SPARSE_BLOCK_QUERIES, WIDE_BLOCK,
};

/// Everything that a matrix's values are computed from.
pub(crate) struct MatrixInputs<'a> {
    pub(crate) samples: Samples<'a>,
    pub(crate) evaluator: Evaluator,
    /// `None` if the values cannot be vectorised.
    pub(crate) prepared: Option<PreparedSamples<'a>>,
    /// That of a Gram matrix whose values come in blocks, once it is needed.
    pub(crate) diagonal: OnceLock<Vec<f64>>,
}

impl MatrixInputs<'_> {
    /// One value in plain `f64`, which serves every kernel and all data.
    pub(crate) fn entry(&self, i: usize, j: usize) -> f64 {
        if i == j && self.samples.columns.is_none() {
            if let Some(prepared) = &self.prepared {
                return prepared.formula.diagonal(prepared.norms[i]);
            } else if let Some(custom) = self.block_function() {
                return self.diagonal.get_or_init(|| self.diagonal_by_blocks(custom))[i];
            }
        }
        let (x, z) = (self.samples.rows.row(i), self.samples.get(self.samples.of_column(j)));
        match &self.evaluator {
            Evaluator::Formula(formula) => formula.evaluate(x, z),
            Evaluator::Custom(function) => function.evaluate(x, z),
            // Blocks run down a column. The matrix is symmetric, so read the row, which is contiguous.
            Evaluator::Precomputed => z.get(i),
        }
    }

    /// The caller's kernel, if it computes a block at a call.
    pub(crate) fn block_function(&self) -> Option<&Custom> {
        if let Evaluator::Custom(it @ Custom::Block(_)) = &self.evaluator { Some(it) } else { None }
    }

    fn diagonal_by_blocks(&self, custom: &Custom) -> Vec<f64> {
        let (x, all) = (self.samples.rows, Vec::from_iter(0..self.samples.len()));
        let block = |rows| custom.block(x.select(rows), x.select(rows));
        let chunks = all.chunks(CUSTOM_DIAGONAL_ROWS);
        chunks.flat_map(|rows| block(rows).into_iter().step_by(rows.len() + 1)).collect()
    }

    /// Writes the values of these rows in plain `f64`, column after column, with `stride` values to a column.
    pub(crate) fn fill_plainly<T: Real>(
        &self,
        (rows, columns): (&[usize], &[usize]),
        stride: usize,
        out: &mut [T],
    ) {
        let (x, z) = (self.samples.rows, self.samples.columns.unwrap_or(self.samples.rows));
        let block = self.block_function().map(|it| it.block(z.select(columns), x.select(rows)));
        let least = if let Evaluator::Formula(it) = self.evaluator { it.cut::<T>() } else { 0.0 };
        for (q, (values, &j)) in out.chunks_mut(stride).zip(columns).enumerate() {
            for (k, (value, &i)) in values.iter_mut().zip(rows).enumerate() {
                let entry =
                    block.as_ref().map_or_else(|| self.entry(i, j), |it| it[q * rows.len() + k]);
                *value = T::from_f64(if entry.abs() < least { 0.0 } else { entry });
            }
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
    /// The rows of each tile, if there are this many in all. A query looks up its posting lists in every tile,
    /// however short, so with those the remainder is spread over the whole tiles.
    pub(crate) fn tile_rows<T: Real>(self, rows: usize) -> usize {
        let usual = self.block_shape::<T>().0;
        let has_postings =
            self.vectorised.and_then(PreparedSamples::sparse).is_some_and(|it| it.rare_columns > 0);
        if has_postings {
            rows.div_ceil((rows / usual).max(1)).next_multiple_of(PANEL).max(usual)
        } else {
            usual
        }
    }

    /// The rows of a tile, and the queries of a block.
    pub(crate) fn block_shape<T: Real>(self) -> (usize, usize) {
        let Some(prepared) = self.vectorised else {
            return self.inputs.block_function().map_or(ENTRYWISE_BLOCK, |_| CUSTOM_BLOCK);
        };
        match prepared.sparse() {
            _ if prepared.integers::<T>().is_some() => NARROW_BLOCK,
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
        if let Some(integers) = prepared.integers::<T>() {
            return Tile { words: integers.pack(self.level, rows), ..tile };
        }
        match prepared.sparse() {
            Some(sparse) => sparse.pack(&mut tile),
            None => layout::dense::pack(self.level, prepared, &mut tile),
        }
        let offset = |lane| rows.get(lane).map_or(T::ZERO, |&i| prepared.offset(i));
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
        queries.samples.clear();
        queries.samples.extend(samples.clone());
        if prepared.integers::<T>().is_some() {
            return;
        }
        queries.offsets.clear();
        queries.offsets.extend(samples.clone().map(|sample| prepared.offset::<T>(sample)));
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
        let (count, per_block) = (queries.columns.len(), self.block_shape::<T>().1);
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
            && let Some(rbf) = Rbf::new(prepared.formula)
            && prepared.sparse().is_none()
            && prepared.integers::<T>().is_none()
            && !prepared.is_dense_and_wide()
        {
            let (offsets, queries) = (&queries.offsets[..], &queries.dense[..]);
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
            let operands = (&tile.rows[..], &queries.columns[first..end]);
            return self.inputs.fill_plainly(operands, tile.lanes(), block);
        };
        let (level, statistic) = (self.level, prepared.formula.statistic());
        if let Some(integers) = prepared.integers::<T>() {
            integers.distances(&tile.words, &queries.samples[first..end], block);
            return apply_formula::apply_to_distances(level, prepared.formula, block);
        }
        if let Some(rows) = prepared.sparse() {
            sparse::overlaps(level, statistic, rows, tile, queries, first, block);
        } else {
            let width = tile.panels.len() / tile.lanes();
            let features = &queries.dense[first * width..end * width];
            let statistic = if prepared.takes_differences() { statistic } else { Statistic::Dot };
            dense::first_stage(level, statistic, &tile.panels, tile.rows.len(), features, block);
        }
        apply_formula::apply(level, prepared, tile, &queries.offsets[first..end], block);
    }
}
