//! CSV and TSV, in one pass over the source. `read` has the steps:
//!
//! 1. `text` decodes the bytes, and `records` splits them in the `dialect` that suits the first rows.
//! 2. `header` and `outline` find the headings there, and the `sheet` parses every row into a `grid`.
//! 3. `roles` says what each column is for, `columns` turns them into features, and `doubts` warns of traps.

mod cell;
mod columns;
mod dialect;
mod dictionary;
mod doubts;
mod fault;
mod grid;
mod header;
mod note;
mod outline;
mod places;
mod read;
mod reader;
mod records;
mod roles;
mod rows;
mod sheet;
mod text;

pub use self::cell::DecimalMark;
pub use self::fault::TableFault;
pub use self::note::Note;
pub use self::reader::TableReader;
pub use self::rows::Table;
