//! Blocks and products of packed rows, and the parallel loop over tiles that they share.
//!
//! Tiles depend only on the rows, and each belongs to one task, which takes the queries in order. So the
//! arithmetic does not depend on the number of threads.

use std::any::Any;
use std::fmt;

use aligned_vec::AVec;
use rayon::prelude::*;
use widemargin_core::{Element, Features};

use crate::compute::{engine::Engine, near::NearPart, weighted_sum};
use crate::precision::f32_error::{MIN_DECAY, decay};
use crate::tile::{PANEL, Queries, Tile, aligned_zeros};
use crate::tuning::{self, ENTRYWISE_COST, GATHERED_QUERIES, MIN_TASK_COST};

/// In `f32`, a weight below this share of the largest is dropped, or its products could be subnormal.
/// The error that is allowed for summing the largest covers that many times over.
const MIN_F32_WEIGHT: f64 = 1e-18;

/// Some rows `I` of a [`KernelMatrix`](crate::KernelMatrix), laid out for computing in `T`.
///
/// Every method panics if a column is out of range or a length does not fit.
pub struct Packed<'a, T> {
    engine: Engine<'a>,
    tiles: Vec<Tile<T>>,
    rows: usize,
    queries: Queries<T>,
    /// The buffers that are reused by calls too small to divide among threads.
    scratch: Scratch<T>,
}

struct Scratch<T> {
    block: AVec<T>,
    /// Only a local kernel needs it.
    near: Option<Box<NearPart<T>>>,
}

impl<T: Element> Scratch<T> {
    fn new() -> Self {
        Self { block: aligned_zeros(0), near: None }
    }
}

/// The operations of a [`Packed`], compiled in this crate. Calling the generic code directly would
/// compile all of its SIMD variants again in each crate that uses it, and slow every build.
struct Compiled<T> {
    pack: for<'a> fn(Engine<'a>, &[usize]) -> Packed<'a, T>,
    fill: fn(&mut Packed<'_, T>, &[usize], &mut [T]),
    add_product: AddProduct<T>,
    strongest: Strongest<T>,
    multiply: fn(&mut Packed<'_, T>, Features<'_>, &mut [f64]),
}

type AddProduct<T> = fn(&mut Packed<'_, T>, &[usize], &[f64], &mut [f64]);
type Strongest<T> = fn(&mut Packed<'_, T>, &[usize]) -> Vec<(T, u32)>;

impl<T: Element> Compiled<T> {
    const OPERATIONS: Self = Self {
        pack: |engine, rows| Packed::pack_tiles(engine, rows),
        fill: |it, columns, out| it.fill_tiles(columns, out),
        add_product: |it, columns, weights, out| it.add_tile_products(columns, weights, out),
        strongest: |it, columns| it.strongest_in_tiles(columns),
        multiply: |it, weights, out| it.multiply_tiles(weights, out),
    };

    fn get() -> &'static Self {
        #[inline(never)]
        fn both() -> [&'static dyn Any; 2] {
            [&Compiled::<f32>::OPERATIONS, &Compiled::<f64>::OPERATIONS]
        }
        both().into_iter().find_map(|any| any.downcast_ref()).expect("an element is f32 or f64")
    }
}

impl<'a, T: Element> Packed<'a, T> {
    pub(crate) fn new(engine: Engine<'a>, rows: &[usize]) -> Self {
        (Compiled::get().pack)(engine, rows)
    }

    /// Writes `K[I, columns]`, column after column.
    pub fn fill(&mut self, columns: &[usize], out: &mut [T]) {
        (Compiled::get().fill)(self, columns, out);
    }

    /// `out += K[I, columns] · weights`. The kernel values never leave the processor's caches, and
    /// all but the shortest sums are in `f64`.
    pub fn add_product(&mut self, columns: &[usize], weights: &[f64], out: &mut [f64]) {
        (Compiled::get().add_product)(self, columns, weights, out);
    }

    /// Writes `K[I, :] · weights`, row after row, computing each kernel value once for all outputs.
    /// `weights` has a row for each column of the matrix. It may be sparse, and the kernel values
    /// of an empty row are not computed.
    pub fn multiply(&mut self, weights: Features<'_>, out: &mut [f64]) {
        (Compiled::get().multiply)(self, weights, out);
    }

    /// Each row's greatest value among these columns and that column's position, or zeros if none is positive.
    #[doc(hidden)]
    pub fn strongest(&mut self, columns: &[usize]) -> Vec<(T, u32)> {
        (Compiled::get().strongest)(self, columns)
    }

    fn pack_tiles(engine: Engine<'a>, rows: &[usize]) -> Self {
        let tile_rows = engine.tile_rows::<T>(rows.len());
        let tiles_per_task = tuning::tiles_per_packing_task(tile_rows, engine.inputs.packed_len());
        let chunks = rows.par_chunks(tile_rows).with_min_len(tiles_per_task);
        let tiles = match engine.vectorised.and_then(|prepared| prepared.squared_reach::<T>()) {
            Some(_) => chunks
                .flat_map_iter(|rows| engine.cut_into_tiles(rows))
                .map(|rows| engine.pack(rows))
                .collect(),
            None => chunks.map(|rows| engine.pack(rows)).collect(),
        };
        let (queries, scratch) = (Queries::default(), Scratch::new());
        Self { engine, tiles, rows: rows.len(), queries, scratch }
    }

    fn squared_reach(&self) -> Option<f64> {
        self.engine.vectorised?.squared_reach::<T>()
    }

    fn queries_at_once(&self) -> usize {
        self.engine.vectorised.map_or(GATHERED_QUERIES, |prepared| prepared.queries_at_once())
    }

    fn fill_tiles(&mut self, columns: &[usize], out: &mut [T]) {
        assert_eq!(out.len(), self.rows * columns.len(), "the buffer does not fit the block");
        let rows = self.rows.max(1);
        if self.squared_reach().is_some() {
            out.fill(T::ZERO);
        }
        if let [_] = columns {
            let engine = self.engine;
            return self.for_each_tile(columns, out, None, |tile, queries, block, out| {
                engine.for_each_block(tile, queries, block, |_, block| {
                    out.copy_from_slice(&block[..out.len()])
                });
            });
        }
        for (columns, out) in
            columns.chunks(GATHERED_QUERIES).zip(out.chunks_mut(GATHERED_QUERIES * rows))
        {
            // Each tile writes a piece of every column. Regroup the pieces by tile.
            let mut by_column: Vec<_> = out.chunks_mut(rows).collect();
            let mut pieces = Vec::with_capacity(self.tiles.len() * columns.len());
            for tile in &self.tiles {
                pieces.extend(
                    by_column.iter_mut().filter_map(|rest| rest.split_off_mut(..tile.rows.len())),
                );
            }
            self.for_each_block(
                columns,
                &mut pieces,
                Some(columns.len()),
                |pieces, positions, block| {
                    let len = pieces[0].len();
                    for (&at, values) in
                        positions.iter().zip(block.chunks(len.next_multiple_of(PANEL)))
                    {
                        pieces[at].copy_from_slice(&values[..len]);
                    }
                },
            );
        }
    }

    fn add_tile_products(&mut self, columns: &[usize], weights: &[f64], out: &mut [f64]) {
        let expected = (columns.len(), self.rows);
        assert_eq!((weights.len(), out.len()), expected, "the lengths do not fit");
        let (engine, at_once) = (self.engine, self.queries_at_once());
        for (columns, weights) in columns.chunks(at_once).zip(weights.chunks(at_once)) {
            // Weights may lie outside the range of `f32`, so divide them by the largest.
            let largest = weights.iter().fold(f64::MIN_POSITIVE, |largest, w| largest.max(w.abs()));
            let (scale, least) = if T::IS_SINGLE { (largest, MIN_F32_WEIGHT) } else { (1.0, 0.0) };
            let shares = weights.iter().map(|w| w / scale);
            self.queries
                .weights
                .extend(shares.map(|w| T::from_f64(if w.abs() < least { 0.0 } else { w })));
            self.for_each_tile(columns, out, None, |tile, queries, block, out| {
                engine.add_product(tile, queries, block, scale, out);
            });
            self.queries.weights.clear();
        }
    }

    fn strongest_in_tiles(&mut self, columns: &[usize]) -> Vec<(T, u32)> {
        let mut all = vec![(T::ZERO, 0); self.rows];
        for (first, columns) in
            (0..).step_by(GATHERED_QUERIES).zip(columns.chunks(GATHERED_QUERIES))
        {
            self.for_each_block(columns, &mut all, None, |best, positions, block| {
                for (at, values) in
                    positions.iter().zip(block.chunks(best.len().next_multiple_of(PANEL)))
                {
                    for (best, &value) in best.iter_mut().zip(values) {
                        *best = if value > best.0 { (value, (first + at) as u32) } else { *best };
                    }
                }
            });
        }
        all
    }

    fn multiply_tiles(&mut self, weights: Features<'_>, out: &mut [f64]) {
        let (level, outputs) = (self.engine.level, weights.columns());
        let expected = (self.engine.inputs.samples.shape().1, self.rows * outputs);
        assert_eq!((weights.rows(), out.len()), expected, "the lengths do not fit");
        let mut columns =
            Vec::from_iter((0..weights.rows()).filter(|&j| weights.row(j).stored() > 0));
        if let Some(prepared) = self.engine.vectorised.filter(|it| it.locality.is_some()) {
            columns.sort_by_cached_key(|&j| prepared.rank(prepared.samples.of_column(j)));
        } else if outputs > 1 {
            // Columns that begin alike, as a class's vectors do, tend to share their outputs. Those then stay in the cache.
            columns
                .sort_by_cached_key(|&j| weights.row(j).iter().next().map(|(k, w)| (k, w > 0.0)));
        }
        if outputs == 1 {
            let weights = Vec::from_iter(columns.iter().map(|&j| weights.row(j).get(0)));
            out.fill(0.0);
            return self.add_tile_products(&columns, &weights, out);
        }
        let mut sums = vec![AVec::<f64>::new(0); self.tiles.len()];
        let lanes = Vec::from_iter(self.tiles.iter().map(Tile::lanes));
        let mut by_tile = Vec::from_iter(lanes.into_iter().zip(&mut sums));
        for columns in columns.chunks(self.queries_at_once()) {
            self.for_each_block(columns, &mut by_tile, Some(1), |own, positions, block| {
                let (lanes, sums) = &mut own[0];
                sums.resize(outputs * *lanes, 0.0);
                weighted_sum::add_products(
                    level,
                    block,
                    *lanes,
                    weights,
                    (columns, positions),
                    sums,
                );
            });
        }
        let parts = self
            .tiles
            .iter()
            .scan(out, |rest, tile| rest.split_off_mut(..tile.rows.len() * outputs));
        let parts = Vec::from_iter(parts).into_par_iter().zip(sums);
        parts
            .with_min_len(tuning::samples_per_task(outputs).div_ceil(PANEL))
            .for_each(|(out, sums)| weighted_sum::write_by_row(&sums, outputs, out));
    }

    /// Computes every block that is not skipped, and passes it to `consume` with its tile's chunk of
    /// `out` and the positions of its columns.
    fn for_each_block<O: Send>(
        &mut self,
        columns: &[usize],
        out: &mut [O],
        chunk_len: Option<usize>,
        consume: impl Fn(&mut [O], &[usize], &[T]) + Sync,
    ) {
        let engine = self.engine;
        self.queries.positions.clear();
        self.queries.positions.extend(0..columns.len());
        self.for_each_tile(columns, out, chunk_len, |tile, queries, block, out| {
            engine.for_each_block(tile, queries, block, |first, block| {
                consume(out, &queries.positions[first..], block)
            });
        });
    }

    /// Passes every tile to `work`, with the gathered columns that are near it, a block buffer and its chunk of `out`.
    fn for_each_tile<O: Send>(
        &mut self,
        columns: &[usize],
        out: &mut [O],
        chunk_len: Option<usize>,
        work: impl Fn(&Tile<T>, &Queries<T>, &mut AVec<T>, &mut [O]) + Sync,
    ) {
        let (level, squared_reach) = (self.engine.level, self.squared_reach());
        self.share_out(columns, out, chunk_len, |operands, Scratch { block, near }, out| {
            let Some(reach) = squared_reach else {
                return work(operands.0, operands.1, block, out);
            };
            let near = near.get_or_insert_default();
            if near.select(level, operands, reach) > 0 {
                near.for_each(operands, |tile, queries| work(tile, queries, block, out));
            }
        });
    }

    /// Gathers the columns, and divides the tiles among threads. Without a `chunk_len`, a tile's chunk of
    /// `out` has one item for each of its rows.
    fn share_out<O: Send>(
        &mut self,
        columns: &[usize],
        out: &mut [O],
        chunk_len: Option<usize>,
        work: impl Fn((&Tile<T>, &Queries<T>), &mut Scratch<T>, &mut [O]) + Sync,
    ) {
        let column_count = self.engine.inputs.samples.shape().1;
        assert!(columns.iter().all(|&j| j < column_count), "a column is out of range");
        self.engine.gather(columns, &mut self.queries);
        let run = |scratch: &mut Scratch<T>, (tile, out): (&Tile<T>, &mut [O])| {
            work((tile, &self.queries), scratch, out)
        };
        let cost = self.engine.vectorised.map_or(ENTRYWISE_COST, |prepared| prepared.cost::<T>());
        let min_tiles = MIN_TASK_COST.div_ceil(
            self.rows.div_ceil(self.tiles.len().max(1)).max(PANEL) * columns.len() * cost,
        );
        let jobs = self.tiles.iter().scan(out, |rest, tile| {
            Some((tile, rest.split_off_mut(..chunk_len.unwrap_or(tile.rows.len()))?))
        });
        if self.tiles.len() < 2 * min_tiles {
            jobs.for_each(|job| run(&mut self.scratch, job));
        } else {
            let jobs = Vec::from_iter(jobs).into_par_iter();
            jobs.with_min_len(min_tiles)
                .with_max_len(tuning::MAX_TASK_TILES)
                .for_each_init(Scratch::new, run);
        }
    }
}

impl Packed<'_, f32> {
    /// Adds at least `Σⱼ dᵢⱼ weightsⱼ` to each row, where value `(i, j)` errs by at most `dᵢⱼ` times the usual
    /// [bound](crate::KernelMatrix::f32_error), in a block or in a product. No weight may be negative.
    #[doc(hidden)]
    pub fn add_error_shares(&mut self, columns: &[usize], weights: &[f64], out: &mut [f64]) {
        let (level, at_once) = (self.engine.level, self.queries_at_once());
        let gamma = self.engine.vectorised.and_then(|it| it.formula.rbf_gamma());
        let Some((reach, gamma)) = self.squared_reach().zip(gamma) else {
            let total: f64 = weights.iter().sum();
            return out.iter_mut().for_each(|out| *out += total);
        };
        for (columns, weights) in columns.chunks(at_once).zip(weights.chunks(at_once)) {
            let far = MIN_DECAY * weights.iter().sum::<f64>();
            self.share_out(columns, out, None, |operands, scratch, out| {
                let part = scratch.near.get_or_insert_default();
                part.select(level, operands, reach);
                let near: f64 =
                    part.selected().map(|(q, distance)| weights[q] * decay(gamma * distance)).sum();
                out.iter_mut().for_each(|out| *out += near + far);
            });
        }
    }
}

impl<T> fmt::Debug for Packed<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (rows, columns) = self.engine.inputs.samples.shape();
        write!(f, "Packed({} rows of KernelMatrix({rows} × {columns}))", self.rows)
    }
}
