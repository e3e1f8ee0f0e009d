//! The two operands of a block of kernel values.
//!
//! A *panel* stores [`PANEL`] samples feature after feature, so that each sample has a SIMD lane.
//! A *tile* is some rows of the matrix, packed into panels. *Queries* are column samples, whose
//! features are broadcast to all lanes. A *block* holds `tile.lanes()` values for each query in turn.

use std::array::from_fn;

use aligned_vec::AVec;
use widemargin_core::lanes::{Real, Simd};
use widemargin_core::vectorized;

/// The samples in a panel: four AVX-512 registers of `f32`.
pub(crate) const PANEL: usize = 64;

/// The samples in a panel of bits.
pub(crate) const BIT_PANEL: usize = 4 * PANEL;

/// A part of such a panel, with a byte for each sample and a bit of it for each column.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct EightColumns(pub(crate) [u8; BIT_PANEL]);

/// Transposing this many rows at a time writes whole cache lines. It must divide [`PANEL`].
pub(crate) const PACK_ROWS: usize = 16;

/// Wide rows are summed this many features at a time. That keeps a panel's slice in the first-level
/// cache, and limits the roundings in a sum, which the `f32` error bound relies on.
pub(crate) const SLICE_WIDTH: usize = 128;
/// A box's features are padded with zeros to a multiple of this, and so to whole pairs of SIMD registers.
pub(crate) const BOX_PADDING: usize = 32;
/// Queries are grouped by this many under one box, and so are their groups. It is a power of two.
pub(crate) const BOX_FAN_OUT: usize = 16;

/// Takes one instruction, where `f64::max` takes several to allow for NaN.
#[inline(always)]
pub(crate) fn greater(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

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

vectorized!(
    /// Writes the [`PACK_ROWS`] rows of `group` into the panel's lanes from `lane` on.
    pub(crate) fn transpose<T: Real, S: Simd>(
        _simd: S,
        group: &[T],
        lane: usize,
        panel: &mut [[T; PANEL]],
    ) {
        // The compiler transposes a strip this wide in registers.
        const STRIP: usize = 4;
        // Rounding `lane` changes nothing, but lets the compiler remove the bounds checks.
        let (width, lane) = (panel.len(), lane % PANEL / PACK_ROWS * PACK_ROWS);
        let rows: [_; PACK_ROWS] = from_fn(|k| group[k * width..][..width].as_chunks::<STRIP>());
        let (strips, rest) = panel.as_chunks_mut::<STRIP>();
        for (s, strip) in strips.iter_mut().enumerate() {
            let mut values = [[T::ZERO; STRIP]; PACK_ROWS];
            for k in 0..PACK_ROWS {
                values[k] = rows[k].0[s];
            }
            for (j, feature) in strip.iter_mut().enumerate() {
                for k in 0..PACK_ROWS {
                    feature[lane + k] = values[k][j];
                }
            }
        }
        for (j, feature) in rest.iter_mut().enumerate() {
            (0..PACK_ROWS).for_each(|k| feature[lane + k] = rows[k].1[j]);
        }
    }
);

pub(crate) struct Tile<T> {
    pub(crate) rows: Vec<usize>,
    /// Panel after panel. The lanes past the last row are zero.
    pub(crate) panels: AVec<T>,
    /// The panels, if the samples are [integers](crate::integer).
    pub(crate) words: AVec<f32>,
    /// The panels, if the samples are sparse and all their values are 0 or 1.
    pub(crate) bits: Vec<EightColumns>,
    pub(crate) postings: Postings<T>,
    /// Each row's [offset](crate::layout::prepared::PreparedSamples::offset).
    pub(crate) offsets: AVec<T>,
    /// The box around the rows, if the kernel is local.
    pub(crate) bounds: Boxes<T>,
    pub(crate) least_norm: LeastNorm,
    /// The features that the panels hold, if the constant ones are left out.
    pub(crate) features: Option<Vec<usize>>,
}

impl<T: Default> Default for Tile<T> {
    fn default() -> Self {
        let (rows, postings, bounds, least_norm, features) = Default::default();
        Self {
            rows,
            panels: AVec::new(0),
            words: AVec::new(0),
            bits: Vec::new(),
            postings,
            offsets: AVec::new(0),
            bounds,
            least_norm,
            features,
        }
    }
}

impl<T> Tile<T> {
    /// The number of rows, rounded up to whole panels.
    pub(crate) fn lanes(&self) -> usize {
        self.rows.len().next_multiple_of(PANEL)
    }
}

/// The least and the greatest value of each feature, box after box.
#[derive(Default)]
pub(crate) struct Boxes<T> {
    pub(crate) low: Vec<T>,
    pub(crate) high: Vec<T>,
}

impl<T: Real> Boxes<T> {
    /// Whether the first box has more than one value of feature `j`.
    pub(crate) fn is_wide(&self, j: usize) -> bool {
        self.low[j] < self.high[j]
    }

    /// The distance of `value` from the first box's range of feature `j`.
    #[inline(always)]
    pub(crate) fn gap(&self, j: usize, value: f64) -> f64 {
        let (above, below) = (value - self.high[j].to_f64(), self.low[j].to_f64() - value);
        greater(greater(above, below), 0.0)
    }
}

/// Lower bounds on the `‖x‖²` of a sparse tile's rows, in two parts.
#[derive(Default)]
pub(crate) struct LeastNorm {
    /// In the features whose range excludes zero.
    pub(crate) required: f64,
    /// In all others. A box cannot see this part: rows of several categories all have a 1, but in different features.
    pub(crate) optional: f64,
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
    /// The samples behind those columns. Panels of words or bits need no copy of them.
    pub(crate) samples: Vec<usize>,
    /// Each query's position among those that were gathered, where that is needed.
    pub(crate) positions: Vec<usize>,
    /// Each query's weight, in a product.
    pub(crate) weights: Vec<T>,
    /// Dense features, query after query.
    pub(crate) dense: Vec<T>,
    /// Sparse features as `(column, value)`. Query `q` has its frequent columns from `bounds[2q]`
    /// and its rare ones from `bounds[2q + 1]`.
    pub(crate) sparse: Vec<(u32, T)>,
    pub(crate) bounds: Vec<usize>,
    /// Each query's offset.
    pub(crate) offsets: Vec<T>,
    /// If the kernel is local, each query padded as a box is, and the boxes of ever larger groups.
    pub(crate) points: Vec<T>,
    pub(crate) groups: Vec<Boxes<T>>,
}
