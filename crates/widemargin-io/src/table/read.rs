//! The steps from a source to a table.

use std::io::Read;
use std::path::Path;

use super::{encode, parse};
use crate::error::ReadResult;
use crate::{Error, Table, TableReader, source};

impl TableReader {
    /// Reads a file.
    pub fn open(&self, path: impl AsRef<Path>) -> Result<Table, Error> {
        let (file, name) = source::open(path.as_ref())?;
        self.read(file, &name)
    }

    /// Reads any source, such as standard input. Errors call it `name`.
    pub fn read(&self, source: impl Read, name: &str) -> Result<Table, Error> {
        self.read_table(source, name).map_err(|error| Error::new(name, error.line, error.cause))
    }

    fn read_table(&self, source: impl Read, name: &str) -> ReadResult<Table> {
        let mut table = parse::load(source, self)?;
        table.assign_roles()?;
        table.infer_types()?;
        table.infer_decimal_marks();
        encode::drop_incomplete_rows(&mut table)?;
        let weights = encode::weights(&table)?;
        let schema = match &self.schema {
            Some(schema) if !self.relearns_schema => schema.clone(),
            _ => encode::learn_schema(&mut table, weights.as_deref())?,
        };

        // The features overwrite the cells, so the groups and the labels' ids are copied out first.
        let (groups, label_ids) = (encode::groups(&table)?, encode::label_ids(&mut table)?);
        let (features, filled) = encode::features(&mut table, schema.columns())?;
        let labels = encode::labels(&mut table, label_ids)?;
        let (name, row_map, notes) = (name.to_owned(), table.row_map, table.notes);
        let copied = table.copied;
        Ok(Table {
            name,
            schema,
            features,
            filled,
            labels,
            weights,
            groups,
            copied,
            row_map,
            notes,
        })
    }
}
