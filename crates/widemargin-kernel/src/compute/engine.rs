//! The two operands of a block of kernel values.
//!
//! A *tile* is a run of packed rows, which lie across SIMD lanes. *Queries* are the column samples,
//! which are broadcast against them. A block holds `tile.lanes()` values for each query in turn.

use aligned_vec::AVec;
use widemargin_core::lanes::Real;

use crate::KernelMatrix;
use crate::compute::fused_rbf::Terms;
use crate::compute::{apply_formula, dense, fused_rbf, weighted_sum};
use crate::formula::Formula;
use crate::layout::choose::{Layout, Method, NARROW, Samples};
use crate::layout::sparse::{Postings, SparseQueries};

/// The samples in a panel: four AVX-512 registers of `f32`.
pub(crate) const PANEL: usize = 64;
/// Up to this many features a panel takes at most 8 MiB, and so may be mostly padding.
pub(crate) const WIDEST_PADDED: usize = 1 << 14;

pub(crate) fn zeros<T: Real>(len: usize) -> AVec<T> {
    let mut buffer = AVec::with_capacity(0, len);
    buffer.resize(len, T::ZERO);
    buffer
}

/// How a block is computed.
#[derive(Clone, Copy)]
pub(crate) enum Engine<'a> {
    Vectorised(&'a KernelMatrix<'a>, &'a Layout),
    Entrywise(&'a KernelMatrix<'a>),
}

pub(crate) struct Tile<T> {
    pub(crate) rows: Vec<usize>,
    /// Panel after panel, each feature after feature, each `PANEL` values. Padding is zero.
    pub(crate) panels: AVec<T>,
    pub(crate) postings: Postings<T>,
    /// Each row's share of an RBF exponent.
    pub(crate) offsets: AVec<T>,
}

impl<T> Tile<T> {
    /// The number of rows, rounded up to whole panels.
    pub(crate) fn lanes(&self) -> usize {
        self.rows.len().next_multiple_of(PANEL)
    }
}

pub(crate) struct Queries<T> {
    columns: Vec<usize>,
    /// Query after query.
    dense: Vec<T>,
    sparse: SparseQueries<T>,
    offsets: Vec<T>,
}

impl<T: Real> Queries<T> {
    pub(crate) fn new() -> Self {
        Self {
            columns: Vec::new(),
            dense: Vec::new(),
            sparse: SparseQueries::new(),
            offsets: Vec::new(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.columns.len()
    }
}

impl Engine<'_> {
    /// The rows of a tile and the queries of a block, sized for the caches.
    pub(crate) fn block_shape(self) -> (usize, usize) {
        match self {
            Self::Entrywise(_) => (PANEL, 16),
            Self::Vectorised(_, layout) => match &layout.method {
                Method::SparseDots(rows) => (rows.tile_rows(), 32),
                _ if layout.width > NARROW => (PANEL, 192),
                _ => (2 * PANEL, 24),
            },
        }
    }

    pub(crate) fn pack<T: Real>(self, rows: &[usize]) -> Tile<T> {
        let mut tile = Tile {
            rows: rows.to_vec(),
            panels: zeros(0),
            postings: Postings::empty(),
            offsets: zeros(0),
        };
        if let Self::Vectorised(matrix, layout) = self {
            match &layout.method {
                Method::SparseDots(sparse) => sparse.pack(&mut tile),
                _ => dense::pack(matrix.level, layout, matrix.samples, &mut tile),
            }
            let offset = |k| rows.get(k).map_or(T::ZERO, |&i| apply_formula::offset(layout, i));
            tile.offsets = AVec::from_iter(0, (0..tile.lanes()).map(offset));
        }
        tile
    }

    pub(crate) fn gather<T: Real>(self, columns: &[usize], queries: &mut Queries<T>) {
        columns.clone_into(&mut queries.columns);
        if let Self::Vectorised(matrix, layout) = self {
            let samples: Samples<'_> = matrix.samples;
            let chosen = columns.iter().map(|&j| samples.of_column(j));
            queries.offsets.clear();
            queries
                .offsets
                .extend(chosen.clone().map(|sample| apply_formula::offset::<T>(layout, sample)));
            match &layout.method {
                Method::SparseDots(sparse) => sparse.gather(chosen, &mut queries.sparse),
                _ => dense::gather(layout, samples, chosen, &mut queries.dense),
            }
        }
    }

    /// Hands each block of a tile to `consume`, with the position of its first query.
    pub(crate) fn for_each_block<T: Real>(
        self,
        tile: &Tile<T>,
        queries: &Queries<T>,
        block: &mut AVec<T>,
        mut consume: impl FnMut(usize, &[T]),
    ) {
        let batch = self.block_shape().1;
        for first in (0..queries.len()).step_by(batch) {
            let len = tile.lanes() * batch.min(queries.len() - first);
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
        (weights, scale): (&[T], f64),
        out: &mut [f64],
    ) {
        let (Self::Vectorised(matrix, _) | Self::Entrywise(matrix)) = self;
        if let Self::Vectorised(_, layout) = self
            && let Formula::Rbf { gamma } = layout.formula
            && layout.width <= NARROW
            && !matches!(layout.method, Method::SparseDots(_))
        {
            let (takes_differences, offsets) = (layout.takes_differences(), &queries.offsets[..]);
            let terms = Terms {
                gamma,
                takes_differences,
                queries: &queries.dense,
                offsets,
                weights,
                scale,
            };
            return fused_rbf::add_product(matrix.level, tile, terms, out);
        }
        self.for_each_block(tile, queries, block, |first, block| {
            let weights = &weights[first..][..block.len() / tile.lanes()];
            weighted_sum::add_weighted(matrix.level, block, weights, scale, out);
        });
    }

    /// Fills `block` with the kernel values of the queries from `first` on.
    fn compute<T: Real>(self, tile: &Tile<T>, queries: &Queries<T>, first: usize, block: &mut [T]) {
        let chosen = first..first + block.len() / tile.lanes();
        match self {
            Self::Entrywise(matrix) => {
                for (values, &j) in block.chunks_mut(tile.lanes()).zip(&queries.columns[chosen]) {
                    for (value, &i) in values.iter_mut().zip(&tile.rows) {
                        *value = T::from_f64(matrix.entry(i, j));
                    }
                }
            }
            Self::Vectorised(matrix, layout) => {
                let (level, panels) = (matrix.level, (&tile.panels[..], tile.rows.len()));
                let dense =
                    || &queries.dense[chosen.start * layout.width..chosen.end * layout.width];
                match &layout.method {
                    Method::SparseDots(_) => queries.sparse.dots(level, tile, first, block),
                    _ if layout.takes_differences() => {
                        dense::squared_distances(level, panels, dense(), block)
                    }
                    _ => dense::dots(level, panels, dense(), block),
                }
                apply_formula::apply(level, layout, &tile.offsets, &queries.offsets[chosen], block);
            }
        }
    }
}
