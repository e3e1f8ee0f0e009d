pub(super) mod cell_store;
pub(super) mod dictionary;
pub(super) mod parsed_table;
pub(super) mod row_map;
