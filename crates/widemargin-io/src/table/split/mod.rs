//! Stage 1: from bytes to rows of cells.

mod records;
mod text;

pub(super) use records::{Dialect, Record, RecordReader};
pub(super) use text::DecodedText;
