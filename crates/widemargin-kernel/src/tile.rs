//! The two operands of a block of kernel values.
//!
//! A *panel* stores [`PANEL`] samples feature after feature, so that each sample has a SIMD lane.
//! A *tile* is some rows of the matrix, packed into panels. *Queries* are column samples, whose
//! features are broadcast to all lanes. A *block* holds `tile.lanes()` values for each query in turn.

use aligned_vec::AVec;
use widemargin_core::lanes::Real;

/// The samples in a panel: four AVX-512 registers of `f32`.
pub(crate) const PANEL: usize = 64;

pub(crate) fn aligned_zeros<T: Real>(len: usize) -> AVec<T> {
    let mut buffer = AVec::with_capacity(0, len);
    buffer.resize(len, T::ZERO);
    buffer
}

/// The `width` features of the panel that holds `lane`.
#[inline(always)]
pub(crate) fn panel_of<T>(panels: &[T], width: usize, lane: usize) -> &[[T; PANEL]] {
    &panels.as_chunks().0[lane / PANEL * width..][..width]
}

pub(crate) struct Tile<T> {
    pub(crate) rows: Vec<usize>,
    /// Panel after panel. The lanes past the last row are zero.
    pub(crate) panels: AVec<T>,
    pub(crate) postings: Postings<T>,
    /// Each row's term in the RBF exponent.
    pub(crate) offsets: AVec<T>,
}

impl<T> Tile<T> {
    /// The number of rows, rounded up to whole panels.
    pub(crate) fn lanes(&self) -> usize {
        self.rows.len().next_multiple_of(PANEL)
    }
}

/// For each rare column of sparse data, the `(lane, value)` of the tile's rows that use it.
#[derive(Default)]
pub(crate) struct Postings<T> {
    pub(crate) starts: Vec<u32>,
    pub(crate) entries: Vec<(u32, T)>,
}

#[derive(Default)]
pub(crate) struct Queries<T> {
    pub(crate) columns: Vec<usize>,
    /// Dense features, query after query.
    pub(crate) dense: Vec<T>,
    /// Sparse features as `(column, value)`. Query `q` has its frequent columns from `bounds[2q]`
    /// and its rare ones from `bounds[2q + 1]`.
    pub(crate) sparse: Vec<(u32, T)>,
    pub(crate) bounds: Vec<usize>,
    /// Each query's term in the RBF exponent.
    pub(crate) offsets: Vec<T>,
}
