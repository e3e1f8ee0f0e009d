//! Stage 3: parses and stores every row, and then decides each column's type.

mod cell_store;
mod copied_columns;
mod dictionary;
mod load;
mod parsed_table;
mod row_map;

pub(super) use cell_store::StoredCell;
pub(super) use copied_columns::CopiedColumns;
pub(super) use dictionary::TextList;
pub(super) use load::load;
pub(super) use parsed_table::{COLUMN_BYTES, ParsedTable};
pub(super) use row_map::RowMap;
