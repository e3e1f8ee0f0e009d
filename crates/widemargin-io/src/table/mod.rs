//! CSV and TSV, in one pass over the source. `read` has the steps:
//!
//! 1. `text` decodes the bytes, and `records` splits them in the `dialect` that suits the first rows.
//! 2. `header` and `outline` find the headings there, and the `sheet` parses every row into a `grid`.
//! 3. `roles` says what each column is for, `columns` turns them into features, and `doubts` warns of traps.

mod cell;
mod encode;
mod infer;
mod note;
mod options;
mod output;
mod parse;
mod read;
mod split;

pub use self::cell::DecimalMark;
pub use self::note::Note;
pub use self::options::TableReader;
pub use self::output::Table;
pub use crate::error::table_fault::TableFault;
