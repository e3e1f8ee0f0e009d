//! The limits that a file must stay within.

/// The largest feature index that a file may have: 2³¹ − 1.
pub const MAX_INDEX: u32 = i32::MAX as u32;
/// The most bytes that a line of LIBSVM text may have: 256 MiB.
pub const MAX_LINE: usize = 1 << 28;
/// The most distinct values that a text column may have.
pub const MAX_VALUES: usize = 256;
pub(crate) const MAX_CELLS_PER_ROW: usize = 1 << 20;
pub(crate) const MAX_CELL_BYTES: usize = 1 << 24;
pub(crate) const MAX_ROW_BYTES: usize = 1 << 25;
