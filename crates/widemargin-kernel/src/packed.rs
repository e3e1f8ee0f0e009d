//! The loop over tiles and queries that every operation shares.
//!
//! Tiles have a fixed size and each belongs to one task, which takes the queries in order. So the
//! arithmetic does not depend on the number of threads.

use std::fmt;

use aligned_vec::AVec;
use rayon::prelude::*;
use widemargin_core::{Element, Features};

use crate::KernelMatrix;
use crate::compute::engine::{Engine, Queries, Tile, zeros};
use crate::compute::weighted_sum;

/// The least work, in multiply-adds, that is worth handing to another thread.
const TASK: usize = 1 << 20;
/// The assumed cost of a value that is computed alone.
const ENTRYWISE_COST: usize = 2048;
/// Queries are gathered this many at a time, which bounds their memory.
pub(crate) const GATHER: usize = 576;

/// Some rows `I` of a [`KernelMatrix`], laid out for computing in `T`.
///
/// Every method panics if a column is out of range or a length does not fit.
pub struct Packed<'a, T> {
    matrix: &'a KernelMatrix<'a>,
    engine: Engine<'a>,
    tiles: Vec<Tile<T>>,
    rows: usize,
    queries: Queries<T>,
    /// The block of a call that is too small for threads.
    block: AVec<T>,
}

impl<'a, T: Element> Packed<'a, T> {
    pub(crate) fn new(matrix: &'a KernelMatrix<'a>, engine: Engine<'a>, rows: &[usize]) -> Self {
        let tile_rows = engine.block_shape().0;
        let tiles_per_task = (TASK / 32).div_ceil(tile_rows * (matrix.packed_len() + 8));
        let tiles = rows.par_chunks(tile_rows).with_min_len(tiles_per_task);
        let tiles = tiles.map(|rows| engine.pack(rows)).collect();
        Self { matrix, engine, tiles, rows: rows.len(), queries: Queries::new(), block: zeros(0) }
    }

    /// Writes `K[I, columns]`, column after column.
    pub fn fill(&mut self, columns: &[usize], out: &mut [T]) {
        assert_eq!(out.len(), self.rows * columns.len(), "the buffer does not fit the block");
        let (rows, tile_rows) = (self.rows.max(1), self.engine.block_shape().0);
        if let [_] = columns {
            let copy = |out: &mut [T], _, block: &[T]| out.copy_from_slice(&block[..out.len()]);
            return self.for_each_block(columns, out, tile_rows, copy);
        }
        for (columns, out) in columns.chunks(GATHER).zip(out.chunks_mut(GATHER * rows)) {
            // Each tile owns a piece of every column.
            let mut by_column: Vec<_> =
                out.chunks_mut(rows).map(|column| column.chunks_mut(tile_rows)).collect();
            let mut pieces = Vec::with_capacity(self.tiles.len() * columns.len());
            self.tiles
                .iter()
                .for_each(|_| pieces.extend(by_column.iter_mut().filter_map(Iterator::next)));
            self.for_each_block(columns, &mut pieces, columns.len(), |pieces, first, block| {
                let lanes = pieces[0].len().next_multiple_of(crate::compute::engine::PANEL);
                for (piece, values) in pieces[first..].iter_mut().zip(block.chunks(lanes)) {
                    piece.copy_from_slice(&values[..piece.len()]);
                }
            });
        }
    }

    /// `out += K[I, columns] · weights`. The kernel values never leave the processor's caches, and
    /// all but the shortest sums are in `f64`.
    pub fn add_product(&mut self, columns: &[usize], weights: &[f64], out: &mut [f64]) {
        assert_eq!(
            (weights.len(), out.len()),
            (columns.len(), self.rows),
            "the lengths do not fit"
        );
        let (engine, tile_rows) = (self.engine, self.engine.block_shape().0);
        for (columns, weights) in columns.chunks(GATHER).zip(weights.chunks(GATHER)) {
            // Weights may lie outside the range of `f32`.
            let largest = weights.iter().fold(f64::MIN_POSITIVE, |largest, w| largest.max(w.abs()));
            let scale = if T::IS_SINGLE { largest } else { 1.0 };
            let weights: Vec<T> = weights.iter().map(|w| T::from_f64(w / scale)).collect();
            self.for_each_tile(columns, out, tile_rows, |tile, queries, block, out| {
                engine.add_product(tile, queries, block, (&weights, scale), out);
            });
        }
    }

    /// Writes `K[I, :] · weights`, row after row: many products for the price of one set of kernel
    /// values. `weights` has a row for each column of the matrix, and may be sparse: an empty one costs nothing.
    pub fn multiply(&mut self, weights: Features<'_>, out: &mut [f64]) {
        let (level, outputs) = (self.matrix.level, weights.columns());
        assert_eq!(
            (weights.rows(), out.len()),
            (self.matrix.columns(), self.rows * outputs),
            "the lengths do not fit"
        );
        let columns: Vec<usize> =
            (0..weights.rows()).filter(|&j| weights.row(j).stored() > 0).collect();
        if outputs == 1 {
            out.fill(0.0);
            return self.add_product(
                &columns,
                &Vec::from_iter(columns.iter().map(|&j| weights.row(j).get(0))),
                out,
            );
        }
        let mut sums: Vec<_> = self
            .tiles
            .iter()
            .map(|tile| (tile.lanes(), zeros::<f64>(outputs * tile.lanes())))
            .collect();
        for columns in columns.chunks(GATHER) {
            self.for_each_block(columns, &mut sums, 1, |sums, first, block| {
                let (lanes, sums) = &mut sums[0];
                weighted_sum::add_to_outputs(
                    level,
                    block,
                    *lanes,
                    weights,
                    &columns[first..],
                    sums,
                );
            });
        }
        let mut out = out.iter_mut();
        for (tile, (lanes, sums)) in self.tiles.iter().zip(&sums) {
            for lane in 0..tile.rows.len() {
                sums.chunks(*lanes).zip(&mut out).for_each(|(sums, out)| *out = sums[lane]);
            }
        }
    }

    /// Computes every block, and hands it to `consume` with its tile's `share` of `out` and the
    /// position of its first column.
    fn for_each_block<O: Send>(
        &mut self,
        columns: &[usize],
        out: &mut [O],
        share: usize,
        consume: impl Fn(&mut [O], usize, &[T]) + Sync,
    ) {
        let engine = self.engine;
        self.for_each_tile(columns, out, share, |tile, queries, block, out| {
            engine.for_each_block(tile, queries, block, |first, block| consume(out, first, block));
        });
    }

    /// Hands every tile to `work`, with the columns, room for a block, and its `share` of `out`.
    fn for_each_tile<O: Send>(
        &mut self,
        columns: &[usize],
        out: &mut [O],
        share: usize,
        work: impl Fn(&Tile<T>, &Queries<T>, &mut AVec<T>, &mut [O]) + Sync,
    ) {
        assert!(columns.iter().all(|&j| j < self.matrix.columns()), "a column is out of range");
        let (engine, tile_rows) = (self.engine, self.engine.block_shape().0);
        engine.gather(columns, &mut self.queries);
        let run = |block: &mut AVec<T>, (tile, out): (&Tile<T>, &mut [O])| {
            work(tile, &self.queries, block, out)
        };

        let cost = match engine {
            Engine::Vectorised(_, layout) => layout.cost(),
            Engine::Entrywise(_) => ENTRYWISE_COST,
        };
        let tiles_per_task = TASK.div_ceil(tile_rows * columns.len() * cost);
        if self.tiles.len() < 2 * tiles_per_task {
            self.tiles.iter().zip(out.chunks_mut(share)).for_each(|job| run(&mut self.block, job));
        } else {
            let jobs = self.tiles.par_iter().zip(out.par_chunks_mut(share));
            jobs.with_min_len(tiles_per_task).for_each_init(|| zeros(0), run);
        }
    }
}

impl<T> fmt::Debug for Packed<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Packed({} rows of {:?})", self.rows, self.matrix)
    }
}
